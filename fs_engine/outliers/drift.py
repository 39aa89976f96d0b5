"""Persistent errors drift far from the fit in runs, with no one row to blame."""

from collections.abc import Callable

import numpy as np

from fs_engine.numerics.arrays import Flags, Floats

_LEAST_AUTOCORRELATION = 0.5  # At lag 1. Below it an excursion dies out within a few rows.
_LEAST_PAIRS = 20  # Of neighbouring rows: with fewer, noise alone can reach that correlation.

Surprising = Callable[[Floats, Flags, Flags], Flags]
"""Which candidates' values are a surprise, given the rows that fit and truncate the tails."""


def drifted(z: Floats, used: Flags, flagged: Flags, surprising: Surprising) -> Flags:
    """The rows that no surprising shock parts from the last row kept, or from the next.

    An AR(1) series is one in reverse too, so the same filter gives the shocks either way.
    """
    pairs, is_drift = used[1:] & used[:-1], np.zeros(len(z), np.bool_)
    now, before, places = z[1:][pairs], z[:-1][pairs], np.arange(len(z))
    size = np.sqrt((now @ now) * (before @ before))
    if len(now) < _LEAST_PAIRS or now @ before <= _LEAST_AUTOCORRELATION * size:
        return is_drift
    for way in (slice(None), slice(None, None, -1)):
        shocks = np.append(z[way][0], z[way][1:] - now @ before / size * z[way][:-1])[way]
        after_kept = np.append(False, used[way][:-1])[way]
        jumps = surprising(shocks, used & after_kept, flagged & after_kept)
        last_jump, last_kept = (
            np.maximum.accumulate(np.where(marked[way], places, -1)) for marked in (jumps, ~flagged)
        )
        is_drift |= (last_jump < last_kept)[way]
    return is_drift
