"""How long work reports its progress, and is stopped."""

import time
from collections.abc import Callable, Iterator

_BLOCK_SECONDS = 0.1

Progress = Callable[[float], None]
"""Told the share of the work that is done, from 0 to 1. It stops the work by raising."""


def no_progress(done: float) -> None:
    """The progress of work that nobody watches."""


def share_of(progress: Progress, first: float, last: float) -> Progress:
    """The progress of a stage that takes the work from `first` to `last`."""
    return lambda done: progress(first + (last - first) * done)


def stages_of(progress: Progress, count: int) -> Iterator[Progress]:
    """The progress of each of so many equal stages."""
    return (share_of(progress, done / count, (done + 1) / count) for done in range(count))


def run_steps(
    advance: Callable[[int, int], None], count: int, progress: Progress, first_block: int = 1
) -> None:
    """Call `advance(first, stop)` on successive blocks of the steps 0 to `count` - 1.

    Blocks are sized to last about a tenth of a second, so a compiled search seldom returns to
    Python and still stops promptly. The numbers must not depend on where the blocks end.
    """
    done, block = 0, first_block
    while done < count:
        began = time.perf_counter()
        stop = min(done + block, count)
        advance(done, stop)
        done = stop
        progress(done / count)
        growth = _BLOCK_SECONDS / max(time.perf_counter() - began, 1e-6)
        block = max(1, int(block * min(growth, 4.0)))
