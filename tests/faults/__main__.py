"""Runs hookonce under faults, checks its promises from outside, and prints a table."""

import argparse
import asyncio
import random
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

from tests.servers import Missing

from .checks import CHECKS
from .databases import DATABASES
from .run import run


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.faults", description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(1_000_000), help="default: a new one")
    parser.add_argument("--size", type=float, default=1, help="the share of a full run (default: 1)")
    parser.add_argument("--database", choices=DATABASES, help="default: both")
    arguments = parser.parse_args()
    if not 0 < arguments.size <= 100:
        parser.error("--size must be above 0, and at most 100")
    if sys.platform != "linux":
        parser.error("the faults need Linux")

    names = [arguments.database] if arguments.database else list(DATABASES)
    folder, began = Path(tempfile.mkdtemp(prefix="hookonce-faults-")), time.monotonic()
    print(f"Seed {arguments.seed}. Logs are in {folder}, and are kept if the run fails.", flush=True)
    try:
        reports = asyncio.run(_stoppable(run(names, folder, arguments.seed, arguments.size)))
    except Missing as missing:
        sys.exit(f"{missing}, or pass --database sqlite")
    except (KeyboardInterrupt, asyncio.CancelledError):
        sys.exit("Stopped.")
    print(_table(reports))
    cases = [
        f"{name}: {check}: {case}"
        for name, report in reports.items()
        for check, cases in report.broken.items()
        for case in cases[:10]
    ]
    if cases:
        sys.exit("\n".join(cases))
    shutil.rmtree(folder)
    print(f"Every check held. The run took {time.monotonic() - began:.0f} s.")


async def _stoppable(work):
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, asyncio.current_task().cancel)
    return await work


def _table(reports):
    sections = (
        lambda r: {"faults": r.faults.total()} | {f"  {kind}": n for kind, n in sorted(r.faults.items())},
        lambda r: (
            {"deliveries answered": r.statuses.total()}
            | {f"  with {status}": n for status, n in sorted(r.statuses.items())}
        ),
        lambda r: r.figures,
        lambda r: {c: f"{len(r.broken[c]):,} FAILED" if c in r.broken else "held" for c in CHECKS},
    )
    lines = [_line("", reports)]
    for section in sections:
        columns = [section(report) for report in reports.values()]
        labels = dict.fromkeys(label for column in columns for label in column)
        lines += [*(_line(label, [column.get(label, "-") for column in columns]) for label in labels), ""]
    return "\n".join(lines)


def _line(label, cells):
    return f"{label:46}" + "".join(
        f"{cell:>14}" if isinstance(cell, str) else f"{cell:14,}" for cell in cells
    )


if __name__ == "__main__":
    main()
