import pytest

from .project import Project, processes


@pytest.fixture
def project(tmp_path):
    """Gives a function that makes a reader's folder, with the files that a page names."""
    with processes.spawning(tmp_path) as spawn:
        yield lambda page, **env: Project(tmp_path / "project", spawn, page, env)
