"""One answer from the restarts of a search."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from fs_engine.inference.added_variable import DeletionCurve
from fs_engine.numerics.arrays import Floats, Ints


def most_typical(outliers: Sequence[Ints]) -> int:
    """The restart whose outliers differ least from the others'; the first of equals."""
    differences = np.zeros(len(outliers))
    for (one, rows), (other, its_rows) in combinations(enumerate(outliers), 2):
        differences[[one, other]] += len(np.setxor1d(rows, its_rows, assume_unique=True))
    return int(np.argmin(differences))


def _median(curves: Sequence[Floats]) -> Floats:
    """Of the numbers at each step. `np.nanmedian` takes twenty times as long on so few."""
    ordered = np.sort(curves, axis=0)
    count, steps = np.count_nonzero(~np.isnan(ordered), axis=0), np.arange(ordered.shape[1])
    with np.errstate(invalid="ignore"):  # Infinities of both signs.
        return np.asarray((ordered[(count - 1) // 2, steps] + ordered[count // 2, steps]) / 2)


def median_curve(curves: Sequence[DeletionCurve]) -> DeletionCurve:
    if len(curves) == 1:
        return curves[0]
    present = [name for name, values in curves[0] if values is not None]
    medians = {
        name: _median([getattr(curve, name) for curve in curves])
        for name in present
        if name != "m" and not name.startswith("entered_")
    }
    return DeletionCurve.model_validate({"m": curves[0].m, **medians})
