"""Child processes that the system ends if they use too much memory or processor time."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).parent
JUDGES = [[sys.executable, HERE / "verdicts.py"], ["node", HERE / "verdicts.mjs"]]
# Several times what an unoptimised build needs, and a small part of what quadratic work would.
CAPS = "ulimit -d 786432 && ulimit -t 30"


def capped(command, given=""):
    """Gives the JSON value on each line of its output."""
    child = subprocess.run(
        ["sh", "-c", f'{CAPS} && exec "$@"', "sh", *command],
        input=given,
        capture_output=True,
        encoding="utf-8",
        cwd=HERE.parents[1],
    )
    assert child.returncode == 0, child.stderr
    return [json.loads(line) for line in child.stdout.split("\n") if line]


def verdicts(cases):
    """Python's, and Node's."""
    given = "".join(f"{json.dumps(case)}\n" for case in cases)
    with ThreadPoolExecutor() as pool:
        return list(pool.map(capped, JUDGES, [given, given]))
