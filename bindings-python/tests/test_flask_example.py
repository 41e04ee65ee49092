"""examples/flask_receiver.py, as it is run in production."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import hookonce
from deliveries import SECRET, delivery, payload, signed
from servers import GUNICORN, Server


def test_every_sender_is_handled_once_under_preloaded_gunicorn(spawn, inbox_url, tmp_path):
    callback_secret, secrets = hookonce.generate_secret(), tmp_path / "secrets.json"
    secrets.write_text(json.dumps({"ref-1": callback_secret}))
    env = dict.fromkeys(["ALKAX_SECRET", "ALGEBRAIX_TOKEN", "SURVEY_TOKEN"], SECRET)
    server = Server(
        spawn,
        f"{GUNICORN} --preload --workers 2 flask_receiver:app",
        env={**env, "HOOKONCE_DB": inbox_url, "CALLBACK_SECRETS": str(secrets)},
        cwd=Path(__file__).parents[2] / "examples",
    )
    callback = payload("callback"), signed(payload("callback"), "callback", secret=callback_secret)
    requests = [
        *[("/webhooks/alkax", *delivery("copied"))] * 20,
        ("/webhooks/alkax", *delivery("flaky", failOnce=True)),
        ("/webhooks/alkax/callback/ref-1", *callback),
        ("/webhooks/algebraix", b"{}", {"x-webhook-id": "7", "Authorization": f"Bearer {SECRET}"}),
        (f"/webhooks/survey?token={SECRET}", b'{"id": 8}'),
    ]

    with ThreadPoolExecutor(20) as pool:
        assert {answer.status for answer in pool.map(lambda request: server.send(*request), requests)} == {
            200
        }
    assert server.send("/webhooks/alkax/callback/ref-2", *callback).status == 503

    assert {server.process.line() for _ in range(5)} == {
        "handled alkax copied attempt 1",
        "handled alkax flaky attempt 2",
        "handled alkax-callback callback attempt 1",
        "handled algebraix 7 attempt 1",
        "handled survey-forms 8 attempt 1",
    }
    server.process.signal(signal.SIGTERM)
    assert server.process.finish() == []
