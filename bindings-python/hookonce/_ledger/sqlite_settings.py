"""SQLite's lock wait and syncing, which cannot be set inside a transaction."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from .._native import SQLITE_PRAGMAS, retune_sqlite


@contextmanager
def tuned(connection: Any, timeout: float) -> Iterator[None]:
    """Changes them on a DB-API connection for the length of a transaction."""
    undo = []
    with closing(connection.cursor()) as cursor:
        if hasattr(cursor, "row_factory"):
            cursor.row_factory = None
        try:
            for pragma in SQLITE_PRAGMAS:
                cursor.execute(pragma)
                if change := retune_sqlite(pragma, cursor.fetchall()[0][0], timeout):
                    cursor.execute(change[0])
                    undo.append(change[1])
            yield
        finally:
            for statement in undo:
                cursor.execute(statement)
