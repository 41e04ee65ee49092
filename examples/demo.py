"""`make demo`: plays Alkax against the Flask and the Express receiver, which share one inbox file."""

import hmac
import http.client
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TypeVar

import hookonce

EXAMPLES = Path(__file__).parent
FLASK = [sys.executable, str(EXAMPLES / "flask_receiver.py")]
EXPRESS = ["node", str(EXAMPLES / "express-receiver.mjs")]
SECRET = hookonce.generate_secret()
TOKEN = hookonce.generate_secret()

T = TypeVar("T")


def main() -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        ports = {
            "Flask": stack.enter_context(receiver("Flask", FLASK, folder)),
            "Express": stack.enter_context(receiver("Express", EXPRESS, folder)),
        }
        inbox = stack.enter_context(hookonce.Inbox(folder / "inbox.db"))
        print(f"Flask is on port {ports['Flask']} and Express on {ports['Express']}, over one inbox file.\n")
        print(f"{'Delivery':<34}{'To':<9}{'Status':<8}Verdict")

        def show(what: str, to: str, body: bytes, secret: str = SECRET, age: int = 0) -> None:
            # A sender sees only the status, so the verdict is read from the inbox's counts.
            before = verdicts(inbox)
            status, reply = post(ports[to], "/webhooks/alkax", body, alkax_headers(body, secret, age))
            (kind,) = wait_for(lambda: verdicts(inbox) - before)
            reason = f" ({reply})" if kind == "rejected" else ""
            print(f"{what:<34}{to:<9}{status:<8}{kind}{reason}", flush=True)

        show("evt_1, new", "Flask", event("evt_1", parcel=1))
        show("evt_1 again", "Express", event("evt_1", parcel=1))
        show("evt_2, forged", "Express", event("evt_2"), secret="a guess")
        show("evt_3, signed ten minutes ago", "Flask", event("evt_3"), age=600)
        show("evt_1 with another body", "Express", event("evt_1", parcel=2))
        show("evt_4, whose handler fails once", "Flask", event("evt_4", failOnce=True))

        wait_for(lambda: inbox.stats()["done"] == 2)
        print("\nWhat the handlers did:")
        for name in ports:
            for line in handled(name, folder):
                print(f"  {name}: {line}")
        print("\nWhat the inbox holds:")
        for record in [*reversed(inbox.list()), *inbox.list(state="quarantined")]:
            error = f", last error: {record.last_error.splitlines()[0]}" if record.last_error else ""
            print(f"  {record.id}: {record.state}, attempts: {record.attempts}{error}")


def event(event_id: str, **data: object) -> bytes:
    return json.dumps({"eventId": event_id, "type": "return.received", "data": data}).encode()


def alkax_headers(body: bytes, secret: str = SECRET, age: int = 0) -> dict[str, str]:
    """Signed by hand, as Alkax's contract says."""
    timestamp = str(int(time.time()) - age)
    signature = hmac.new(secret.encode(), f"{timestamp}.".encode() + body, "sha256").hexdigest()
    return {
        "Content-Type": "application/json",
        "X-Alkax-Event-Id": json.loads(body)["eventId"],
        "X-Alkax-Timestamp": timestamp,
        "X-Alkax-Signature": f"v1={signature}",
    }


def post(port: int, path: str, body: bytes, headers: dict[str, str]) -> tuple[int, str]:
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        connection.request("POST", path, body, headers)
        response = connection.getresponse()
        return response.status, response.read().decode()


def verdicts(inbox: hookonce.Inbox) -> Counter[str]:
    return sum((Counter(source["verdicts"]) for source in inbox.stats()["sources"].values()), Counter[str]())


def handled(name: str, folder: Path) -> list[str]:
    return [line for line in (folder / f"{name}.log").read_text().splitlines() if line.startswith("handled ")]


@contextmanager
def receiver(name: str, command: Sequence[str], folder: Path) -> Iterator[int]:
    """Runs an example on a free port, with its inbox and its output in `folder`."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port: int = probe.getsockname()[1]
    (folder / "secrets.json").write_text("{}")
    settings = os.environ | {
        "PORT": str(port),
        "HOOKONCE_DB": str(folder / "inbox.db"),
        "CALLBACK_SECRETS": str(folder / "secrets.json"),
        "ALKAX_SECRET": SECRET,
        "ALGEBRAIX_TOKEN": TOKEN,
        "SURVEY_TOKEN": TOKEN,
    }
    log = folder / f"{name}.log"

    def is_listening() -> bool:
        if process.poll() is not None:
            raise RuntimeError(f"{name} did not start:\n{log.read_text()}")
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    words = [word.replace("$PORT", str(port)) for word in command]
    with (
        log.open("ab") as output,
        subprocess.Popen(words, env=settings, stdout=output, stderr=output) as process,
    ):
        try:
            wait_for(is_listening)
            yield port
        finally:
            process.terminate()


def wait_for(find: Callable[[], T]) -> T:
    deadline = time.monotonic() + 60
    while not (found := find()):
        if time.monotonic() > deadline:
            raise TimeoutError("the receivers did not get there within a minute")
        time.sleep(0.02)
    return found


if __name__ == "__main__":
    main()
