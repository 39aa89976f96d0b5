"""The curve of a linear deletion search: at every step, or in strides and then at every step.

A stride lets many rows in at once, for models with many terms. Each step is still a least-squares
fit to the rows that the last fit found closest, and the order is still independent of the term
under test, so the t keeps its distribution.
"""

from collections.abc import Iterator

import numpy as np

from fs_engine.families.linear.search import LinearSearch
from fs_engine.families.linear.start import central_misfits, closest_independent_rows
from fs_engine.inference.added_variable import Added, DeletionCurve, deletion_tests
from fs_engine.inference.partials import RobustSteps, partial_on
from fs_engine.numerics.arrays import Flags, Floats, Ints
from fs_engine.numerics.columns import Columns
from fs_engine.numerics.least_squares import LeastSquares
from fs_engine.numerics.progress import Progress, share_of
from fs_engine.numerics.vectors import smallest
from fs_engine.search.moves import Moves, moves_of
from fs_engine.search.steps import grid, robust_steps

_STRIDES_SHARE_OF_PROGRESS = 0.8  # The single steps that follow take the rest.
MOST_TERMS_AT_EVERY_STEP = 30
"""Searches that take every step cost the cube of the terms in all."""
SINGLE_STEPS = 100
"""The last rows, which are those that can move a t alone, always enter one at a time."""
_STRIDES = 20  # Each costs a fit, and so many show the shape of the curve.
_LEAST_SCALE_OVER_ROUNDING = 1e3  # Closer to an exact fit, rounding would rank the rows.


def every_step(columns: Columns, added: Added, start: Ints, progress: Progress) -> DeletionCurve:
    curve = _CurveBuilder(columns, added, np.arange(max(len(start), columns.p + 2), columns.n + 1))
    search = LinearSearch(columns, start)
    curve.finish(search, 0, progress)
    return curve.of(search.moves)


def strided_curve(
    columns: Columns, added: Added, seed: int, progress: Progress
) -> DeletionCurve | None:
    """None where strides cannot be taken: on few rows, or through an exact fit."""
    n, p, sizes = columns.n, columns.p, stride_sizes(columns.n, columns.p)
    if not len(sizes):
        return None
    curve = _CurveBuilder(columns, added, np.append(sizes[:-1], np.arange(sizes[-1], n + 1)))
    members, count = [], 1 + curve.columns_tested
    for step, (inside, fit, residuals) in enumerate(strides(columns, sizes, seed, count)):
        members.append(inside)
        if step == len(sizes) - 1:
            search = LinearSearch(columns, np.flatnonzero(inside), fit)
            curve.finish(search, step, share_of(progress, _STRIDES_SHARE_OF_PROGRESS, 1.0))
            return curve.of(moves_of(sizes, np.array(members)).then(search.moves))
        whole, left = fit.factor[:, p:], fit.factor[p:, p:]
        curve.tests[:, step] = deletion_tests(
            left.T @ left, np.einsum("ij,ij->j", whole, whole), float(fit.rows - p)
        )
        if step in curve.robust.steps:
            curve.robust.record(step, inside, partial_on(columns, inside, residuals))
        progress(_STRIDES_SHARE_OF_PROGRESS * (step + 1) / len(sizes))
    return None


class _CurveBuilder:
    def __init__(self, columns: Columns, added: Added, m: Ints) -> None:
        self._p, self._added, self._m = columns.p, added, m
        self.tests = np.full((3, len(m)), np.nan)
        """The t, the F and the F's columns."""
        self.robust = RobustSteps(added, m, robust_steps(m), with_f=False)
        self.columns_tested = 1 if added.signed else added.columns.shape[1]

    def finish(self, search: LinearSearch, first: int, progress: Progress) -> None:
        """Record the steps from `first` on, which are a row apart."""
        m, robust = self._m, self.robust

        def visit(size: int) -> None:
            robust.record(first + size - m[first], *search.partial(self.columns_tested))

        search.run(progress, m[robust.steps[robust.steps >= first]].tolist(), visit)
        self.tests[:, first:] = [values[m[first] :] for values in search.tests[:3]]

    def of(self, moves: Moves) -> DeletionCurve:
        t, f, f_columns = self.tests
        series = {"t": t, "f": f, "f_columns": f_columns, **self.robust.series(t, f)}
        t_df = self._m - self._p - 1.0
        return DeletionCurve.of(self._added, self._m, moves.last_entries(), t_df=t_df, **series)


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
