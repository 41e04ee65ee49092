"""The cases that the Node package runs too."""

import json
from pathlib import Path

import hookonce

SHARED = json.loads((Path(__file__).parents[3] / "tests/ledger/cases.json").read_text(encoding="utf-8"))


class Broken(Exception):
    pass


def source_of(name="strict", environment=None):
    profile = hookonce.Profile.from_toml(SHARED["profiles"][name])
    return hookonce.Source(profile, unsigned=True, environment=environment)


def request(id=None, ids=None, note=None):
    """The body and headers of a delivery or a batch."""
    items = [{"id": each, "note": note} for each in ids or [id]]
    return json.dumps({"items": items} if ids else items[0]).encode(), {"x-webhook-id": id or ""}
