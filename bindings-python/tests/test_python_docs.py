"""Every snippet of docs/python.md runs."""

import re
import signal
import sys
from pathlib import Path

import pytest

from deliveries import SECRET, delivery
from servers import GUNICORN, UVICORN, Server

PAGE = (Path(__file__).parents[2] / "docs/python.md").read_text()
SNIPPETS = {
    section.partition("\n")[0]: code
    for section in re.split(r"^#{2,} ", PAGE, flags=re.M)
    for code in re.findall(r"```python\n(.*?)```", section, flags=re.S)
}
SERVED = {
    "Flask": f"{GUNICORN} snippet:app",
    "Django": f"{GUNICORN} django.core.wsgi:get_wsgi_application()",
    "FastAPI": f"{UVICORN} snippet:app",
}


def test_no_snippet_is_missed():
    assert len(SNIPPETS) == PAGE.count("```python")


@pytest.mark.parametrize("framework", SERVED)
def test_a_frameworks_snippet_receives_and_handles(spawn, tmp_path, framework):
    (tmp_path / "snippet.py").write_text(SNIPPETS[framework])
    (tmp_path / "settings.py").write_text("ROOT_URLCONF = 'snippet'\nSECRET_KEY = 'test'")
    env = {"ALKAX_SECRET": SECRET, "DJANGO_SETTINGS_MODULE": "settings"}
    server = Server(spawn, SERVED[framework], env=env, cwd=tmp_path)

    assert [server.send("/webhooks/alkax", *delivery()).status for _ in range(2)] == [200, 200]

    assert server.process.line() == "restock evt_1"
    server.process.signal(signal.SIGTERM)
    # Uvicorn raises the signal again after its shutdown.
    assert server.process.finish(-signal.SIGTERM if framework == "FastAPI" else 0) == []
    assert "Traceback" not in server.process.errors


@pytest.mark.parametrize("heading", [heading for heading in SNIPPETS if heading not in SERVED])
def test_a_snippet_prints_what_its_comments_say(spawn, tmp_path, heading):
    code = SNIPPETS[heading]
    assert spawn(sys.executable, "-c", code, cwd=tmp_path).finish() == re.findall(r"print\(.*  # (.*)", code)
