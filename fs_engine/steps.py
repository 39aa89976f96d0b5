"""The loop that drives every search, and the choice of steps to store."""

import time
from collections.abc import Callable

import numpy as np

from fs_engine.arrays import Flags, Ints
from fs_engine.parts import Progress

MAX_STORED_STEPS = 10_000
_LAST_STEPS = 1_000
_STEPS_BESIDE_SIGNAL = 250
_GRID_STEPS = 1_000
_BLOCK_SECONDS = 0.1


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


def _spread(count: int, wanted: int) -> Ints:
    return np.unique(np.linspace(0, count - 1, min(wanted, count)).round().astype(np.int64))


def stored_steps(m: Ints, signal: int | None = None) -> Ints:
    """Indices of the steps that a result holds: all, or a grid with the end and the signal."""
    if len(m) <= MAX_STORED_STEPS:
        return np.arange(len(m))
    stored = np.zeros(len(m), np.bool_)
    stored[_spread(len(m), _GRID_STEPS)] = True
    stored[-_LAST_STEPS:] = True
    if signal is not None:
        stored |= np.abs(m - signal) <= _STEPS_BESIDE_SIGNAL
    return np.flatnonzero(stored)


def trajectory_steps(m: Ints) -> Ints:
    """Indices of the steps at which residual trajectories are stored."""
    if len(m) <= 200:
        return np.arange(len(m))
    return np.union1d(_spread(len(m), 50), np.arange(len(m) - 10, len(m)))


def serial_steps(m: Ints) -> Flags:
    """Which steps get a HAC t. Each costs a pass over all rows, so large data gets fewer."""
    chosen = np.zeros(len(m), np.bool_)
    chosen[_spread(len(m), max(25, 1_000_000 // int(m[-1])))] = True
    return chosen
