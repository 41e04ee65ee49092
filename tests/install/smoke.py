"""Receives and handles one event with the installed package. A release runs this on every platform."""

import asyncio
import tempfile
from pathlib import Path

import hookonce

source = hookonce.Source("stripe", secret="whsec_smoke")
delivery = source.sign(b'{"id":"evt_1","type":"invoice.paid"}')
handled = []
with tempfile.TemporaryDirectory() as folder, hookonce.Inbox(Path(folder, "inbox.db")) as inbox:
    inbox.on(source)(lambda event: handled.append(event.id))
    assert asyncio.run(inbox.receive_async(source, delivery.body, delivery.headers)).kind == "accepted"
    assert inbox.receive(source, delivery.body, delivery.headers).kind == "duplicate"
    inbox.drain()
assert handled == ["evt_1"]
print("ok")
