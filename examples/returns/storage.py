"""The service's own database, and the inbox beside it."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import hookonce

FOLDER = Path(os.environ.get("DATA", "."))


def connect() -> sqlite3.Connection:
    return sqlite3.connect(FOLDER / "returns.db")


@contextmanager
def transaction() -> Iterator[sqlite3.Connection]:
    with closing(connect()) as tx, tx:
        tx.execute("BEGIN IMMEDIATE")
        yield tx


with closing(connect()) as connection:
    connection.executescript(Path(__file__).with_name("schema.sql").read_text())

ledger = hookonce.Ledger(connect)
ledger.install()
inbox = hookonce.Inbox(FOLDER / "inbox.db")  # Never the application's own file.
