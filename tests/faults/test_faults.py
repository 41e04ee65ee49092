"""A quick run of the harness, and receivers that it must catch."""

import asyncio

import pytest

from . import checks
from .databases import DATABASES
from .faults import LABELS, LANES, fill_sqlite_disk, kill_receiver
from .run import QUICK, run
from .storm import storm

pytestmark = pytest.mark.timeout(600)
SEED = 1


@pytest.fixture(scope="module")
def reports(absent, tmp_path_factory):
    names = [name for name in DATABASES if name not in absent]
    return asyncio.run(run(names, tmp_path_factory.mktemp("faults"), SEED, QUICK))


def test_the_promises_hold_under_every_kind_of_fault(name, reports):
    report = reports[name]
    assert report.broken == {}
    assert set(report.faults) == {LABELS[fault] for lane in LANES[name] for fault in lane}
    assert report.statuses[200] and report.statuses[503]
    assert report.figures["  made by Python"] and report.figures["  made by Node"]
    assert report.figures["  not repeated when a handler ran again"]


@pytest.mark.parametrize(
    ("flaw", "fault", "check"),
    [
        ("answers_before_it_commits", fill_sqlite_disk, checks.STORED),
        ("checks_before_it_inserts", kill_receiver, checks.ONCE),
        ("blames_the_sender", fill_sqlite_disk, checks.RECOVERABLE),
    ],
)
def test_a_faulty_receiver_is_caught(flaw, fault, check, tmp_path):
    report = asyncio.run(storm("sqlite", tmp_path / flaw, SEED, QUICK / 3, flaw, [{fault: 2}]))
    assert list(report.broken) == [check]
