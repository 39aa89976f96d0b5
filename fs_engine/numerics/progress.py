"""How long work reports its progress, and is stopped."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

_BLOCK_SECONDS = 0.1  # The longest that a cancellation should wait.
_SECONDS_BETWEEN_LINES = 10  # Shows that work is alive, without flooding a log.

Progress = Callable[[float], None]
"""Told the share of the work that is done, from 0 to 1. It stops the work by raising."""


def no_progress(done: float) -> None:
    """The progress of work that nobody watches."""


def progress_lines(clock: Callable[[], float] = time.monotonic) -> Progress:
    """For a log or a pipe: a plain line on standard error now and then, and none for quick work."""
    began = said = clock()

    def say(done: float) -> None:
        nonlocal said
        if (now := clock()) - said >= _SECONDS_BETWEEN_LINES:
            said, elapsed = now, timedelta(seconds=round(now - began))
            try:
                print(f"Searching: {int(done * 100)}% after {elapsed}", file=sys.stderr, flush=True)
            except OSError:
                # The pipe's reader has gone. Python would exit with 120 if it could not flush
                # standard error, so that is pointed at the null device.
                with suppress(OSError), Path(os.devnull).open("wb") as nowhere:
                    os.dup2(nowhere.fileno(), sys.stderr.fileno())

    return say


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
