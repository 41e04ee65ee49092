"""The inbox on PostgreSQL beside Procrastinate, which is given a parsed payload and verifies nothing."""

import asyncio
import json
import time
from collections.abc import Callable
from functools import partial

import procrastinate
from psycopg_pool import ConnectionPool

import databases
import hookonce
from by_hand import DATA, receipt
from callers import ALKAX, into, rate
from measure import by_turns, report

PAYLOAD = json.loads(DATA)


def accepting(url: str) -> None:
    queue = procrastinate.App(connector=procrastinate.SyncPsycopgConnector(conninfo=url, min_size=16))
    with (
        hookonce.Inbox(url) as inbox,
        ConnectionPool(url, min_size=16, kwargs={"autocommit": True}) as pool,
        queue.open(),
    ):
        queue.schema_manager.apply_schema()
        task = queue.configure_task("accept")
        with pool.connection() as db:
            db.execute(
                "CREATE TABLE events (id text PRIMARY KEY, digest bytea, body bytea,"
                " state text DEFAULT 'pending')"
            )
            db.execute("CREATE INDEX ON events (state) WHERE state = 'pending'")

        def insert(body: bytes, headers: dict[str, str]) -> int:
            row = (*receipt(body, headers), body)
            with pool.connection() as db:
                return db.execute(
                    "INSERT INTO events (id, digest, body) VALUES (%s, %s, %s) ON CONFLICT DO NOTHING", row
                ).rowcount

        samples = by_turns(
            {
                "hookonce": partial(rate, into(inbox), 12_000, 32),
                "one INSERT a request": partial(rate, insert, 3_000, 32),
                "Procrastinate defer": partial(rate, lambda *_: task.defer(**PAYLOAD), 2_000, 32),
            },
            5,
        )
    for peer, target in [("one INSERT a request", 2.0), ("Procrastinate defer", 4.0)]:
        pair = {name: samples[name] for name in ("hookonce", peer)}
        report("Accept on PostgreSQL, 32 at once", "events/s", "higher", pair, target)


def working(fill_and_work: Callable[[str, list[float]], None]) -> float:
    """Events a second, from the first handler's start to the last one's."""
    starts: list[float] = []
    with databases.postgresql() as url:
        fill_and_work(url, starts)
    return len(starts) / (max(starts) - min(starts))


def with_hookonce(url: str, starts: list[float]) -> None:
    with hookonce.Inbox(url) as inbox:
        rate(into(inbox), 20_000, 64)

        @inbox.on(ALKAX)
        def handle(event: hookonce.Job) -> None:
            starts.append(time.perf_counter())
            event.json()

        inbox.start()
        while len(starts) < 20_000:
            time.sleep(0.05)


def with_procrastinate(url: str, starts: list[float]) -> None:
    queue = procrastinate.App(connector=procrastinate.PsycopgConnector(conninfo=url, min_size=16))

    @queue.task(name="work")
    async def handle(**payload: object) -> None:
        starts.append(time.perf_counter())

    async def main() -> None:
        async with queue.open_async():
            await queue.schema_manager.apply_schema_async()
            await handle.batch_defer_async(*[PAYLOAD] * 1_000)
            await queue.run_worker_async(concurrency=30, wait=False, install_signal_handlers=False)

    asyncio.run(main())


with databases.postgresql() as url:
    accepting(url)
workers = {"hookonce": partial(working, with_hookonce), "Procrastinate": partial(working, with_procrastinate)}
report("Work empty handlers on PostgreSQL", "events/s", "higher", by_turns(workers, 3), 1.2)
