"""Empty databases to measure on. PostgreSQL's server is the one that `run.py` names."""

import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg


@contextmanager
def sqlite() -> Iterator[str]:
    # Beside the checkout's build output, because /tmp may be in memory, where a sync costs nothing.
    with tempfile.TemporaryDirectory(dir=Path(__file__).parent.parent / "target") as folder:
        yield str(Path(folder) / "bench.db")


@contextmanager
def postgresql() -> Iterator[str]:
    server, name = os.environ["HOOKONCE_BENCH_POSTGRES"], f"bench_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            yield urlsplit(server)._replace(path=name).geturl()
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
