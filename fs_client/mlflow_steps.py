"""Which steps of a long curve become MLflow's metrics: its stores write each point as a row."""

from collections.abc import Iterable, Sequence

import numpy as np

from fs_engine.charts.numbers import floats, thinned
from fs_engine.result.base import Series

_LOGGED_WHOLE = 500
_STRETCHES = 50
_LAST_STEPS = 100


def key_points(
    steps: Sequence[int], values: Series, bounds: Iterable[Series], marked: Iterable[int]
) -> list[int]:
    """Positions of the ends, the extremes of each stretch, the marked steps, and both sides of
    each crossing of a bound or its negative.
    """
    count = len(values)
    if count <= _LOGGED_WHOLE:
        return list(range(count))
    m, y = floats(steps), floats(values)
    kept = np.isin(m, list(marked))
    kept[thinned(m, y, _STRETCHES)] = kept[-_LAST_STEPS:] = True
    for bound in map(floats, bounds):
        crossed = np.diff(y > bound) | np.diff(y < -bound)
        kept[:-1] |= crossed
        kept[1:] |= crossed
    return [int(at) for at in np.flatnonzero(kept)]
