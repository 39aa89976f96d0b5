"""A deletion search that lets many rows in at a step, for models with many terms.

Each step is still a least-squares fit to the rows that the last fit found closest, and the order
is still independent of the term under test, so the t keeps its distribution.
"""

from collections.abc import Iterator

import numpy as np

from fs_engine.families.linear.start import central_misfits, closest_independent_rows
from fs_engine.numerics.arrays import Flags, Floats, Ints
from fs_engine.numerics.columns import Columns
from fs_engine.numerics.least_squares import LeastSquares
from fs_engine.numerics.vectors import smallest
from fs_engine.search.steps import grid

MOST_TERMS_AT_EVERY_STEP = 30
"""Searches that take every step cost the cube of the terms in all."""
SINGLE_STEPS = 100
"""The last rows, which are those that can move a t alone, always enter one at a time."""
_STRIDES = 20  # Each costs a fit, and so many show the shape of the curve.
_LEAST_SCALE_OVER_ROUNDING = 1e3  # Closer to an exact fit, rounding would rank the rows.


def stride_sizes(n: int, p: int) -> Ints:
    """The subset sizes up to the one from which single steps begin. Empty if rows are too few."""
    first, last = max(n // 4, 2 * p), n - SINGLE_STEPS
    if last - first < _STRIDES:
        return np.empty(0, np.int64)
    sizes = grid(first, n, _STRIDES)
    return np.append(sizes[sizes < last], last)


def strides(
    columns: Columns, sizes: Ints, seed: int, count: int
) -> Iterator[tuple[Flags, LeastSquares, Floats]]:
    """Each subset, its fit and `count` of its `residuals`. Ends early if a fit ranks no rows."""
    misfit = central_misfits(columns, seed)
    inside, fit = np.zeros(columns.n, np.bool_), None
    for size in sizes:
        chosen = smallest(misfit, size)
        refit = fit.moved(inside, chosen) if fit else LeastSquares.of(columns, chosen)
        if refit.rank < columns.p:  # Such as when a level has lost all its rows.
            misfit = np.abs(misfit)
            needed = closest_independent_rows(columns, misfit)
            misfit += 1.0
            misfit[needed] = 0.0
            refit = LeastSquares.of(columns, chosen := smallest(misfit, size))
        least_scale = _LEAST_SCALE_OVER_ROUNDING * columns.finest_scale
        if refit.rank < columns.p or not refit.scale() > least_scale:
            return
        inside, fit, residuals = chosen, refit, refit.residuals(count)
        misfit = residuals[0] / refit.scale()
        yield inside, fit, residuals
