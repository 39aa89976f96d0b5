"""The programs in the README and the guide of release 0.2.0 run as written.

What they print may change. One that today's page has too is left to `tests/docs`, unless a
program that only the release has comes after it, and may need its files and names.
"""

from contextlib import ExitStack

import pytest

from tests.docs.reader import BLOCK, Reader
from tests.reference import ROOT
from tests.release.kept import FIXTURES

FROZEN = sorted(FIXTURES.glob("0.2.0/guide/*.txt"))


def still_to_run(frozen, today):
    """The frozen page's blocks, up to the last that today's page lacks."""
    blocks = [block[0] for block in BLOCK.finditer(frozen)]
    todays = {block[0] for block in BLOCK.finditer(today)}
    lacking = [at for at, block in enumerate(blocks) if block not in todays]
    if not lacking:
        return []
    # A saved file is run by the block after it.
    return blocks[: lacking[-1] + 1 + blocks[lacking[-1]].startswith("```json")]


def test_only_programs_that_todays_page_runs_are_left_out():
    first, second, third = (f"```sh\n{word}\n```" for word in ("first", "second", "third"))
    frozen = "\n".join([first, second, third])
    assert still_to_run(frozen, "\n".join([first, "```text\nout\n```", second, third])) == []
    assert still_to_run(frozen, "\n".join([first, third])) == [first, second]
    assert still_to_run(frozen, "") == [first, second, third]


@pytest.mark.parametrize("frozen", FROZEN, ids=lambda page: page.stem)
def test_the_releases_programs_run(frozen, tmp_path, monkeypatch):
    page = ROOT / ("" if frozen.stem == "README" else "docs/guide") / f"{frozen.stem}.md"
    today = page.read_text("utf-8") if page.exists() else ""
    programs = frozen.read_text("utf-8")
    assert BLOCK.search(programs)
    with ExitStack() as servers:
        Reader(tmp_path, monkeypatch, servers).follow("\n".join(still_to_run(programs, today)))
