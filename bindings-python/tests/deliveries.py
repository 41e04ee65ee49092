"""Deliveries signed by hand, from Alkax's published rule and not by the code under test."""

import hmac
import json
import time

SECRET = "a-secret-that-must-never-be-shown"


def payload(id="evt_1", type="return.received", **data):
    return json.dumps({"eventId": id, "type": type, "data": data}, ensure_ascii=False).encode()


def signed(body, id="evt_1", *, secret=SECRET, now=None):
    timestamp = str(int(time.time() if now is None else now))
    signature = hmac.new(secret.encode(), f"{timestamp}.".encode() + body, "sha256").hexdigest()
    return {"X-Alkax-Event-Id": id, "X-Alkax-Timestamp": timestamp, "X-Alkax-Signature": f"v1={signature}"}


def delivery(id="evt_1", type="return.received", **data):
    body = payload(id, type, **data)
    return body, signed(body, id)


def accept(inbox, source, *ids, type="return.received", **data):
    for id in ids:
        assert inbox.receive(source, *delivery(id, type, **data)).kind == "accepted"
