"""The choice of steps to store."""

import numpy as np

from fs_engine.numerics.arrays import Ints

MAX_STORED_STEPS = 10_000  # Bounds a result's size. A longer search keeps the steps below.
_LAST_STEPS = 1_000  # All of these, since outliers enter last.
_STEPS_BESIDE_SIGNAL = 250  # On each side, so that a chart can zoom in on the signal.
_GRID_STEPS = 1_000  # Evenly spaced: about one for each pixel of a chart.
_ROBUST_STEPS = 12  # Few, since a sandwich covariance costs a pass over all rows.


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


def robust_steps(m: Ints) -> Ints:
    """Indices of the stored steps that also get a robust test."""
    stored, n = stored_steps(m), int(m[-1])
    return stored[np.unique(np.searchsorted(m[stored], grid(n // 4, n, _ROBUST_STEPS)))]


def grid(first: int, n: int, steps: int) -> Ints:
    """About so many subset sizes from `first` to n, denser towards the end, with n/2 and 3n/4."""
    left_out = (n - first) * np.linspace(1.0, 0.0, steps - 2) ** 2
    sizes = np.union1d(n - np.ceil(left_out).astype(np.int64), [n // 2, 3 * n // 4, n - 1])
    return sizes[sizes >= first]
