"""Least squares with an intercept."""

import numpy as np

from fs_engine.design.sample import Sample
from fs_engine.families.linear.deletion import MOST_TERMS_AT_EVERY_STEP, every_step, strided_curve
from fs_engine.families.linear.screening import least_squares, screened, tested
from fs_engine.families.linear.search import LinearSearch
from fs_engine.families.linear.start import start_rows
from fs_engine.families.parametric import ParametricFamily
from fs_engine.inference.added_variable import Added, DeletionCurve
from fs_engine.numerics.arrays import Floats, Ints
from fs_engine.numerics.columns import Columns
from fs_engine.numerics.progress import Progress
from fs_engine.outliers.law import Candidates
from fs_engine.search.trace import Trace
from fs_engine.spec import Start

# Odd, so that the starts have a majority. On large data they seldom disagree, and cost most.
_STARTS, _STARTS_ON_LARGE_DATA, _ROWS_OF_LARGE_DATA = 5, 3, 20_000


class LinearFamily(ParametricFamily):
    def __init__(self, terms: int = 0) -> None:
        super().__init__()
        self._width = max(terms / MOST_TERMS_AT_EVERY_STEP, 1.0)

    def search(self, sample: Sample, start: Start, seed: int, progress: Progress) -> Trace:
        columns = sample.columns()
        rows = _first_subset(columns, start, seed, progress)
        search = LinearSearch(columns, rows)
        search.run(progress)
        m = np.arange(max(len(rows), columns.p + 1), columns.n + 1)
        s2, r2, mdr, msr, coefficients, t = (values[m[0] :] for values in search.monitors)
        unit = columns.scales[columns.p]
        s = np.maximum(np.sqrt(s2), columns.finest_scale / unit)
        mdr[-1] = np.nan

        def residual_at(step: int, rows: Ints) -> Floats:
            some, order = (sample, rows) if len(rows) == len(sample) else (sample.take(rows), ...)
            residual = some.y - self.distribution.predict(coefficients[step], some.X)
            return some.weighted(residual)[order]

        return Trace(
            m=m,
            s2=s2 * unit**2,
            r2=r2,
            mdr=mdr / s,
            moves=search.moves,
            residual_at=residual_at,
            parameters=columns.p,
            coefficients=coefficients,
            t=t,
            cook_modified=search.cook,
            rank_deficient=np.array(search.rank_deficient, np.int64),
            other_series={"msr": msr / s},
        )

    def screen(
        self, sample: Sample, trace: Trace, test_from: int | None, seed: int, progress: Progress
    ) -> Candidates:
        """Given `test_from`, this is the published test and no more."""
        if test_from is not None:
            return tested(least_squares(sample), trace, test_from)
        return screened(sample, trace, lambda plain: self.search(plain, Start(), seed, progress))

    def deletion_search(
        self, sample: Sample, added: Added, start: Start, seed: int, progress: Progress
    ) -> DeletionCurve:
        columns = sample.columns(added.columns)
        curve = strided_curve(columns, added, seed, progress) if self._width > 1 else None
        return curve or every_step(
            columns, added, _first_subset(columns, start, seed, progress), progress
        )

    def among(self, terms: int) -> "LinearFamily":
        return LinearFamily(terms)

    def orders_blindly(self, sample: Sample, start: Start) -> bool:
        return False

    def starts(self, start: Start, rows: int) -> list[Start]:
        """They differ in their seeds, and take turns in their criterion."""
        if start.rows is not None:
            return [start]
        other = Start(method="lms" if start.method == "lts" else "lts")
        is_large = rows * self._width**2 > _ROWS_OF_LARGE_DATA
        count = start.count or (_STARTS_ON_LARGE_DATA if is_large else _STARTS)
        return [other if index % 2 else start for index in range(count)]


def _first_subset(columns: Columns, start: Start, seed: int, progress: Progress) -> Ints:
    if start.rows is None:
        return start_rows(columns, start.method, seed, progress)
    return np.array(sorted(start.rows))
