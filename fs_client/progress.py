"""A progress bar of plain text, since a notebook shows that without any extension."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fs_engine.numerics.progress import progress_lines

Progress = bool | Callable[[float], None] | None
"""True for a bar, False for none, or a function that is told the share done.

None gives a bar in a terminal or a notebook, and elsewhere a plain line now and then.
"""

_WIDTH = 30


@contextmanager
def reporting(progress: Progress) -> Iterator[Callable[[float], None]]:
    if callable(progress):
        yield progress
        return
    if progress is None and not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        yield progress_lines()
        return
    shown = progress is not False

    def draw(share: float) -> None:
        if shown:
            bar = ("#" * int(share * _WIDTH)).ljust(_WIDTH, ".")
            print(f"\rSearching [{bar}] {int(share * 100):3}%", end="", file=sys.stderr, flush=True)

    try:
        yield draw
    finally:
        if shown:
            print(file=sys.stderr)
