"""A progress bar of plain text, since a notebook shows that without any extension."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = bool | Callable[[float], None] | None
"""True for a bar, False for none, or a function that is told the share done.

None gives a bar in a terminal or a notebook.
"""

_WIDTH = 30


@contextmanager
def reporting(progress: Progress) -> Iterator[Callable[[float], None]]:
    if callable(progress):
        yield progress
        return
    shown = sys.stderr.isatty() or "ipykernel" in sys.modules if progress is None else progress

    def draw(share: float) -> None:
        if shown:
            bar = ("#" * int(share * _WIDTH)).ljust(_WIDTH, ".")
            print(f"\rSearching [{bar}] {int(share * 100):3}%", end="", file=sys.stderr, flush=True)

    try:
        yield draw
    finally:
        if shown:
            print(file=sys.stderr)
