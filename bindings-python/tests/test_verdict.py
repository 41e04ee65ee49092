"""Verdicts, replies and events."""

import hashlib
import typing
from wsgiref.validate import validator

import pytest
from werkzeug.test import Client

import hookonce
from deliveries import SECRET, delivery, payload, signed
from hookonce import Source

PRIVATE = "a-payload-that-must-never-be-shown"


@pytest.fixture
def verdicts(inbox, alkax):
    body, headers = delivery(note=PRIVATE)
    return [
        alkax.judge(body, headers),
        inbox.receive(alkax, body, headers),
        inbox.receive(alkax, body, headers),
        Source("alkax", secret=SECRET, types={"other"}).judge(body, headers),
        alkax.judge(body + b" ", headers),
        inbox.receive(alkax, *delivery(note=PRIVATE * 2)),
        alkax.defer(),
        alkax.unavailable(),
        alkax.gone(),
    ]


def test_each_kind_has_its_class_and_status(verdicts):
    assert [(type(verdict), verdict.kind, verdict.status) for verdict in verdicts] == [
        (hookonce.Verified, "verified", 200),
        (hookonce.Accepted, "accepted", 200),
        (hookonce.Duplicate, "duplicate", 200),
        (hookonce.Ignored, "ignored", 200),
        (hookonce.Rejected, "rejected", 401),
        (hookonce.Conflict, "conflict", 422),
        (hookonce.Deferred, "deferred", 503),
        (hookonce.Unavailable, "unavailable", 503),
        (hookonce.Gone, "gone", 410),
    ]
    assert all(isinstance(verdict, hookonce.Verdict) for verdict in verdicts)
    assert len(typing.get_args(hookonce.Verdict)) == 10


def test_match_takes_a_verdict_apart(verdicts):
    def describe(verdict):
        match verdict:
            case hookonce.Verified(event):
                return f"verified {event.id}"
            case hookonce.Accepted(event=event):
                return f"accepted {event.id}"
            case hookonce.Duplicate(event_id) | hookonce.Conflict(event_id):
                return event_id
            case hookonce.Rejected("bad_signature"):
                return "forged"
            case hookonce.Deferred(reason):
                return reason

    expected = ["verified evt_1", "accepted evt_1", "evt_1", None, "forged", "evt_1", "not_yet", None, None]
    assert [describe(verdict) for verdict in verdicts] == expected


def test_a_verdict_is_no_boolean(verdicts):
    for verdict in verdicts:
        with pytest.raises(TypeError, match="kind"):
            bool(verdict)


def test_only_an_authentic_new_event_is_reachable(verdicts):
    assert [verdict.kind for verdict in verdicts if hasattr(verdict, "event")] == ["verified", "accepted"]


def test_nothing_shows_a_secret_or_a_payload(verdicts, inbox, alkax):
    record = inbox.get(alkax, "evt_1")
    replies = [verdict.reply for verdict in verdicts]
    things = [*verdicts, *replies, *(reply.body for reply in replies), record, record.event, alkax, inbox]
    shown = " ".join(f"{thing!r} {thing}" for thing in [*things, alkax.sign(payload(note=PRIVATE))])
    assert "evt_1" in shown
    assert PRIVATE not in shown
    assert SECRET not in shown


def test_a_reply_is_a_wsgi_application(verdicts):
    for verdict in verdicts:
        with Client(validator(verdict.reply)).post() as response:
            assert (response.status_code, response.data) == (verdict.status, verdict.reply.body)


def test_a_reply_is_no_tuple(alkax):
    with pytest.raises(TypeError, match=r"response\(verdict\)"):
        tuple(alkax.unavailable().reply)


def test_an_events_attributes():
    body, headers = delivery(note="é")
    event = Source("alkax", secret=SECRET, environment="live").judge(body, {**headers, "Cookie": "x"}).event
    assert (event.id, event.type, event.source, event.environment) == (
        "evt_1",
        "return.received",
        "alkax",
        "live",
    )
    assert event.json()["data"] == {"note": "é"}
    assert event.digest == hashlib.sha256(body).hexdigest()
    assert event.idempotency_key == hashlib.sha256(b"live\0alkax\0evt_1\0").hexdigest()
    assert "cookie" not in event.headers
    with pytest.raises(AttributeError):
        event.id = "evt_2"


def test_a_byte_order_mark_is_kept_and_json_still_works(alkax):
    body = b"\xef\xbb\xbf" + payload()
    event = alkax.judge(body, signed(body)).event
    assert (event.body, event.json()["eventId"]) == (body, "evt_1")


@pytest.mark.parametrize("body", [b"", b"\xff" + PRIVATE.encode(), f"a={PRIVATE}".encode()])
def test_only_json_fails_on_a_body_that_is_not_json(body):
    event = Source("algebraix", unsigned=True).judge(body, {"x-webhook-id": "1"}).event
    assert event.body == body
    with pytest.raises(ValueError) as raised:
        event.json()
    assert PRIVATE not in repr(raised.value)
