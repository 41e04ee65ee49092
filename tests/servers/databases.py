"""Databases on a running PostgreSQL."""

import secrets
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit


def psql(url: str, sql: str) -> str:
    """Runs the statements, and gives their rows as lines."""
    command = ["psql", url, "-XqAt", "-v", "ON_ERROR_STOP=1"]
    return subprocess.run(command, input=sql, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


@contextmanager
def scratch_database(server_url: str) -> Iterator[str]:
    """The URL of an empty database, which is dropped afterwards."""
    name = f"test_{secrets.token_hex(8)}"
    psql(server_url, f"CREATE DATABASE {name}")
    try:
        yield urlsplit(server_url)._replace(path=f"/{name}").geturl()
    finally:
        psql(server_url, f"DROP DATABASE {name} (FORCE)")
