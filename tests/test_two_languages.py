"""The Flask and Express examples, as real servers over one inbox file."""

import json
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import demo
import pytest

import hookonce

GUNICORN = [
    *(sys.executable, "-m", "gunicorn", "--preload", "--workers", "2", "--threads", "5"),
    *("--bind", "127.0.0.1:$PORT", "--chdir", str(demo.EXAMPLES), "flask_receiver:app"),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("examples")


@pytest.fixture(scope="module")
def ports(folder):
    with (
        demo.receiver("flask", GUNICORN, folder) as flask,
        demo.receiver("express", demo.EXPRESS, folder) as express,
    ):
        yield {"flask": flask, "express": express}


@pytest.fixture
def inbox(folder, ports):
    with hookonce.Inbox(folder / "inbox.db") as inbox:
        yield inbox


def runs(inbox, folder, source, event_id):
    demo.wait_for(lambda: inbox.get(source, event_id).state == "done")
    lines = demo.handled("flask", folder) + demo.handled("express", folder)
    return [line for line in lines if line.startswith(f"handled {source} {event_id} ")]


def test_twenty_copies_at_once_run_the_handler_once(inbox, folder, ports):
    together = threading.Barrier(20)

    def send(port, body):
        together.wait()
        return demo.post(port, "/webhooks/alkax", body, demo.alkax_headers(body))[0]

    ids = [f"evt_{round}" for round in range(10)]
    with ThreadPoolExecutor(20) as senders:
        for event_id in ids:
            assert list(senders.map(send, [*ports.values()] * 10, [demo.event(event_id)] * 20)) == [200] * 20
    demo.wait_for(lambda: sum(inbox.stats()["sources"]["alkax"]["verdicts"].values()) == 200)
    assert inbox.stats()["sources"]["alkax"]["verdicts"] == {"accepted": 10, "duplicate": 190}
    for event_id in ids:
        assert runs(inbox, folder, "alkax", event_id) == [f"handled alkax {event_id} attempt 1"]


@pytest.mark.parametrize("name", ["flask", "express"])
def test_a_callback_is_deferred_until_its_secret_is_stored(name, inbox, folder, ports):
    secret, body = hookonce.generate_secret(), demo.event(name)
    path = f"/webhooks/alkax/callback/ref-{name}"
    assert demo.post(ports[name], path, body, demo.alkax_headers(body, secret)) == (503, "no_secret")
    (folder / "secrets.json").write_text(json.dumps({f"ref-{name}": secret}))
    assert demo.post(ports[name], path, body, demo.alkax_headers(body)) == (401, "bad_signature")
    assert demo.post(ports[name], path, body, demo.alkax_headers(body, secret))[0] == 200
    assert len(runs(inbox, folder, "alkax-callback", name)) == 1
    assert inbox.get("alkax-callback", name).context == {"reference": f"ref-{name}"}


@pytest.mark.parametrize("name", ["flask", "express"])
@pytest.mark.parametrize(("route", "source"), [("algebraix", "algebraix"), ("survey", "survey-forms")])
def test_a_token_in_the_url_proves_an_unsigned_sender(name, route, source, inbox, folder, ports):
    body, headers = json.dumps({"id": name}).encode(), {"X-Webhook-Id": name}
    assert demo.post(ports[name], f"/webhooks/{route}?token=wrong", body, headers) == (401, "bad_token")
    assert demo.post(ports[name], f"/webhooks/{route}?token={demo.TOKEN}", body, headers)[0] == 200
    assert len(runs(inbox, folder, source, name)) == 1


def test_the_demo_shows_each_verdict_and_the_retry():
    output = subprocess.run(
        [sys.executable, demo.__file__], capture_output=True, text=True, check=True
    ).stdout
    assert re.findall(r"(Flask|Express) +(\d{3}) +(.+)", output) == [
        ("Flask", "200", "accepted"),
        ("Express", "200", "duplicate"),
        ("Express", "401", "rejected (bad_signature)"),
        ("Flask", "408", "rejected (stale_timestamp)"),
        ("Express", "422", "conflict"),
        ("Flask", "200", "accepted"),
    ]
    assert sorted(re.findall(r"handled alkax (.+)", output)) == ["evt_1 attempt 1", "evt_4 attempt 2"]
    assert "evt_1: quarantined" in output
