"""State that an ORM keeps beside the transaction."""

import contextlib
import unittest

import pytest
from django.db import transaction
from django.test import TestCase
from sqlalchemy import orm

import hookonce

from .cases import Broken, request, source_of
from .databases import effect
from .rigs import only

strict, batches = source_of(), source_of("batches")


class Base(orm.DeclarativeBase):
    pass


class Effect(Base):
    __tablename__ = "effects"
    id: orm.Mapped[str] = orm.mapped_column(primary_key=True)


def add(event, session):
    session.add(Effect(id=event.id.encode().hex()))
    if event.id == "discarded":
        raise hookonce.Discard("no")
    if event.id == "broken":
        raise Broken


@only("sessions", "async sessions")
def test_a_sessions_objects_are_flushed_or_forgotten_with_their_action(rig):
    assert rig.ledger().receive(batches, *request(ids=["a", "discarded", "b"]), add).kind == "accepted"
    assert rig.database.effects() == ["a", "b"]


@only("sessions", "async sessions")
def test_a_failed_once_keeps_the_callers_pending_objects(rig):
    with rig.transaction() as session:
        session.add(Effect(id=b"the caller's".hex()))
        with pytest.raises(Broken):
            rig.ledger().once(session, strict.judge(*request("broken")).event, add)
    assert rig.database.effects() == ["the caller's"]


@only("engine", "sessions", "psycopg", "sqlite3", "pymysql")
def test_an_action_that_calls_rollback_and_goes_on_leaves_nothing(rig):
    def action(event, tx):
        tx.rollback()
        rig.execute(tx, effect("a"))

    assert rig.ledger().receive(strict, *request("a"), action).kind == "unavailable"
    assert rig.database.effects() == []


@only("sessions", on=["postgresql"])
def test_a_scoped_session_stays_the_requests_own(rig):
    scoped = orm.scoped_session(rig.db)
    scoped.add(Effect(id=b"the request's".hex()))
    assert hookonce.Ledger(scoped).receive(strict, *request("a"), add).kind == "accepted"
    assert (rig.database.effects(), len(scoped.new)) == (["a"], 1)
    scoped.remove()


@only("django")
def test_on_commit_runs_only_for_actions_that_commit(rig):
    called = []

    def action(event, tx):
        transaction.on_commit(lambda: called.append(event.id), using=tx.alias)
        if event.id == "b":
            raise hookonce.Discard("no")

    rig.ledger().receive(batches, *request(ids=["a", "b", "c"]), action)
    assert called == ["a", "c"]


@only("django")
def test_an_error_that_django_marked_and_the_action_caught_is_not_accepted(rig):
    def action(event, tx):
        rig.execute(tx, effect("a"))
        with contextlib.suppress(Broken), transaction.atomic(tx.alias, savepoint=False):
            raise Broken

    assert rig.ledger().receive(strict, *request("a"), action).kind == "unavailable"
    assert rig.database.run("SELECT id FROM hookonce_receipts") == []


@only("django")
def test_djangos_test_case_is_no_open_transaction(rig):
    class Receives(TestCase):
        databases = frozenset([rig.db])

        def runTest(self):
            kinds = [rig.ledger().receive(strict, *request("a"), print).kind for _ in range(2)]
            assert kinds == ["accepted", "duplicate"]

    result = unittest.TestSuite([Receives()]).run(unittest.TestResult())
    assert (result.testsRun, result.errors, result.failures) == (1, [], [])
    assert rig.database.run("SELECT id FROM hookonce_receipts") == []
