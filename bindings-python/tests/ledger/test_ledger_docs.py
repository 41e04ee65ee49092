"""Every snippet of docs/ledger.md runs, in both languages, and prints what its comments say."""

import re
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
SNIPPETS = re.findall(
    r"```(\w+)\n(.*?)```", (ROOT / "docs/ledger.md").read_text(encoding="utf-8"), flags=re.S
)
RUNNERS = {"python": [sys.executable, "-c"], "js": ["node", "--input-type=module", "--eval"]}


@pytest.mark.parametrize(("language", "code"), SNIPPETS, ids=[language for language, _ in SNIPPETS])
def test_a_snippet_prints_what_its_comments_say(spawn, database_of, language, code):
    database = database_of("postgresql")
    database.run("DROP TABLE hookonce_receipts")
    printed = spawn(*RUNNERS[language], code, env={"DATABASE_URL": database.url}, cwd=ROOT).finish()
    assert printed == re.findall(r"(?:print|console\.log)\(.* (?:#|//) (.*)", code)
    assert set(database.run("SELECT id FROM effects")) == {"evt_1"}
