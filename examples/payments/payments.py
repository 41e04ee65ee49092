"""An Algebraix payment that comes before its charge gets 409, and succeeds when it is sent again.

    ALGEBRAIX_TOKEN=... python examples/payments/payments.py

Algebraix states no shape for its bodies. These are {"kind": "charge" or "payment", "charge": id, "cents": n}.
"""

import os
import sqlite3
from contextlib import closing

from flask import Flask

import hookonce
from hookonce.flask import receiver


def connect() -> sqlite3.Connection:
    return sqlite3.connect(os.path.join(os.environ.get("DATA", "."), "payments.db"))


def apply(event: hookonce.Event, tx: sqlite3.Connection) -> None:
    change = event.json()
    if change["kind"] == "charge":
        tx.execute("INSERT INTO charges VALUES (:charge, :cents) ON CONFLICT DO NOTHING", change)
    elif not tx.execute("UPDATE charges SET owed = owed - :cents WHERE id = :charge", change).rowcount:
        raise hookonce.Defer  # Nothing is kept, so the retry is a new event.


with closing(connect()) as connection:
    connection.execute("CREATE TABLE IF NOT EXISTS charges (id TEXT PRIMARY KEY, owed INTEGER NOT NULL)")

ledger = hookonce.Ledger(connect)
ledger.install()
algebraix = hookonce.Source("algebraix", token=os.environ["ALGEBRAIX_TOKEN"])

app = Flask(__name__)
app.add_url_rule("/webhooks/algebraix", view_func=receiver(ledger, algebraix, action=apply))

if __name__ == "__main__":
    app.run(host="127.0.0.1", port=int(os.environ.get("PORT", "8000")))
