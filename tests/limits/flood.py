"""Sends more than may wait to an inbox whose file is locked, and prints what becomes of each delivery."""

import asyncio
import contextlib
import json
import sqlite3
import sys
from collections import Counter

import hookonce

path, deliveries, items, context_size = sys.argv[1], *map(int, sys.argv[2:])
profile = hookonce.Profile.from_toml("format = 1\nname = 'batches'\nevent = { batch = '[]', id = 'json:id' }")
source, inbox = hookonce.Source(profile, unsigned=True), hookonce.Inbox(path, store_timeout=150)


def receive(number):
    body = json.dumps([{"id": f"{number}.{item}"} for item in range(items)]).encode()
    return asyncio.create_task(inbox.receive_async(source, body, {}, context={"c": "x" * context_size}))


async def main():
    with contextlib.closing(sqlite3.connect(path)) as lock:
        lock.execute("BEGIN IMMEDIATE")
        tasks = [receive(number) for number in range(deliveries)]
        await tasks[-1]
    verdicts = await asyncio.gather(*tasks)
    print(json.dumps(Counter(getattr(verdict, "message", verdict.kind) for verdict in verdicts)))
    print(inbox.stats()["pending"])


asyncio.run(main())
