"""The project's Markdown pages, and the blocks of code in them."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
MANUAL = ["README.md", *sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob("docs/**/*.md"))]
FENCED = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.M | re.S)


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    code: str

    @property
    def file(self):
        """The file's name that a comment on its first line gives, if any."""
        named = re.match(r"(?:#|//) (\S+\.\w+)\n", self.code)
        return named and named[1]

    def __str__(self):
        return f"{self.page}:{self.line}"


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page):
    text = read(page)
    return [
        Block(page, text.count("\n", 0, found.start()) + 1, found[2], found[3])
        for found in FENCED.finditer(text)
    ]


def snippet(page, language, start=""):
    """The page's first block of code in that language that begins with `start`."""
    return next(it.code for it in blocks(page) if it.language == language and it.code.startswith(start))


def prose(page):
    return FENCED.sub("", read(page))


def table(page, heading):
    """The rows of the first table under that heading, as lists of cells."""
    rows = re.search(rf"^#+ {heading}\n.*?^\|---[^\n]*\n((?:\|[^\n]*\n)+)", read(page), re.M | re.S)[1]
    return [[cell.strip() for cell in row[1:-1].split("|")] for row in rows.splitlines()]
