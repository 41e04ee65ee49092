"""Calls that meet: copies at once, held locks, full pools and lost connections."""

import contextlib
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

import hookonce
from processes import PATIENCE, until

from .cases import Broken, request, source_of
from .databases import effect
from .rigs import POOL_SIZE, only

SERVERS = ["postgresql", "mysql"]
strict = source_of()


def apply(event):
    yield effect(event.json()["id"])


def at_once(work, arguments):
    with ThreadPoolExecutor(len(arguments)) as threads:
        return list(threads.map(work, arguments))


@contextlib.contextmanager
def held(rig, id, error=None):
    """A first copy whose action stays open for the length of the block. Gives the future of its verdict."""
    entered, leave = threading.Event(), threading.Event()

    def plan(event):
        yield effect(id)
        entered.set()
        assert leave.wait(PATIENCE)
        if error:
            raise error

    with ThreadPoolExecutor(1) as thread:
        first = thread.submit(
            rig.ledger(store_timeout=PATIENCE).receive, strict, *request(id), rig.action(plan)
        )
        try:
            assert entered.wait(PATIENCE)
            yield first
        finally:
            leave.set()


def test_twenty_copies_at_once_have_one_effect(rig):
    ledger, action = rig.ledger(store_timeout=PATIENCE), rig.action(apply)
    kinds = at_once(lambda _: ledger.receive(strict, *request("a"), action).kind, range(20))
    assert Counter(kinds) == {"accepted": 1, "duplicate": 19}
    assert rig.database.effects() == ["a"]


@only("psycopg", "pymysql", "sqlite3")
def test_copies_at_once_renew_a_window_once_and_name_the_same_event(rig):
    ledger, action, source = rig.ledger(store_timeout=PATIENCE), rig.action(apply), source_of("windowed")
    first = ledger.receive(source, *request("a"), action, now=time.time() - 100).event.id
    verdicts = at_once(lambda _: ledger.receive(source, *request("a"), action), range(8))
    [second] = [verdict.event.id for verdict in verdicts if verdict.kind == "accepted"]
    assert [verdict.event_id for verdict in verdicts if verdict.kind != "accepted"] == [second] * 7
    assert first != second


@only("psycopg", "asyncpg", "pymysql")
def test_batches_in_opposite_orders_do_not_deadlock(rig):
    ledger, action, source = rig.ledger(store_timeout=PATIENCE), rig.action(apply), source_of("batches")
    ids = [f"{number:03}" for number in range(100)]
    kinds = at_once(lambda ids: ledger.receive(source, *request(ids=ids), action).kind, [ids, ids[::-1]] * 2)
    assert Counter(kinds) == {"accepted": 1, "duplicate": 3}
    assert rig.database.effects() == ids


@only(on=SERVERS)
@pytest.mark.parametrize(
    ("error", "kinds"),
    [
        (None, ("accepted", "duplicate")),
        (Broken(), ("unavailable", "accepted")),
        (hookonce.Discard("no"), ("ignored", "duplicate")),
    ],
)
def test_a_copy_waits_for_the_first_ones_fate(rig, error, kinds):
    with ThreadPoolExecutor(1) as thread:
        with held(rig, "a", error) as first:
            ledger = rig.ledger(store_timeout=PATIENCE)
            second = thread.submit(ledger.receive, strict, *request("a"), rig.action(apply))
            until(rig.database.lock_waits)
        assert (first.result().kind, second.result().kind) == kinds
    assert rig.database.effects() == ["a"] * ("accepted" in kinds)


def test_a_lock_wait_past_the_timeout_is_unavailable(rig):
    with held(rig, "a") as first:
        verdict = rig.ledger(store_timeout=0.3).receive(strict, *request("a"), rig.action(apply))
        assert verdict.kind == "unavailable"
        assert "timeout" in verdict.message
    assert first.result().kind == "accepted"


@only("psycopg", "asyncpg", "pymysql")
def test_a_locked_table_is_unavailable(rig):
    lock = {
        "postgresql": "BEGIN; LOCK TABLE hookonce_receipts",
        "mysql": "LOCK TABLE hookonce_receipts WRITE",
    }
    with rig.database.cursor() as migration:
        migration.execute(lock[rig.database.dialect])
        with pytest.raises(hookonce.StoreError, match="timeout"):
            rig.ledger(store_timeout=0.3).handle(strict.judge(*request("a")).event, rig.action(apply))


@only(
    "psycopg", "async psycopg", "asyncpg", "engine", "sessions", "async engine", "async sessions", on=SERVERS
)
def test_a_pool_with_no_connection_is_unavailable_and_loses_none(rig):
    for id in "ab":
        with contextlib.ExitStack() as stack:
            for _ in range(POOL_SIZE):
                rig.wait(rig.execute(stack.enter_context(rig.transaction()), "SELECT 1"))
            verdict = rig.ledger(store_timeout=0.1).receive(strict, *request(id), rig.action(apply))
            assert verdict.message == "the ledger got no connection within its timeout"
        assert rig.ledger().receive(strict, *request(id), rig.action(apply)).kind == "accepted"


@only(on=SERVERS)
def test_a_connection_lost_in_the_action_is_unavailable_and_the_retry_works(rig):
    kill = {"postgresql": "SELECT pg_terminate_backend(pg_backend_pid())", "mysql": "KILL connection_id()"}

    def plan(event):
        yield effect("a")
        with contextlib.suppress(Exception):
            yield kill[rig.database.dialect]

    ledger = rig.ledger()
    assert ledger.receive(strict, *request("a"), rig.action(plan)).kind == "unavailable"
    assert ledger.receive(strict, *request("a"), rig.action(apply)).kind == "accepted"
    assert rig.database.effects() == ["a"]


@only(on=["postgresql"])
def test_a_commit_that_fails_is_unavailable(rig):
    rig.database.run("ALTER TABLE effects ADD UNIQUE (id) INITIALLY DEFERRED", effect("a"))
    verdict = rig.ledger().receive(strict, *request("a"), rig.action(apply))
    assert "23505" in verdict.message
    assert rig.database.run("SELECT id FROM hookonce_receipts") == []


@only("psycopg", "pymysql", "sqlite3", "django")
def test_many_install_at_once(rig):
    rig.database.run("DROP TABLE hookonce_receipts")
    at_once(lambda _: rig.ledger(store_timeout=PATIENCE).install(), range(8))
    assert rig.database.run("SELECT count(*) FROM hookonce_receipts") == [0]


@only("psycopg", "asyncpg", "pymysql", "sqlite3")
def test_prune_walks_many_pages(rig):
    now = time.time()
    ages = {f"{number:04}": 9000 if number % 5 else 10 for number in range(2500)}
    rows = (
        f"('default', 'default', 'bounded', '{id}', NULL, '', 1, {(now - age) * 1e6:.0f})"
        for id, age in ages.items()
    )
    rig.database.run("INSERT INTO hookonce_receipts VALUES " + ", ".join(rows))
    assert rig.ledger().prune(source=source_of("bounded"), before=now - 4000) == 2000
    assert rig.database.run("SELECT count(*) FROM hookonce_receipts") == [500]
