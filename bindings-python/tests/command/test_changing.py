"""retry, erase, prune, pause, resume and migrate, and how the inbox is named."""

import os
import pty
import socket
import sqlite3
import time

import psycopg
import pytest

import hookonce
from deliveries import accept


def answering(operate, answer, *args, code):
    keyboard, terminal = pty.openpty()
    with os.fdopen(keyboard, "w") as typed, os.fdopen(terminal) as stdin:
        print(answer, file=typed, flush=True)
        return operate(*args, stdin=stdin, code=code)


def test_one_named_event_is_retried_without_a_question(operate, filled):
    assert operate.json("retry", "dead-1") == {"matched": 1, "changed": 1}
    assert [filled.get("alkax", id).state for id in ("dead-1", "dead-2")] == ["pending", "dead"]
    assert "no dead event" in operate("retry", "done-1", code=1).stdout


def test_a_change_to_many_says_how_many_and_asks(operate, filled):
    for answer in ("", "n"):
        assert "retry 2 dead events" in answering(operate, answer, "retry", code=1).stderr
    assert filled.stats()["dead"] == 2
    assert answering(operate, "y", "retry", code=0).stdout == "Queued 2 dead events.\n"
    assert filled.stats()["dead"] == 0


def test_with_no_terminal_a_change_to_many_needs_yes(operate, filled):
    assert "erase 3 events" in operate.refusal("erase")
    assert operate.json("erase", "--dry-run") == {"matched": 3, "changed": 0}
    assert operate.json("erase", "--state", "done", "--yes") == {"matched": 1, "changed": 1}
    assert [filled.get("alkax", id).has_body for id in ("done-1", "dead-1")] == [False, True]
    assert "erased" in operate.refusal("show", "done-1", "--body")


def test_the_quarantine_is_emptied_only_by_name(operate, filled):
    operate("erase", "--yes")
    assert filled.stats()["quarantined"] == 1
    assert operate("erase", "--state", "quarantined", "--yes").stdout == "Removed 1 quarantined event.\n"
    assert filled.stats()["quarantined"] == 0


def test_prune_keeps_receipts_for_as_long_as_the_sender_can_repeat(operate, inbox):
    profile = hookonce.Profile.from_toml('extends = "survey-forms"\n[sender]\nresend_horizon = 86400')
    source = hookonce.Source(profile, unsigned=True)
    for days in (1, 9):
        inbox.receive(source, b'{"id": "%dd"}' % days, {}, now=time.time() - days * 86_400)
    inbox.on(source)(lambda event: None)
    inbox.drain()
    inbox.stats()
    assert "--before" in operate.refusal("prune", "--yes")
    assert "would run twice" in operate.refusal("prune", "--before", "1h", "--yes")
    assert operate.json("prune", "--before", "7d", "--yes")["changed"] == 1
    assert [record.id for record in inbox.list()] == ["1d"]


def test_pause_holds_handlers_until_resume(operate, filled, alkax):
    operate("pause", "alkax")
    accept(filled, alkax, "held")
    assert filled.drain() == 0
    assert "alkax (paused)" in operate("stats").stdout
    operate("resume", "alkax")
    assert filled.drain() == 1


def test_pausing_a_mistyped_name_is_refused(operate, filled):
    assert "it has alkax" in operate.refusal("pause", "alkx")
    assert "no delivery in lve" in operate.refusal("pause", "alkax", "--environment", "lve")
    operate("pause", "upcoming", "--force")
    assert filled.stats()["sources"]["upcoming"]["paused"]


@pytest.mark.parametrize("command", ["stats", "check", "retry", "export", "migrate", "dashboard"])
def test_a_mistyped_database_is_an_error_and_not_a_new_inbox(run, inbox_url, command):
    for _ in range(2):
        assert "check the" in run.refusal(command, "--db", inbox_url)
    assert not list(run.folder.glob("*.db*"))


def test_migrate_makes_an_inbox_only_when_told_to(run, inbox_url):
    for extra in (["--create"], ["--create"], []):
        assert "is up to date" in run("migrate", "--db", inbox_url, *extra).stdout
    assert run.json("stats", "--db", inbox_url)["pending"] == 0


def test_migrate_prints_sql_that_makes_a_working_inbox(run, postgres_url):
    sql = run("migrate", "--sql").stdout
    with psycopg.connect(postgres_url, autocommit=True) as database:
        database.execute(sql)
        database.execute(sql)
    assert run.json("stats", "--db", postgres_url)["pending"] == 0


def test_another_applications_database_is_left_alone(run):
    path = run.folder / "app.db"
    sqlite3.connect(path).execute("CREATE TABLE users (name)").connection.close()
    before = path.read_bytes()
    assert "another application" in run.refusal("migrate", "--create", "--db", path)
    assert path.read_bytes() == before


def test_the_inbox_must_be_named_and_its_password_is_never_printed(run):
    assert "HOOKONCE_DB" in run.refusal("stats")
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        run.env["HOOKONCE_DB"] = f"postgresql://me:hunter2@127.0.0.1:{unanswered.getsockname()[1]}/inbox"
        assert "hunter2" not in run.refusal("stats") + run("stats", "--help").stdout
