"""Both packages open the inbox and the ledger that each earlier format left."""

import hashlib
import itertools
import json
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

from tests import stores

from .make_fixtures import FORMAT
from .stored import NOW, STORED

HERE = Path(__file__).parent
USERS = {"python": [sys.executable, "-m", "tests.compatibility.use"], "node": ["node", HERE / "use.mjs"]}
WINDOWED = next(stored for stored in STORED if stored.fate == "windowed")
# Each copy again, the windowed one also after its 600 s, and then something new.
DELIVERIES = [
    *((stored, NOW + 100) for stored in STORED),
    (WINDOWED, NOW + 700),
    (replace(STORED[0], fate="new", id=None), NOW + 700),
]


@pytest.fixture(
    scope="module",
    params=list(itertools.product(range(1, FORMAT + 1), stores.STORES, USERS)),
    ids="format {0[0]}, {0[1]}, {0[2]}".format,
)
def seen(request, tmp_path_factory):
    number, kind, language = request.param
    folder = tmp_path_factory.mktemp("fixture")
    with stores.new_store(kind, folder) as inbox, stores.new_store(kind, folder) as ledger:
        urls = {"inbox": inbox, "ledger": ledger}
        for name, url in urls.items():
            stores.run(url, (HERE / f"format-{number}/{name}.{kind}.sql").read_text(encoding="utf-8"))
        deliveries = [
            {
                "profile": it.profile,
                "options": it.options,
                "body": it.body.hex(),
                "headers": it.signed(now),
                "now": now,
            }
            for it, now in DELIVERIES
        ]
        given = json.dumps({**urls, "deliveries": deliveries, "later": time.time() + 3600})
        return json.loads(subprocess.check_output(USERS[language], input=given.encode(), cwd=HERE.parents[1]))


def sha256(data):
    return hashlib.sha256(data).hexdigest()


@pytest.mark.parametrize("stored", STORED, ids=lambda stored: stored.fate)
def test_an_event_reads_as_it_was_stored(seen, stored):
    (record,) = (record for record in seen["records"] if record["digest"] == sha256(stored.body))
    event_id = stored.name
    if stored is WINDOWED:
        event_id = record["id"]
        assert event_id.startswith(f"{sha256(stored.body)}~")
    key = sha256(f"{stored.environment}\0{stored.profile}\0{event_id}\0".encode())
    kept = {"x-github-event": "binary", "content-type": "text/plain"} if stored.fate == "binary" else {}
    event = [stored.body.hex(), kept, 3 if stored.fate == "third" else None, key]
    assert record | {"error": (record["error"] or "").split("\n")[0]} == {
        "source": stored.profile,
        "environment": stored.environment,
        "id": event_id,
        "type": None if stored.fate in ("nameless", "third") else stored.fate,
        "state": stored.state,
        "attempts": stored.attempts,
        "digest": sha256(stored.body),
        "size": len(stored.body),
        "context": stored.context,
        "error": stored.last_error,
        "received": NOW,
        "event": None if stored.fate == "erased" else event,
    }


def test_the_counts_are_kept(seen):
    assert len(seen["records"]) == len(STORED)
    assert seen["alkax"] == [4, 1, 2, 1, 2, {"bad_signature": 1, "missing_id": 1}]


@pytest.mark.parametrize("store", ["inbox", "ledger"])
def test_what_was_stored_is_not_accepted_again(seen, store):
    again = [{"conflict": "conflict", "nameless": "rejected"}.get(it.fate, "duplicate") for it in STORED]
    assert seen[store] == [*again, "accepted", "accepted"]


def test_unfinished_events_are_worked_with_their_attempts_counted(seen):
    at_once, after_resume, after_retry = (sorted(map(tuple, runs)) for runs in seen["worked"])
    first = ["binary", "deferred", "new", "ready", "third", "windowed", "windowed"]
    assert at_once == sorted([*((fate, 1) for fate in first), ("running", 2), ("waiting", 2)])
    assert after_resume == [("paused", 1)]
    assert [fate for fate, _ in after_retry] == ["dead"]
