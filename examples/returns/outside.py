"""Calls to Alkax's API and to the refund provider."""

import json
import os
from typing import Any
from urllib.request import Request, urlopen


def call(service: str, path: str, payload: object = None, idempotency_key: str | None = None) -> Any:
    """`service` is ALKAX or REFUNDS. Raises `OSError` unless the answer is a success."""
    headers = {
        "Authorization": f"Bearer {os.environ[f'{service}_API_KEY']}",
        "Content-Type": "application/json",
    }
    if idempotency_key:
        headers["Idempotency-Key"] = idempotency_key
    body = None if payload is None else json.dumps(payload).encode()
    with urlopen(Request(os.environ[f"{service}_API_URL"] + path, body, headers), timeout=10) as response:
        return json.load(response)
