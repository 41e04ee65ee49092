"""The returns and payments examples as real servers, in both languages."""

import contextlib
import hashlib
import json
import sqlite3
import sys
import threading
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import demo
import flask
import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from returns import stand_in
from werkzeug.serving import make_server

import hookonce

KEY = "k"
ENCRYPTION_KEY = AESGCM.generate_key(256)
OLD_SECRET = "the-secret-before-the-rotation"


@pytest.fixture(params=[[sys.executable, "py"], ["node", "mjs"]], ids=["python", "node"])
def serve(request, tmp_path, monkeypatch):
    program, suffix = request.param
    monkeypatch.setenv("DATA", str(tmp_path))
    with contextlib.ExitStack() as stack:

        def serve(name):
            command = [program, str(demo.EXAMPLES / f"{name}.{suffix}")]
            return stack.enter_context(demo.receiver("service", command, tmp_path))

        yield serve


def rows(file, sql):
    with contextlib.closing(sqlite3.connect(file, timeout=60)) as connection:
        return connection.execute(sql).fetchall()


def call(port, method, path, payload=None, token=KEY):
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    body = None if payload is None else json.dumps(payload).encode()
    try:
        response = urlopen(
            Request(f"http://127.0.0.1:{port}{path}", body, headers, method=method), timeout=60
        )
    except HTTPError as refusal:
        response = refusal
    with response:
        is_json = response.headers.get_content_type() == "application/json"
        return response.status, json.load(response) if is_json else None


class Returns:
    """The service and its stand-in, which does each of the first `losses` POSTs but loses its response."""

    def __init__(self, folder):
        self.folder, self.losses, self.posts = folder, 0, []
        app = stand_in.create_app(KEY)
        app.after_request(self.lose)
        self.outside = make_server("127.0.0.1", 0, app, threaded=True)

    def lose(self, response):
        if flask.request.method != "POST" or flask.request.path.endswith("/answer"):
            return response
        stored = self.rows("SELECT reference, sealed_secret FROM confirmations")
        self.posts.append((flask.request.headers["Idempotency-Key"], flask.request.json, dict(stored)))
        return response if len(self.posts) > self.losses else flask.Response(status=504)

    def rows(self, sql):
        return rows(self.folder / "returns.db", sql)

    def arrive(self, id, secret=demo.SECRET, **data):
        body = demo.event(id, merchantReference="R1", **data)
        return demo.post(self.port, "/webhooks/alkax", body, demo.alkax_headers(body, secret))[0]

    def expect(self):
        assert call(self.port, "PUT", "/returns/R1", {"sku": "mug", "quantity": 2, "cents": 1800})[0] == 204

    def answer(self, reference, **answer):
        """The customer answers, and the service works the callback."""
        id = call(self.outside.port, "GET", "/confirmations")[1][reference]
        assert call(self.outside.port, "POST", f"/confirmations/{id}/answer", answer)[1] == {"callback": 200}
        with hookonce.Inbox(self.folder / "inbox.db") as inbox:
            demo.wait_for(lambda: all(record.state == "done" for record in inbox.list()))


@pytest.fixture
def returns(serve, tmp_path, monkeypatch):
    service = Returns(tmp_path)
    threading.Thread(target=service.outside.serve_forever, args=[0.01], daemon=True).start()
    for name in ("ALKAX", "REFUNDS"):
        monkeypatch.setenv(f"{name}_API_URL", f"http://127.0.0.1:{service.outside.port}")
        monkeypatch.setenv(f"{name}_API_KEY", KEY)
    monkeypatch.setenv("STAFF_TOKEN", KEY)
    monkeypatch.setenv("ALKAX_ENVIRONMENT", "live")
    monkeypatch.setenv("ALKAX_OLD_SECRET", OLD_SECRET)
    monkeypatch.setenv("ENCRYPTION_KEY", ENCRYPTION_KEY.hex())
    service.port = serve("returns/service")
    yield service
    service.outside.shutdown()
    service.outside.server_close()


def test_an_arrival_restocks_once_and_refunds_nothing(returns):
    assert returns.arrive("evt_1") == 503
    returns.expect()
    statuses = [
        returns.arrive("evt_1"),
        returns.arrive("evt_1"),
        returns.arrive("evt_1", changed=True),
        returns.arrive("the old subscription's id", OLD_SECRET),
        returns.arrive("evt_2", "a guess"),
    ]
    assert statuses == [200, 200, 422, 200, 401]
    assert returns.rows("SELECT * FROM stock") == [("mug", 2)]
    assert returns.rows("SELECT * FROM refunds") == []


def test_an_approved_refund_is_paid_once_though_a_response_is_lost(returns):
    def approve(token=KEY):
        return call(returns.port, "POST", "/returns/R1/refund", token=token)[0]

    returns.losses = 1
    returns.expect()
    assert [approve(), returns.arrive("evt_1"), approve("a guess"), approve(), approve()] == [
        409,
        200,
        401,
        202,
        409,
    ]

    demo.wait_for(lambda: returns.rows("SELECT 1 FROM refunds WHERE sent"))
    key = hashlib.sha256(b"live\0alkax\0evt_1\0").hexdigest()
    assert [post[0] for post in returns.posts] == [key, key]
    assert call(returns.outside.port, "GET", "/refunds")[1] == {key: {"reference": "R1", "cents": 1800}}


def test_a_secret_is_stored_encrypted_first_and_outlives_a_lost_response(returns):
    returns.losses = 1
    assert call(returns.port, "POST", "/orders/O1/confirmation")[0] == 502

    [(reference, payload, stored_by_then)] = returns.posts
    secret, sealed = payload["callbackSigningSecret"], stored_by_then[reference]
    assert len(bytes.fromhex(secret)) == 32
    assert AESGCM(ENCRYPTION_KEY).decrypt(sealed[:12], sealed[12:], reference.encode()) == secret.encode()

    returns.answer(reference, status="confirmed")
    assert returns.rows("SELECT reference, status FROM confirmations") == [(reference, "confirmed")]
    assert not any(secret.encode() in file.read_bytes() for file in returns.folder.iterdir())


def test_only_the_current_attempt_counts_and_only_by_its_canonical_state(returns):
    old, new = (call(returns.port, "POST", "/orders/O1/confirmation")[1]["reference"] for _ in range(2))
    returns.answer(new, status="expired", claims="confirmed")
    returns.answer(old, status="confirmed")
    assert dict(returns.rows("SELECT reference, status FROM confirmations")) == {old: None, new: "expired"}

    body = demo.event("evt_1")
    headers = demo.alkax_headers(body, returns.posts[0][1]["callbackSigningSecret"])
    paths = [f"/webhooks/alkax/confirmations/{reference}" for reference in (new, "unknown")]
    assert [demo.post(returns.port, path, body, headers)[0] for path in paths] == [401, 503]


def test_a_payment_before_its_charge_gets_409_and_succeeds_later(serve, tmp_path):
    port = serve("payments/payments")

    def send(id, kind, cents):
        body = json.dumps({"kind": kind, "charge": "C1", "cents": cents}).encode()
        headers = {"x-webhook-id": id, "Authorization": f"Bearer {demo.TOKEN}"}
        return demo.post(port, "/webhooks/algebraix", body, headers)[0]

    assert [send("p1", "payment", 30), send("c1", "charge", 100)] == [409, 200]
    # The retry, a copy of it, and another payment with the very same body.
    assert [send("p1", "payment", 30), send("p1", "payment", 30), send("p2", "payment", 30)] == [200] * 3
    assert rows(tmp_path / "payments.db", "SELECT owed FROM charges") == [(40,)]
