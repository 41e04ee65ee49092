"""Stands in for Alkax's API and a refund provider, in memory. Its paths and statuses are made up."""

import json
import os
import uuid
from typing import Any
from urllib.request import Request, urlopen

from flask import Flask, abort, request

import hookonce


def create_app(api_key: str) -> Flask:
    app = Flask(__name__)
    confirmations: dict[str, dict[str, Any]] = {}
    refunds: dict[str, object] = {}

    @app.before_request
    def authenticate() -> None:
        if request.headers.get("Authorization") != f"Bearer {api_key}":
            abort(401)

    @app.post("/confirmations")
    def create() -> dict[str, str]:
        id = str(uuid.uuid5(uuid.NAMESPACE_OID, request.headers["Idempotency-Key"]))
        if (
            confirmations.setdefault(id, {"request": request.json, "status": "pending"})["request"]
            != request.json
        ):
            abort(409)
        return {"id": id}

    @app.get("/confirmations")
    def list_confirmations() -> dict[str, str]:
        return {entry["request"]["reference"]: id for id, entry in confirmations.items()}

    @app.get("/confirmations/<id>")
    def read(id: str) -> dict[str, str]:
        return {"id": id, "status": confirmations[id]["status"]}

    @app.post("/confirmations/<id>/answer")
    def answer(id: str) -> dict[str, int]:
        """The customer's part: sets `status`, and sends a callback that claims `claims`, or the same."""
        given, created = request.get_json(), confirmations[id]["request"]
        confirmations[id]["status"] = given["status"]
        state = {"id": id, "reference": created["reference"], "status": given.get("claims", given["status"])}
        envelope = {
            "eventId": str(uuid.uuid4()),
            "type": "confirmation.updated",
            "schemaVersion": 2,
            "request": state,
        }
        body, secret = json.dumps(envelope).encode(), created["callbackSigningSecret"]
        delivery = hookonce.Source("alkax-callback").sign(body, secret=secret)
        with urlopen(
            Request(created["callbackUrl"], delivery.body, delivery.headers), timeout=10
        ) as response:
            return {"callback": response.status}

    @app.post("/refunds")
    def refund() -> dict[str, str]:
        refunds.setdefault(request.headers["Idempotency-Key"], request.json)
        return {}

    @app.get("/refunds")
    def list_refunds() -> dict[str, object]:
        return refunds

    return app


if __name__ == "__main__":
    create_app(os.environ["ALKAX_API_KEY"]).run(host="127.0.0.1", port=int(os.environ.get("PORT", "8001")))
