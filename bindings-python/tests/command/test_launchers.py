"""The command behaves the same from either package."""

import os
import signal
import sys
from pathlib import Path

import pytest

import hookonce
from deliveries import accept

ROOT = Path(__file__).parents[3]
PROGRAMS = {
    "python": (sys.executable, "-m", "hookonce"),
    "node": ("node", str(ROOT / "bindings-node/dist/command.js")),
}


@pytest.fixture(params=PROGRAMS, autouse=True)
def launcher(request, run):
    run.program = PROGRAMS[request.param]


@pytest.fixture
def inbox_url(inbox_file):
    return str(inbox_file)


def test_exit_codes_and_arguments_pass_through(operate, filled, alkax):
    assert operate("--version").stdout == f"hookonce {hookonce.__version__}\n"
    operate("check", code=1)
    assert "Usage: hookonce" in operate.refusal("no-such-command")
    accept(filled, alkax, "evt_9", type="café")
    assert operate.json("list", "--type", "café")[0]["id"] == "evt_9"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])
def test_a_signal_ends_it_at_once_and_quietly(operate, spawn, number):
    def as_in_a_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    process = spawn(*operate.program, "dashboard", env=operate.env, preexec_fn=as_in_a_terminal)
    process.line()
    process.signal(number)
    assert process.finish(-number) == []
    assert "Traceback" not in process.errors


@pytest.mark.parametrize(("command", "code"), [("export", 0), ("check", 1), ("--help", 0)])
def test_a_reader_that_left_changes_nothing(operate, filled, command, code):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as stdout:
        assert operate(command, stdout=stdout, code=code).stderr == ""


def test_output_larger_than_a_pipe_arrives_whole(operate, inbox, alkax):
    accept(inbox, alkax, "large", text="x" * 3_000_000)
    assert len(operate.json("show", "large", "--payload")["body"]) == inbox.get(alkax, "large").size


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="this system has no /dev/full")
def test_a_full_disk_is_an_error(operate, filled):
    with open("/dev/full", "w") as stdout:
        assert "incomplete" in operate("export", stdout=stdout, code=2).stderr
