"""SQLAlchemy 2: connections and sessions. The async ones are the plain ones, run in SQLAlchemy's greenlet."""

import asyncio
import contextvars
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, asynccontextmanager, contextmanager, nullcontext
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, Engine, QueuePool, text
from sqlalchemy.orm import Session, scoped_session, sessionmaker

from .database import opened, opened_async
from .driver import Link, Rows
from .sqlite_settings import tuned

_text = lru_cache(text)


class Plain(Link):
    placeholder = ":p1"

    def dialect(self, tx: Connection | Session) -> str:
        name = (tx.get_bind() if isinstance(tx, Session) else tx).dialect.name
        return "mysql" if name == "mariadb" else name

    def query(self, tx: Connection | Session, sql: str, params: list[str]) -> Rows:
        named = {f"p{number}": value for number, value in enumerate(params, 1)}
        result = (
            _connection(tx).execute(_text(sql), named) if params else _connection(tx).exec_driver_sql(sql)
        )
        return result.all() if result.returns_rows else None

    def in_transaction(self, connection: Connection | Session) -> bool:
        bind = connection.bind if isinstance(connection, Session) else None
        return connection.in_transaction() or (isinstance(bind, Connection) and bind.in_transaction())

    @contextmanager
    def transaction(self, connection: Connection | Session, timeout: float) -> Iterator[None]:
        # A session would give its connection back at the commit, before SQLite's settings are restored.
        bind = connection.get_bind() if isinstance(connection, Session) else connection
        with (
            _connect(bind, timeout) if isinstance(bind, Engine) else nullcontext(bind) as held,
            tuned(held.connection, timeout) if held.dialect.name == "sqlite" else nullcontext(),
            connection.begin(),
        ):
            if isinstance(connection, Session):
                connection.connection(bind_arguments={"bind": held})
            self.join(connection)
            yield

    def join(self, tx: Connection | Session) -> None:
        # Flushed later, the caller's pending objects would be undone with a failed action.
        if isinstance(tx, Session):
            tx.flush()
        # `sqlite3` puts BEGIN off until the first write, and before that a savepoint's release would commit.
        connection = _connection(tx)
        driver: Any = connection.connection.driver_connection
        if connection.dialect.name == "sqlite" and not driver.in_transaction:
            connection.exec_driver_sql("BEGIN")

    def guard(self, tx: Connection | Session) -> Any:
        """Flushes an action's objects, or forgets them if it is undone."""
        return tx.begin_nested() if isinstance(tx, Session) else nullcontext()


class Async(Link):
    is_async = True
    placeholder = Plain.placeholder
    plain = Plain()

    def dialect(self, tx: Any) -> str:
        return self.plain.dialect(_plain(tx))

    async def query(self, tx: Any, sql: str, params: list[str]) -> Any:
        return await tx.run_sync(self.plain.query, sql, params)

    def in_transaction(self, connection: Any) -> bool:
        return self.plain.in_transaction(_plain(connection))

    @asynccontextmanager
    async def transaction(self, connection: Any, timeout: float) -> AsyncIterator[None]:
        stack = ExitStack()
        try:
            begin = connection.run_sync(lambda tx: stack.enter_context(self.plain.transaction(tx, timeout)))
            await asyncio.wait_for(begin, timeout)
            yield
        except BaseException as error:
            await connection.run_sync(lambda _, e: stack.__exit__(type(e), e, e.__traceback__), error)
            raise
        await connection.run_sync(lambda _: stack.close())

    async def join(self, tx: Any) -> None:
        await tx.run_sync(self.plain.join)

    def guard(self, tx: Any) -> Any:
        return tx.begin_nested() if hasattr(tx, "sync_session") else nullcontext()


def link(kind: type) -> Link | None:
    if issubclass(kind, Connection | Session):
        return Plain()
    return Async() if hasattr(kind, "run_sync") else None


def lender(db: Any) -> tuple[Callable[[float], Any], bool] | None:
    # A scoped session is the request's own, which the ledger must neither commit nor close.
    factory = getattr(db, "session_factory", db)
    if isinstance(db, Engine):
        return lambda timeout: _connect(db, timeout), False
    if isinstance(db, sessionmaker | scoped_session):
        return lambda timeout: opened(factory), False
    if hasattr(db, "sync_engine") and hasattr(db, "connect"):
        return lambda timeout: opened_async(db.connect, timeout), True
    return (lambda timeout: opened_async(factory, timeout), True) if hasattr(factory, "class_") else None


def _connect(engine: Engine, timeout: float) -> Connection:
    """A pool takes no timeout for one call, so if it has no connection ready, another thread waits."""
    if engine.dialect.is_async or not isinstance(engine.pool, QueuePool) or engine.pool.checkedin():
        return engine.connect()
    future: Future[Connection] = Future()

    def connect() -> None:
        try:
            future.set_result(engine.connect())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(connect,), daemon=True).start()
    try:
        if wait([future], timeout).done:
            return future.result()
        raise TimeoutError
    except BaseException:
        future.add_done_callback(lambda late: None if late.exception() else late.result().close())
        raise


def _connection(tx: Connection | Session) -> Connection:
    return tx.connection() if isinstance(tx, Session) else tx


def _plain(tx: Any) -> Any:
    return tx.sync_session if hasattr(tx, "sync_session") else tx.sync_connection
