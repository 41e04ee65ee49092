"""Accepting deliveries, and the operator's calls."""

import asyncio
import dataclasses
import hashlib
import logging
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

import hookonce
from deliveries import SECRET, accept, delivery
from hookonce import ConfigError, Source


def test_copies_from_many_threads_are_accepted_once(inbox, alkax):
    with ThreadPoolExecutor(32) as pool:
        kinds = pool.map(lambda n: inbox.receive(alkax, *delivery(f"evt_{n // 20}")).kind, range(400))
    assert Counter(kinds) == {"accepted": 20, "duplicate": 380}


def test_copies_from_many_tasks_are_accepted_once(inbox, alkax):
    async def main():
        calls = [inbox.receive_async(alkax, *delivery(f"evt_{n // 20}")) for n in range(400)]
        verdicts = await asyncio.gather(*calls, inbox.receive_async(alkax, b"", {}))
        assert all(v.event.id == f"evt_{n // 20}" for n, v in enumerate(verdicts) if v.kind == "accepted")
        return Counter(verdict.kind for verdict in verdicts)

    assert asyncio.run(main()) == {"accepted": 20, "duplicate": 380, "rejected": 1}
    assert asyncio.run(main()) == {"duplicate": 400, "rejected": 1}


def test_a_cancelled_receive_does_not_disturb_the_others(inbox, alkax):
    async def main():
        tasks = [asyncio.create_task(inbox.receive_async(alkax, *delivery(f"evt_{n}"))) for n in range(10)]
        await asyncio.sleep(0)
        tasks[0].cancel()
        return [(await task).kind for task in tasks[1:]]

    assert asyncio.run(main()) == ["accepted"] * 9


def test_one_id_in_two_sources_or_environments_is_two_events(inbox, alkax):
    for source in (
        alkax,
        Source("alkax", secret=SECRET, name="eu"),
        Source("alkax", secret=SECRET, environment="b"),
    ):
        accept(inbox, source, "evt_1")
    assert inbox.stats()["pending"] == 3


@pytest.mark.parametrize("body", [b"", b"\xff\0\xfe", b"a=1&b=2", b'{"a":"\\u0000\\ud800"}'])
def test_any_body_is_stored_byte_for_byte(inbox, body):
    source, seen = Source("algebraix", unsigned=True), []
    assert inbox.receive(source, body, {"x-webhook-id": "1", "x-webhook-attempt": "4"}).kind == "accepted"
    inbox.on(source)(lambda event: seen.append((event.body, event.sender_attempt)))
    inbox.drain()
    assert seen == [(body, 4)]


def test_numbers_past_a_floats_precision_are_two_ids(inbox):
    source = Source("survey-forms", unsigned=True)
    ids = [inbox.receive(source, b'{"id":%d}' % n, {}).event.id for n in (2**53, 2**53 + 1)]
    assert ids == ["9007199254740992", "9007199254740993"]


def test_an_id_with_nul_is_quarantined_and_a_type_with_nul_is_kept(inbox):
    source = Source("survey-forms", unsigned=True)
    assert inbox.receive(source, b'{"id":"a\\u0000"}', {}).reason == "malformed_id"
    assert inbox.receive(source, b'{"id":"b","type":"a\\u0000"}', {}).kind == "accepted"
    inbox.on(source)(lambda event: None)
    assert inbox.drain() == 1
    assert inbox.stats()["quarantined"] == 1


def test_verdicts_are_logged_without_the_payload(inbox, alkax, caplog):
    caplog.set_level(logging.DEBUG, "hookonce")
    inbox.receive(alkax, *delivery("evt_%s"))
    body, headers = delivery("evt_%s", note="private")
    inbox.receive(alkax, body, headers)
    inbox.receive(alkax, body + b" ", headers)
    assert "evt_%s" in caplog.text
    assert "bad_signature" in caplog.text
    assert "private" not in caplog.text


def test_a_closed_inbox_is_unavailable(inbox, alkax):
    inbox.close()
    inbox.close()
    assert inbox.receive(alkax, *delivery()).kind == "unavailable"
    assert asyncio.run(inbox.receive_async(alkax, *delivery())).kind == "unavailable"
    with pytest.raises(ConfigError, match="closed"):
        inbox.drain()


def test_an_inbox_in_memory(alkax):
    with hookonce.Inbox(":memory:") as inbox:
        assert [inbox.receive(alkax, *delivery()).kind for _ in range(2)] == ["accepted", "duplicate"]


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda inbox, source: hookonce.Inbox(":memory:", max_atempts=3), "max_atempts"),
        (lambda inbox, source: hookonce.Inbox(":memory:", lease=-1), "lease"),
        (lambda inbox, source: hookonce.Inbox(":memory:", on_dead="alert"), "on_dead"),
        (lambda inbox, source: hookonce.Inbox(None), "path"),
        (lambda inbox, source: inbox.receive(source, *delivery(), contxt={}), "contxt"),
        (lambda inbox, source: inbox.receive(source, *delivery(), context={"attempt": 1}), "context"),
        (lambda inbox, source: inbox.run(time_limit=1), "time_limit"),
        (lambda inbox, source: inbox.drain(concurrency=0), "concurrency"),
        (lambda inbox, source: inbox.erase(ids=["evt_1"]), "ids"),
        (lambda inbox, source: inbox.erase(id=None), "`id` with no value"),
        (lambda inbox, source: inbox.retry(source=None), "`source` with no value"),
        (lambda inbox, source: inbox.list(state="failed"), "dead"),
        (lambda inbox, source: inbox.get(source, "evt_1", limit=1), "limit"),
        (lambda inbox, source: inbox.get(source, None), "an id"),
        (lambda inbox, source: inbox.on(print), "takes a source"),
        (lambda inbox, source: inbox.prune(source=source, before=time.time()), "resend|horizon"),
    ],
)
def test_a_mistake_in_a_call_is_named(inbox, alkax, call, named):
    with pytest.raises(ConfigError, match=named):
        call(inbox, alkax)


def test_stats_count_states_types_and_rejections(inbox, alkax):
    accept(inbox, alkax, "a", "b")
    accept(inbox, alkax, "c", type="other")
    inbox.receive(alkax, b"{}", {})
    inbox.on(alkax, "other")(lambda event: None)
    inbox.drain()
    stats = inbox.stats()
    assert stats.keys() == hookonce.Stats.__annotations__.keys()
    assert (stats["pending"], stats["done"]) == (2, 1)
    source = stats["sources"]["alkax"]
    assert source.keys() == hookonce.SourceStats.__annotations__.keys()
    assert (source["pending_by_type"], source["rejections"]) == (
        {"return.received": 2},
        {"missing_header": 1},
    )
    assert inbox.stats(environment="elsewhere")["pending"] == 0


def test_list_filters_and_pages_newest_first(inbox, alkax):
    accept(inbox, alkax, "a", "b", "c")
    accept(inbox, alkax, "d", type="other")
    first = inbox.list(source=alkax, type="return.received", limit=2)
    second = inbox.list(source="alkax", type="return.received", after=first[-1].cursor)
    assert [[record.id for record in page] for page in (first, second)] == [["c", "b"], ["a"]]
    assert inbox.list(since=time.time() + 60) == inbox.list(state="done") == []


def test_erase_removes_the_body_and_keeps_the_receipt(inbox, alkax):
    body, headers = delivery()
    inbox.receive(alkax, body, headers, context={"attempt": "7"})
    record = inbox.get(alkax, "evt_1")
    assert (record.event.body, record.context, record.size) == (body, {"attempt": "7"}, len(body))
    with pytest.raises(dataclasses.FrozenInstanceError):
        record.state = "done"
    inbox.on(alkax)(lambda event: None)
    inbox.drain()

    assert inbox.erase(source=alkax, id="evt_1") == 1

    record = inbox.get("alkax", "evt_1")
    assert (record.event, record.has_body, record.digest) == (None, False, hashlib.sha256(body).hexdigest())
    assert inbox.receive(alkax, body, headers).kind == "duplicate"
    assert inbox.get(alkax, "evt_2") is None


def test_a_paused_source_is_accepted_and_not_worked(inbox, alkax):
    inbox.on(alkax)(lambda event: None)
    inbox.pause(alkax)
    accept(inbox, alkax, "evt_1")
    assert inbox.drain() == 0
    inbox.resume(alkax)
    assert inbox.drain() == 1
