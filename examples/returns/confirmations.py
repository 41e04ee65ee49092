"""Address confirmations. Each attempt has its own secret, and its callback is only a cue to ask Alkax."""

import os
import sqlite3
import uuid
from urllib.parse import quote

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from outside import call
from storage import ledger, transaction

import hookonce

PUBLIC_URL = os.environ.get("PUBLIC_URL", f"http://127.0.0.1:{os.environ.get('PORT', '8000')}")
cipher = AESGCM(bytes.fromhex(os.environ["ENCRYPTION_KEY"]))


def start(order_id: str) -> str:
    """Begins a new attempt, or repeats one whose creation got no answer. Gives its reference."""
    with transaction() as tx:
        unanswered = (
            "SELECT reference FROM confirmations WHERE order_id = ? AND is_current AND alkax_id IS NULL"
        )
        row = tx.execute(unanswered, [order_id]).fetchone()
        reference: str = row[0] if row else add_attempt(tx, order_id)
    create(reference)  # Only now that the secret is committed.
    return reference


def add_attempt(tx: sqlite3.Connection, order_id: str) -> str:
    reference, nonce = str(uuid.uuid4()), os.urandom(12)
    sealed = nonce + cipher.encrypt(nonce, hookonce.generate_secret().encode(), reference.encode())
    tx.execute("UPDATE confirmations SET is_current = 0 WHERE order_id = ?", [order_id])
    tx.execute(
        "INSERT INTO confirmations (reference, order_id, sealed_secret) VALUES (?, ?, ?)",
        [reference, order_id, sealed],
    )
    return reference


def create(reference: str) -> str:
    """Gives Alkax's id. With the same payload and key, Alkax answers with the first request."""
    payload = {
        "reference": reference,
        "callbackUrl": f"{PUBLIC_URL}/webhooks/alkax/confirmations/{reference}",
        "callbackSigningSecret": secret_of(reference),
    }
    alkax_id: str = call("ALKAX", "/confirmations", payload, reference)["id"]
    with transaction() as tx:
        tx.execute("UPDATE confirmations SET alkax_id = ? WHERE reference = ?", [alkax_id, reference])
    return alkax_id


def secret_of(reference: str) -> str | None:
    with transaction() as tx:
        row = tx.execute(
            "SELECT sealed_secret FROM confirmations WHERE reference = ?", [reference]
        ).fetchone()
    return cipher.decrypt(row[0][:12], row[0][12:], reference.encode()).decode() if row else None


def reconcile(event: hookonce.Job) -> None:
    """Callbacks come late and in any order, so the status is never taken from one."""
    reference = event.context["reference"]
    with transaction() as tx:
        current = "SELECT alkax_id FROM confirmations WHERE reference = ? AND is_current"
        row = tx.execute(current, [reference]).fetchone()
    if row is None:
        return  # A newer attempt has replaced it.
    # Outside the transaction, which must not wait for a network.
    status = call("ALKAX", f"/confirmations/{quote(row[0] or create(reference), safe='')}")["status"]
    update = "UPDATE confirmations SET status = ? WHERE reference = ? AND is_current"
    ledger.handle(event, lambda event, tx: tx.execute(update, [status, reference]))
