"""psycopg 3, plain and async. Statements share round trips, and the ledger's last script commits."""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from inspect import iscoroutinefunction
from typing import Any

from psycopg import AsyncConnection, AsyncCursor, Connection, Cursor
from psycopg.pq import ExecStatus, TransactionStatus
from psycopg.rows import tuple_row

from .driver import Link, Rows

_OPEN = (TransactionStatus.INTRANS, TransactionStatus.INERROR)


class Psycopg(Link):
    placeholder = "script"

    def dialect(self, tx: Any) -> str:
        return "postgresql"

    def in_transaction(self, connection: Any) -> bool:
        return connection.pgconn.transaction_status in _OPEN


class Plain(Psycopg):
    def query(self, tx: Connection[Any], sql: str, params: list[str]) -> Rows:
        return _rows(Cursor(tx, row_factory=tuple_row).execute(sql.encode(), prepare=False))

    @contextmanager
    def transaction(self, connection: Connection[Any], timeout: float) -> Iterator[None]:
        # psycopg then begins by itself, at the connection's isolation level, and again if the action ends it.
        if autocommit := connection.autocommit:
            connection.autocommit = False
        try:
            yield
        finally:
            if self.in_transaction(connection):
                connection.rollback()
            if autocommit and not connection.closed:
                connection.autocommit = True


class Async(Psycopg):
    is_async = True

    async def query(self, tx: AsyncConnection[Any], sql: str, params: list[str]) -> Rows:
        return _rows(await AsyncCursor(tx, row_factory=tuple_row).execute(sql.encode(), prepare=False))

    @asynccontextmanager
    async def transaction(self, connection: AsyncConnection[Any], timeout: float) -> AsyncIterator[None]:
        if autocommit := connection.autocommit:
            await connection.set_autocommit(False)
        try:
            yield
        finally:
            if self.in_transaction(connection):
                await connection.rollback()
            if autocommit and not connection.closed:
                await connection.set_autocommit(True)


def link(kind: type) -> Link | None:
    return Plain() if issubclass(kind, Connection) else Async() if issubclass(kind, AsyncConnection) else None


def lender(db: Any) -> tuple[Callable[[float], Any], bool] | None:
    if not hasattr(db, "getconn"):
        return None
    is_async = iscoroutinefunction(db.getconn)
    return partial(_lend_async if is_async else _lend, db), is_async


@contextmanager
def _lend(pool: Any, timeout: float) -> Iterator[Connection[Any]]:
    try:
        connection = pool.getconn(timeout)
    except Exception as error:
        raise _as_timeout(error) from error.__cause__
    try:
        yield connection
    finally:
        pool.putconn(connection)


@asynccontextmanager
async def _lend_async(pool: Any, timeout: float) -> AsyncIterator[AsyncConnection[Any]]:
    try:
        connection = await pool.getconn(timeout)
    except Exception as error:
        raise _as_timeout(error) from error.__cause__
    try:
        yield connection
    finally:
        await pool.putconn(connection)


def _as_timeout(error: Exception) -> Exception:
    from psycopg_pool import PoolTimeout

    return TimeoutError(str(error)) if isinstance(error, PoolTimeout) else error


def _rows(cursor: Cursor[Any] | AsyncCursor[Any]) -> Rows:
    """From every statement of a script."""
    rows: list[tuple[str]] = []
    while result := cursor.pgresult:
        if result.status == ExecStatus.TUPLES_OK:
            cells = (result.get_value(row, 0) or b"" for row in range(result.ntuples))
            rows += ((cell.decode(cursor.connection.info.encoding),) for cell in cells)
        if not cursor.nextset():
            break
    return rows
