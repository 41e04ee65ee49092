"""The examples of docs/rehearsing.md hold."""

import re
import subprocess
from pathlib import Path

from rehearsal import run

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/rehearsing.md").read_text()


def snippet(opening):
    return re.search(f"```{opening}(.*?)```", PAGE, flags=re.S)[1]


def test_the_python_test_passes():
    names = {}
    exec(snippet("python"), names)
    names["test_a_return_is_restocked_once_despite_a_failure"]()


def test_the_node_test_passes():
    command = ["node", "--input-type=module", "--test-reporter=tap"]
    done = subprocess.run(command, input=snippet("js"), cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, "# pass 1" in done.stdout) == (0, True), done.stdout + done.stderr


def test_the_simulation_prints_what_is_shown():
    options, printed = snippet(r"console\n\$ hookonce simulate").split("\n", 1)
    assert run("simulate", *options.split()).stdout == printed
