"""Least squares with an intercept."""

from dataclasses import dataclass

import numpy as np

from fs_engine.design.checks import fewest_rows
from fs_engine.design.sample import Sample
from fs_engine.errors import InputError
from fs_engine.families.base import Family
from fs_engine.families.linear.deletion import every_step, strided_curve
from fs_engine.families.linear.refits import LinearHeldOut, LinearPartials
from fs_engine.families.linear.screening import screened, tested
from fs_engine.families.linear.search import LinearSearch
from fs_engine.families.linear.start import start_rows
from fs_engine.families.linear.strides import MOST_TERMS_AT_EVERY_STEP
from fs_engine.inference.added_variable import Added, DeletionCurve
from fs_engine.inference.covariance import Covariance
from fs_engine.inference.folds import HeldOut
from fs_engine.numerics.arrays import Flags, Floats, Ints, mask_of
from fs_engine.numerics.columns import Columns
from fs_engine.numerics.least_squares import LeastSquares
from fs_engine.numerics.progress import Progress
from fs_engine.outliers.law import Candidates
from fs_engine.outliers.screening import Screening
from fs_engine.search.trace import Trace
from fs_engine.spec import Start

_STARTS = 5
_STARTS_ON_LARGE_DATA = 3
_LARGE_DATA = 20_000


@dataclass(frozen=True)
class _Plane:
    coefficients: Floats

    def predict(self, X: Floats) -> Floats:
        return np.asarray(X @ self.coefficients[1:] + self.coefficients[0])


class LinearFamily(Family):
    has_coefficients = is_straight = shares_fits = takes_weights = True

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
            own, order = (sample, rows) if len(rows) == len(sample) else (sample.take(rows), ...)
            return self.residual(own, _Plane(coefficients[step]).predict(own.X))[order]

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
            return tested(sample, sample.columns(), trace, test_from)
        return screened(sample, trace, lambda plain: self.search(plain, Start(), seed, progress))

    def without(self, sample: Sample, flagged: Flags, seed: int, progress: Progress) -> Screening:
        columns = sample.columns()
        fit = LeastSquares.of(columns, ~flagged)
        scale = fit.scale() if fit.scale() > columns.finest_scale else 0.0
        return Screening(outliers=np.flatnonzero(flagged), residual=fit.residuals()[0], scale=scale)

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

    def partials(self, sample: Sample, covariance: Covariance, seed: int) -> LinearPartials:
        return LinearPartials(sample, covariance)

    def fit(self, sample: Sample, seed: int, progress: Progress) -> _Plane:
        return _Plane(LeastSquares.of(sample.columns()).coefficients())

    def held_out(self, sample: Sample, fold: Ints, seeds: list[int], training: Flags) -> HeldOut:
        return LinearHeldOut(self.fit, sample, fold, seeds, training)

    def starts(self, start: Start, rows: int) -> list[Start]:
        """They differ in their seeds, and take turns in their criterion."""
        if start.rows is not None:
            return [start]
        other = Start(method="lms" if start.method == "lts" else "lts")
        is_large = rows * self._width**2 > _LARGE_DATA
        count = start.count or (_STARTS_ON_LARGE_DATA if is_large else _STARTS)
        return [other if index % 2 else start for index in range(count)]

    def check_start(self, sample: Sample, rows: list[int]) -> None:
        X, y = sample.X, sample.y
        if len(rows) <= X.shape[1]:
            raise InputError(
                f"The start needs at least {X.shape[1] + 1} rows, one for each coefficient, and "
                f"has {len(rows)}.",
                "start.rows",
            )
        chosen = mask_of(rows, len(y))
        if LeastSquares.of(sample.columns(), chosen).rank <= X.shape[1]:
            raise InputError(
                "The starting rows do not determine the coefficients: on them a predictor is "
                "constant, or follows from the others.",
                "start.rows",
            )

    def rows_needed(self, columns: int) -> int:
        return fewest_rows(columns)


def _first_subset(columns: Columns, start: Start, seed: int, progress: Progress) -> Ints:
    if start.rows is None:
        return start_rows(columns, start.method, seed, progress)
    return np.array(sorted(start.rows))
