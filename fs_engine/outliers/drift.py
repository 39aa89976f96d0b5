"""Persistent errors drift far from the fit in runs, with no one row to blame."""

from collections.abc import Callable

import numpy as np

from fs_engine.numerics.arrays import Flags, Floats

_PERSISTENT = 0.5
_LEAST_PAIRS = 20

Surprising = Callable[[Floats, Flags, Flags], Flags]
"""Which candidates' values are a surprise, given the rows to fit a law to and those that cut it."""


def drifted(z: Floats, used: Flags, flagged: Flags, surprising: Surprising) -> Flags:
    """The rows that no surprising shock parts from the last row kept, or from the next.

    An AR(1) series is one in reverse too, so the same filter gives the shocks either way.
    """
    pairs, found = used[1:] & used[:-1], np.zeros(len(z), np.bool_)
    now, before, places = z[1:][pairs], z[:-1][pairs], np.arange(len(z))
    size = np.sqrt((now @ now) * (before @ before))
    if len(now) < _LEAST_PAIRS or now @ before <= _PERSISTENT * size:
        return found
    for way in (slice(None), slice(None, None, -1)):
        shocks = np.append(z[way][0], z[way][1:] - now @ before / size * z[way][:-1])[way]
        after_kept = np.append(False, used[way][:-1])[way]
        jumps = surprising(shocks, used & after_kept, flagged & after_kept)
        last_jump, last_kept = (
            np.maximum.accumulate(np.where(own[way], places, -1)) for own in (jumps, ~flagged)
        )
        found |= (last_jump < last_kept)[way]
    return found
