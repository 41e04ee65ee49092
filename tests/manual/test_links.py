"""Every relative link in a Markdown file leads to a file, and every anchor to a heading."""

import re
from collections import Counter
from urllib.parse import unquote, urlsplit

import pytest

from .pages import ROOT, prose

PAGES = sorted(
    path.relative_to(ROOT).as_posix()
    for pattern in ["*.md", "docs/**/*.md", "examples/**/*.md", "tests/**/*.md"]
    for path in ROOT.glob(pattern)
    if "node_modules" not in path.parts
)


def anchors(page):
    """As GitHub makes them."""
    seen = Counter()
    for heading in re.findall(r"^#+ (.*)", prose(page), re.M):
        slug = re.sub(r"[^\w -]", "", re.sub(r"\]\(.*?\)", "", heading.lower())).replace(" ", "-")
        yield f"{slug}-{seen[slug]}" if seen[slug] else slug
        seen[slug] += 1


def broken_links(page):
    for link in re.findall(r"\]\(([^)\s]+)", re.sub(r"`[^`\n]*`", "", prose(page))):
        url = urlsplit(link)
        if url.scheme:
            continue
        target = (ROOT / page).parent / unquote(url.path) if url.path else ROOT / page
        if not target.exists() or (url.fragment and url.fragment not in anchors(target)):
            yield link


def test_every_link_resolves():
    assert [f"{page}: {link}" for page in PAGES for link in broken_links(page)] == []


@pytest.mark.parametrize("link", ["absent.md", "#absent", "page.md#a-comment"])
def test_a_broken_link_is_found(tmp_path, link):
    page = tmp_path / "page.md"
    page.write_text(f"# A `title`\n[good](#a-title) [bad]({link})\n```sh\n# A comment\n```\n")
    assert list(broken_links(page)) == [link]
