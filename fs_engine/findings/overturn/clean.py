"""How many rows would overturn the same t in clean normal data.

Let the predictor and the response be standard normal with the correlation rho that gives this t.
The rows to remove are those of the largest product x y. In polar form x y = R^2 (rho + cos a) / 2
and (x^2 + y^2) / 2 = R^2 (1 + rho cos a) / 2, with R^2 exponential of mean 2 and the angle uniform.
So the share of rows beyond a threshold, and their sums, are averages over the angle alone.
"""

import numpy as np

_COSINES = np.cos(np.pi * (np.arange(48) + 0.5) / 48)
_THRESHOLDS = np.geomspace(25, 1e-3, 120)[:, None]


def clean_count(rows: int, free: int, t: float, critical: float) -> int | None:
    """To bring a t on `free` degrees of freedom down to `critical`. None if over half the rows."""
    rho = abs(t) / np.hypot(t, np.sqrt(free))
    cosines = _COSINES[rho + _COSINES > 0]
    radius = 2 * _THRESHOLDS / (rho + cosines)
    beyond = np.exp(-radius / 2) / len(_COSINES)
    share, squares = beyond.sum(axis=1), beyond * (radius + 2)
    left = (rho - squares @ (rho + cosines) / 2) / (1 - squares @ (1 + rho * cosines) / 2)
    margin = left - critical / np.sqrt(critical**2 + (free - rows * share).clip(1))
    crossed = np.flatnonzero((margin < 0) & (share <= 0.5))
    if not len(crossed):
        return None
    around = [crossed[0], max(crossed[0] - 1, 0)]
    return max(int(np.ceil(rows * np.interp(0, margin[around], share[around]))), 1)
