"""Memory, an idle worker's processor time, and the wait for another process's worker. Linux only."""

import json
import random
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

import hookonce
from benches.apps.by_hand import SECRET, deliveries, signature
from benches.harness import databases
from benches.harness.callers import into
from benches.harness.measure import report_figure

APPS = Path(__file__).parents[1] / "apps"
PROGRAMS = {"Python": [sys.executable, "footprint_python.py"], "Node": ["node", "footprint-node.mjs"]}
LARGE = 25_000_000


class Program:
    """A process with an inbox and a worker. It answers each line, and says when a handler starts."""

    def __init__(self, command: list[str]) -> None:
        self.process = subprocess.Popen(
            command, cwd=APPS, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.read()

    def ask(self, *words: object) -> str:
        print(json.dumps(words), file=self.process.stdin, flush=True)
        return self.read()

    def read(self) -> str:
        assert self.process.stdout is not None
        return str(self.process.stdout.readline().strip())

    def megabytes(self, field: str) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(rf"{field}:\s+(\d+) kB", status)[0]) * 1024 / 1e6

    def processor_seconds(self) -> float:
        threads = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9

    def share_of_core(self, seconds: float) -> float:
        before = self.processor_seconds()
        time.sleep(seconds)
        return (self.processor_seconds() - before) / seconds


def measure(language: str, store: str, url: str, folder: Path) -> None:
    program, where = Program(PROGRAMS[language]), f"{language}, {store}"
    with program.process, hookonce.Inbox(url) as inbox:
        bare = program.megabytes("VmRSS")
        program.ask("open", url, SECRET)
        waits = []
        for delivery in deliveries(200):
            time.sleep(random.uniform(0, 0.03))
            assert into(inbox)(*delivery)
            committed = time.perf_counter()
            assert program.read() == "handled"
            waits.append((time.perf_counter() - committed) * 1000)
        report_figure(
            f"Commit to handler in another process, p99 ({where})",
            "ms",
            statistics.quantiles(waits, n=100)[98],
        )
        report_figure(
            f"The library, an open inbox and its worker ({where})", "MB", program.megabytes("VmRSS") - bare
        )

        # The median leaves out the collection of garbage that Node makes once, when it falls idle.
        idle = statistics.median(program.share_of_core(seconds=2) for _ in range(5))
        report_figure(f"An idle worker ({where})", "% of a core", idle * 100)

        body = json.dumps(
            {"eventId": "large", "type": "unhandled", "data": random.randbytes(LARGE // 2).hex()}
        ).encode()
        (folder / "body").write_bytes(body)
        now = str(int(time.time()))
        headers = {
            "x-alkax-event-id": "large",
            "x-alkax-timestamp": now,
            "x-alkax-signature": signature(now, body),
        }
        before = program.megabytes("VmRSS")
        assert program.ask("receive", str(folder / "body"), headers) == "accepted"
        peak = (program.megabytes("VmHWM") - before) * 1e6 / LARGE
        report_figure(f"Peak for a 25 MB delivery, with the caller's copy ({where})", "times its size", peak)


for language in PROGRAMS:
    for store, database in [("SQLite", databases.sqlite), ("PostgreSQL", databases.postgresql)]:
        with database() as url, databases.sqlite() as scratch:
            measure(language, store, url, Path(scratch).parent)
