"""Empty databases of either kind, and their content as SQL."""

import contextlib
import os
import re
import sqlite3
import subprocess
import uuid

import psycopg
import pytest

from tests.servers import scratch_database

STORES = ["sqlite", "postgresql"]


@contextlib.contextmanager
def new_store(kind, folder):
    """Gives its address."""
    if kind == "sqlite":
        yield str(folder / f"store_{uuid.uuid4().hex}.db")
        return
    if not (server := os.environ.get("HOOKONCE_TEST_POSTGRES")):
        pytest.skip("HOOKONCE_TEST_POSTGRES is not set; `make test` starts the server")
    with scratch_database(server) as url:
        yield url


def connect(url):
    return psycopg.connect(url) if "://" in url else sqlite3.connect(url)


def dump(url):
    if "://" in url:
        sql = subprocess.check_output(["pg_dump", "--inserts", "--no-owner", url], text=True)
        # Less its comments, its commands for psql, and the settings that only some releases know.
        return re.sub(r"^(--.*|\\.*|SET (?!check_function_bodies).*|)\n", "", sql, flags=re.MULTILINE)
    with contextlib.closing(connect(url)) as db:
        (application_id,) = db.execute("PRAGMA application_id").fetchone()
        return "\n".join([f"PRAGMA application_id = {application_id};", *db.iterdump(), ""])


def run(url, sql):
    with contextlib.closing(connect(url)) as db:
        (db.execute if "://" in url else db.executescript)(sql)
        db.commit()
