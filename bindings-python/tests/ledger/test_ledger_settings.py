"""What the ledger sets for its transaction, and leaves behind."""

import psycopg
import pytest
import sqlalchemy

import hookonce

from .cases import Broken, request, source_of
from .databases import effect
from .rigs import only

strict = source_of()


@only(on=["postgresql", "pgbouncer"])
@pytest.mark.parametrize(("server", "wanted"), [("off", "on"), ("remote_write", "remote_write")])
def test_postgresql_commits_synchronously_whatever_its_default(rig, server, wanted):
    def plan(event):
        setting = "convert_to(current_setting('synchronous_commit'), 'UTF8')"
        yield f"INSERT INTO effects VALUES (encode({setting}, 'hex'))"

    with rig.transaction() as tx:
        rig.wait(rig.execute(tx, f"SET LOCAL synchronous_commit = {server}"))
        rig.ledger().once(tx, strict.judge(*request("a")).event, rig.action(plan))
    assert rig.database.effects() == [wanted]


@pytest.mark.parametrize("style", [psycopg.connect, sqlalchemy.create_engine])
def test_postgresql_settings_last_for_the_transaction_only(database_of, style):
    url = database_of("postgresql").url.replace("postgresql:", "postgresql+psycopg:")
    options = {"options": "-c synchronous_commit=off"}
    engine = sqlalchemy.create_engine(url, connect_args=options, poolclass=sqlalchemy.StaticPool)
    show = "SELECT current_setting('synchronous_commit'), current_setting('lock_timeout') <> '0'"
    seen = []

    def look(event, tx):
        seen.append(tuple(getattr(tx, "exec_driver_sql", tx.execute)(show).fetchone()))

    db = (
        engine if style is sqlalchemy.create_engine else lambda: style(url.replace("+psycopg", ""), **options)
    )
    assert hookonce.Ledger(db).receive(strict, *request("a"), look).kind == "accepted"
    with engine.connect() as connection:
        look(None, connection)
    engine.dispose()
    assert seen == [("on", True), ("off", False)]


@only("engine", "sessions", "async sessions", "django", on=["sqlite", "mysql"])
@pytest.mark.parametrize("fails", [False, True])
def test_session_settings_are_raised_and_then_restored(rig, fails):
    before, show = {
        "sqlite": (
            ["PRAGMA synchronous = OFF", "PRAGMA busy_timeout = 77000"],
            "(SELECT synchronous = 2 AND timeout <= 30000 FROM pragma_synchronous, pragma_busy_timeout) "
            "|| (SELECT synchronous = 0 AND timeout = 77000 FROM pragma_synchronous, pragma_busy_timeout)",
        ),
        "mysql": (
            ["SET innodb_lock_wait_timeout = 77"],
            "concat(@@innodb_lock_wait_timeout <= 30, @@innodb_lock_wait_timeout = 77)",
        ),
    }[rig.database.dialect]

    def run(*statements):
        with rig.entered(rig.connect()) as connection:
            for sql in statements:
                rig.wait(rig.execute(connection, sql))
            rig.wait(connection.commit())

    def plan(event):
        yield f"INSERT INTO effects VALUES (hex({show}))"
        if fails:
            raise Broken

    run(*before)
    rig.ledger(store_timeout=30).receive(strict, *request("a"), rig.action(plan))
    run(f"INSERT INTO effects VALUES (hex({show}))")
    assert rig.database.effects() == (["01"] if fails else ["01", "10"])


def test_psycopg_keeps_the_connections_isolation_level(database_of):
    database, seen = database_of("postgresql"), []

    def connect():
        connection = database.connect()
        connection.isolation_level = psycopg.IsolationLevel.SERIALIZABLE
        return connection

    def look(event, tx):
        seen.extend(tx.execute("SHOW transaction_isolation").fetchone())

    hookonce.Ledger(connect).receive(strict, *request("a"), look)
    assert seen == ["serializable"]


def test_install_writes_nothing_when_the_table_is_there(database_of):
    database = database_of("postgresql")
    ledger = hookonce.Ledger(lambda: database.connect(options="-c default_transaction_read_only=on"))
    ledger.install()
    database.run("DROP TABLE hookonce_receipts")
    with pytest.raises(psycopg.errors.ReadOnlySqlTransaction):
        ledger.install()


def test_mysql_does_not_take_another_error_for_a_duplicate(database_of):
    database = database_of("mysql")
    database.run("ALTER TABLE hookonce_receipts ADD CHECK (id <> 'a')")
    ledger = hookonce.Ledger(database.connect)
    verdict = ledger.receive(strict, *request("a"), lambda event, tx: tx.cursor().execute(effect("a")))
    assert (verdict.kind, database.effects()) == ("unavailable", [])


def test_renewing_a_window_commits_synchronously_too(database_of):
    database, seen = database_of("postgresql"), []
    ledger = hookonce.Ledger(lambda: database.connect(options="-c synchronous_commit=off"))

    def look(event, tx):
        seen.extend(tx.execute("SHOW synchronous_commit").fetchone())

    for now in (1000, 2000):
        ledger.receive(source_of("windowed"), *request("a"), look, now=now)
    assert seen == ["on", "on"]
