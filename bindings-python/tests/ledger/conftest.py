import contextlib
import functools

import pytest

from .databases import new_database
from .rigs import RIGS


def pytest_generate_tests(metafunc):
    """Gives a test that takes `rig` every driver on every database, less those that `only` leaves out."""
    if "rig" not in metafunc.fixturenames:
        return
    wanted = getattr(metafunc.function, "wanted", lambda driver, kind: True)
    pairs = [(driver, kind) for driver, (_, kinds) in RIGS.items() for kind in kinds if wanted(driver, kind)]
    metafunc.parametrize("rig", pairs, ids="-".join, indirect=True)


@pytest.fixture(scope="session")
def database_of(tmp_path_factory):
    """Gives a kind's database, with an empty ledger and an empty table of effects."""
    with contextlib.ExitStack() as stack:
        made = functools.cache(
            lambda kind: stack.enter_context(new_database(kind, tmp_path_factory.mktemp(kind)))
        )

        def database_of(kind):
            made(kind).reset()
            return made(kind)

        yield database_of


@pytest.fixture
def rig(request, database_of):
    driver, kind = request.param
    with contextlib.ExitStack() as stack:
        yield RIGS[driver][0](database_of(kind), stack)
