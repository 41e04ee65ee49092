"""Real database servers for tests: in a temporary folder, on free loopback ports, as root too.

`python3 -m tests.servers COMMAND...` runs a command with the shared ones. A test that restarts
PostgreSQL, or needs other settings, makes its own:

    with Postgres(synchronous_commit="off") as server:
        use(server.url)
        server.crash()
        server.start()
"""

from .databases import psql, scratch_database
from .kinds import MariaDB, PgBouncer, Postgres
from .server import Missing

__all__ = ["MariaDB", "Missing", "PgBouncer", "Postgres", "psql", "scratch_database"]
