"""What is particular to PostgreSQL. The other inbox tests run on it too, through `inbox_url`."""

import os
from urllib.parse import urlsplit

import pytest

import hookonce
from deliveries import accept
from tests.servers import psql


def test_the_printed_schema_makes_an_inbox(postgres_url, alkax):
    psql(postgres_url, hookonce.Inbox.schema())
    assert psql(postgres_url, "SELECT count(*) FROM hookonce.events") == "0"
    with hookonce.Inbox(postgres_url) as inbox:
        accept(inbox, alkax, "evt_1")
    assert psql(postgres_url, "SELECT id FROM hookonce.events") == "evt_1"


def test_the_password_may_come_from_the_environment_and_is_never_repeated(postgres_url, monkeypatch):
    parts = urlsplit(postgres_url)
    url = postgres_url.replace(f":{parts.password}@", "@")
    monkeypatch.setenv("PGPASSWORD", "hunter2")
    with pytest.raises(hookonce.ConfigError, match="authentication failed") as refusal:
        hookonce.Inbox(url)
    assert "hunter2" not in str(refusal.value)
    monkeypatch.setenv("PGPASSWORD", parts.password)
    with hookonce.Inbox(url) as inbox:
        assert inbox.stats()["pending"] == 0
        assert parts.password not in repr(inbox)


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="threads are counted through /proc")
def test_opening_leaves_no_thread_or_descriptor_for_a_fork_to_inherit(script, postgres_url):
    code = """
        held = lambda: (len(os.listdir("/proc/self/task")), len(os.listdir("/proc/self/fd")))
        before = held()
        inbox = hookonce.Inbox(URL)
        until(lambda: held() == before)
        """
    script(postgres_url.replace("127.0.0.1", "localhost"), code).finish()


def test_a_child_leaves_its_parents_connections_alone(script, postgres_url):
    code = """
        inbox = hookonce.Inbox(URL)
        accept(inbox, alkax, "before")
        print(flush=True), input()
        if os.fork() == 0:
            accept(inbox, alkax, "child")
            inbox.close()
            sys.exit()
        assert os.wait()[1] == 0
        accept(inbox, alkax, "after")
        print(inbox.stats()["pending"], flush=True), input()
        """
    sessions = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND application_name = "
    parent = script(postgres_url, code)
    parent.line()
    before = set(psql(postgres_url, sessions + "'hookonce'").split())
    parent.tell()
    assert parent.line() == "3"
    assert set() < before <= set(psql(postgres_url, sessions + "'hookonce'").split())
