import difflib

import pytest

from .surface import FOLDER, PARTS


@pytest.mark.parametrize("part", PARTS)
def test_the_public_surface_is_as_in_its_snapshot(part):
    kept, now = (FOLDER / f"{part}.txt").read_text(encoding="utf-8"), PARTS[part]()
    if changes := list(difflib.unified_diff(kept.splitlines(), now.splitlines(), "kept", "now", lineterm="")):
        advice = "What is released stays for good. If this change is meant, run `make surface`."
        pytest.fail("\n".join([*changes, advice]), pytrace=False)
