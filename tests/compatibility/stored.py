"""The deliveries in the fixtures, and what became of each. A released fixture fixes this list."""

import json
from dataclasses import dataclass, field

import hookonce

NOW = 1_767_225_600
SECRET = "the-fixtures-secret"


@dataclass(frozen=True)
class Stored:
    """`fate` is the event's type too, so that a handler can bring it about."""

    fate: str
    state: str
    attempts: int = 0
    id: str | None = None
    profile: str = "alkax"
    environment: str = "live"
    context: dict[str, str] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    last_error: str = ""

    @property
    def name(self):
        return self.fate if self.id is None else self.id

    @property
    def body(self):
        payload = {"eventId": self.name, "type": self.fate, "meta": {"event_name": self.fate}}
        return b"\0\xff\r\n" if self.profile == "github" else json.dumps(payload, ensure_ascii=False).encode()

    @property
    def options(self):
        proof = {"unsigned": True} if self.profile == "algebraix" else {"secret": SECRET}
        return {**proof, "environment": self.environment}

    @property
    def source(self):
        return hookonce.Source(self.profile, **self.options)

    def signed(self, now):
        """Its headers, as the sender would make them at `now`."""
        signed = self.source.sign(self.body, now=now).headers
        return {name.lower(): value for name, value in signed.items()} | self.headers


GITHUB = {"x-github-delivery": "binary", "x-github-event": "binary", "content-type": "text/plain"}

STORED = [
    Stored("ready", "pending", id="Prêt ✓", context={"order": "é 1"}),
    Stored("waiting", "pending", 1, last_error="RuntimeError"),
    Stored("deferred", "pending"),
    Stored("running", "running", 1),
    Stored("done", "done", 1),
    Stored("erased", "done", 1),
    Stored("dead", "dead", 1, last_error="discarded: no such order"),
    Stored("conflict", "quarantined", id="done", last_error="conflict"),
    Stored("nameless", "quarantined", id="", headers={"x-alkax-event-id": "1"}, last_error="missing_id"),
    Stored("paused", "pending", environment="held"),
    Stored("windowed", "pending", profile="lemon-squeezy"),
    Stored("binary", "pending", profile="github", headers=GITHUB),
    Stored(
        "third", "pending", profile="algebraix", headers={"x-webhook-id": "third", "x-webhook-attempt": "3"}
    ),
]
