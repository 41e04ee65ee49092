"""A parcel's arrival restocks. Only a person's approval refunds, and then through an outbox."""

import logging
import sqlite3
import time

from outside import call
from storage import transaction

import hookonce


def restock(event: hookonce.Event, tx: sqlite3.Connection) -> None:
    reference = event.json()["data"]["merchantReference"]
    row = tx.execute("SELECT sku, quantity, state FROM returns WHERE reference = ?", [reference]).fetchone()
    if row is None:
        raise hookonce.Defer  # The event may have outrun our own record of the return.
    sku, quantity, state = row
    # While a secret is replaced there are two subscriptions, and they may give one arrival two ids.
    if state != "expected":
        return
    tx.execute(
        "UPDATE returns SET state = 'received', event_key = ? WHERE reference = ?",
        [event.idempotency_key, reference],
    )
    tx.execute(
        "INSERT INTO stock VALUES (?, ?) "
        "ON CONFLICT (sku) DO UPDATE SET quantity = quantity + excluded.quantity",
        [sku, quantity],
    )


def approve(reference: str) -> bool:
    """Commits the decision and the order to pay together. Says whether there was anything to approve."""
    with transaction() as tx:
        waiting = "reference = ? AND state = 'received'"
        tx.execute(
            f"INSERT INTO refunds SELECT event_key, reference, cents, 0 FROM returns WHERE {waiting}",
            [reference],
        )
        return tx.execute(f"UPDATE returns SET state = 'approved' WHERE {waiting}", [reference]).rowcount == 1


def relay() -> None:
    """Sends the outbox. After a crash or a lost answer a row goes again, and its key keeps that harmless."""
    while True:
        try:
            with transaction() as tx:
                due = tx.execute(
                    "SELECT idempotency_key, reference, cents FROM refunds WHERE NOT sent"
                ).fetchall()
            for row in due:
                send(*row)
        except sqlite3.Error as error:
            logging.warning("the outbox is out of reach: %s", error)
        time.sleep(1)


def send(key: str, reference: str, cents: int) -> None:
    try:
        call("REFUNDS", "/refunds", {"reference": reference, "cents": cents}, key)
    except Exception as error:
        logging.warning("refund %s was not sent: %s", key, type(error).__name__)
        return
    with transaction() as tx:
        tx.execute("UPDATE refunds SET sent = 1 WHERE idempotency_key = ?", [key])
