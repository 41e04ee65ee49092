"""A returns service for Alkax, on Flask. README.md says how to run it."""

import hmac
import os
import threading

import confirmations
import refunds
from flask import Blueprint, Flask, Request, abort, request
from storage import inbox, ledger, transaction

import hookonce
from hookonce.flask import receiver

environment = os.environ["ALKAX_ENVIRONMENT"]  # Sandbox and live never share receipts.
secrets = [os.environ["ALKAX_SECRET"], os.environ.get("ALKAX_OLD_SECRET")]
subscription = hookonce.Source("alkax", secrets=secrets, environment=environment, types=["return.received"])
callback = hookonce.Source("alkax-callback", environment=environment)
staff_token = f"Bearer {os.environ['STAFF_TOKEN']}".encode()


def reference_in(request: Request) -> str:
    return str((request.view_args or {})["reference"])


app = Flask(__name__)
app.add_url_rule("/webhooks/alkax", "returns", receiver(ledger, subscription, action=refunds.restock))
app.add_url_rule(
    "/webhooks/alkax/confirmations/<reference>",
    "confirmations",
    receiver(
        inbox,
        callback,
        secret=lambda request: confirmations.secret_of(reference_in(request)),
        context=lambda request: {"reference": reference_in(request)},
    ),
)
inbox.on(callback)(confirmations.reconcile)

staff = Blueprint("staff", __name__)


@staff.before_request
def authenticate() -> None:
    if not hmac.compare_digest(request.headers.get("Authorization", "").encode(), staff_token):
        abort(401)


@staff.put("/returns/<reference>")
def expect_return(reference: str) -> tuple[str, int]:
    with transaction() as tx:
        tx.execute(
            "INSERT INTO returns (reference, sku, quantity, cents) VALUES (?, ?, ?, ?) "
            "ON CONFLICT DO NOTHING",
            [reference, *(request.get_json()[name] for name in ("sku", "quantity", "cents"))],
        )
    return "", 204


@staff.post("/returns/<reference>/refund")
def approve_refund(reference: str) -> tuple[str, int]:
    return "", 202 if refunds.approve(reference) else 409


@staff.post("/orders/<order_id>/confirmation")
def confirm_address(order_id: str) -> tuple[dict[str, str], int]:
    try:
        return {"reference": confirmations.start(order_id)}, 201
    except OSError:
        return {"error": "Alkax did not answer; ask again"}, 502


app.register_blueprint(staff)

if __name__ == "__main__":
    inbox.start(concurrency=1)  # So that an older read of a status never overwrites a newer one.
    threading.Thread(target=refunds.relay, daemon=True).start()
    app.run(host="127.0.0.1", port=int(os.environ.get("PORT", "8000")))
