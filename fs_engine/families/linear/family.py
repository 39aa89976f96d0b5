"""Least squares with an intercept."""

from dataclasses import dataclass, replace

import numpy as np

from fs_engine.errors import InputError
from fs_engine.families.base import Family, Screening, Trace
from fs_engine.families.linear.refits import LinearHeldOut, LinearPartials
from fs_engine.families.linear.screening import confirmed, late_levers
from fs_engine.families.linear.search import LinearSearch
from fs_engine.families.linear.start import half, start_rows
from fs_engine.inference.added_variable import Added, DeletionCurve
from fs_engine.numerics.arrays import Flags, Floats, Ints, mask_of
from fs_engine.numerics.columns import Columns
from fs_engine.numerics.copies import surplus_copies, with_copies
from fs_engine.numerics.least_squares import LeastSquares
from fs_engine.numerics.odd_rows import wild_rows
from fs_engine.numerics.progress import Progress
from fs_engine.outliers.envelopes import bonferroni_bound
from fs_engine.outliers.sequential import MIN_TESTED_STEPS, sequential_test
from fs_engine.search.steps import serial_steps, stored_steps
from fs_engine.spec import Start


@dataclass(frozen=True)
class _Plane:
    coefficients: Floats

    def predict(self, X: Floats) -> Floats:
        return np.asarray(X @ self.coefficients[1:] + self.coefficients[0])


class LinearFamily(Family):
    is_linear = True

    def search(self, X: Floats, y: Floats, start: Start, seed: int, progress: Progress) -> Trace:
        columns = Columns.of(X, y)
        rows = _first_subset(columns, start, seed, progress)
        search = LinearSearch(columns, rows)
        search.run(progress)
        m = np.arange(max(len(rows), columns.p + 1), columns.n + 1)
        s2, r2, mdr, msr, coefficients, t = (values[m[0] :] for values in search.monitors)
        unit = columns.scales[columns.p]
        s = np.maximum(np.sqrt(s2), columns.finest_scale / unit)
        mdr[-1] = np.nan

        def misfit_at(step: int, rows: Ints) -> Floats:
            return self.misfit(_Plane(coefficients[step]), X[rows], y[rows])

        return Trace(
            m=m,
            s2=s2 * unit**2,
            r2=r2,
            mdr=mdr / s,
            moves=search.moves,
            misfit_at=misfit_at,
            parameters=columns.p,
            coefficients=coefficients,
            t=t,
            cook_modified=search.cook,
            rank_deficient=np.array(search.rank_deficient, np.int64),
            other_series={"msr": msr / s},
        )

    def screen(
        self,
        X: Floats,
        y: Floats,
        trace: Trace,
        test_from: int | None,
        seed: int,
        progress: Progress,
    ) -> Screening:
        """Given `test_from`, this is the published test and no more."""
        columns = Columns.of(X, y)
        screening = _tested(X, y, columns, trace, test_from)
        if test_from is not None:
            return screening
        wild = wild_rows(X)
        apart = [wild, np.setdiff1d(late_levers(columns, trace.moves), screening.outliers)]
        if len(screening.outliers):
            apart.append(surplus_copies(X, y))
        plain = np.delete(np.arange(len(y)), np.concatenate(apart))
        if not columns.p + 2 <= len(plain) < len(y):
            return screening
        return self._screen_apart(X, y, columns, plain, wild, seed, progress) or screening

    def _screen_apart(
        self,
        X: Floats,
        y: Floats,
        columns: Columns,
        plain: Ints,
        wild: Ints,
        seed: int,
        progress: Progress,
    ) -> Screening | None:
        """Test the plain rows in a search of their own, and judge the others by that fit.

        Copies of a row drag s2 down, and a row of high leverage holds the minimum deletion residual
        down for every other. Leverage would excuse any wild cell, so a wild row gets no allowance.
        """
        X_plain, y_plain, n = X[plain], y[plain], len(y)
        own = Columns.of(X_plain, y_plain)
        if not LeastSquares.of(own).used.all():
            return None
        trace = self.search(X_plain, y_plain, Start(), seed, progress)
        tested = _tested(X_plain, y_plain, own, trace, None)
        flagged = np.ones(n, np.bool_)
        flagged[np.delete(plain, tested.outliers)] = False
        fit = LeastSquares.of(columns, ~flagged)
        spread = np.full(n, max(tested.scale, columns.finest_scale))
        excused = flagged.copy()
        excused[wild] = False
        spread[excused] *= np.sqrt(1 + fit.leverages(excused))
        flagged &= np.abs(fit.residuals()[0]) > spread * bonferroni_bound(n, fit.rows - fit.rank)
        flagged[plain[tested.outliers]] = True
        flagged = with_copies(X, y, flagged)
        step = tested.signal_step and min(tested.signal_step * n // len(plain), n - 1)
        first = _first_tested(n, columns.p, columns.p + 1)
        return replace(_without(columns, flagged), signal_step=step, test_from=first)

    def deletion_search(
        self, X: Floats, y: Floats, added: Added, start: Start, seed: int, progress: Progress
    ) -> DeletionCurve:
        columns = Columns.of(X, y, added.columns)
        rows = _first_subset(columns, start, seed, progress)
        m = np.arange(max(len(rows), columns.p + 2), columns.n + 1)
        wants_hac = np.zeros(columns.n + 1, np.bool_)
        if has_hac := added.in_time_order and added.signed:
            stored = m[stored_steps(m)]
            wants_hac[stored] = serial_steps(stored)
        search = LinearSearch(columns, rows, wants_hac)
        search.run(progress)
        t, f, f_columns, t_hac = (values[m[0] :] for values in search.tests[:4])
        return DeletionCurve(
            m=m,
            t=t if added.signed else np.full(len(m), np.nan),
            t_df=m - columns.p - 1.0,
            f=f,
            f_columns=f_columns,
            t_hac=t_hac if has_hac else None,
            **search.moves.last_entries(),
        )

    def added_residuals(
        self, X: Floats, y: Floats, added: Added, seed: int, progress: Progress
    ) -> tuple[Floats, float]:
        fit = LeastSquares.of(Columns.of(X, y, added.columns))
        return fit.residuals().T, fit.rank

    def fit(self, X: Floats, y: Floats, seed: int, progress: Progress) -> _Plane:
        return _Plane(LeastSquares.of(Columns.of(X, y)).coefficients())

    def partials(self, X: Floats, y: Floats) -> LinearPartials:
        return LinearPartials(self, X, y)

    def held_out(
        self, X: Floats, y: Floats, fold: Ints, training: Flags, seed: int
    ) -> LinearHeldOut:
        return LinearHeldOut(self, X, y, fold, training, seed)

    def check_start(self, X: Floats, y: Floats, rows: list[int]) -> None:
        if len(rows) <= X.shape[1]:
            raise InputError(
                f"The start needs at least {X.shape[1] + 1} rows, one for each coefficient, and "
                f"has {len(rows)}.",
                "start.rows",
            )
        chosen = mask_of(rows, len(y))
        if LeastSquares.of(Columns.of(X, y), chosen).rank <= X.shape[1]:
            raise InputError(
                "The starting rows do not determine the coefficients: on them a predictor is "
                "constant, or follows from the others.",
                "start.rows",
            )

    def rows_needed(self, columns: int) -> int:
        return columns + 2 + MIN_TESTED_STEPS

    def search_seconds(self, rows: int, columns: int) -> float:
        return 0.002 + rows * (2e-6 + 1e-8 * (columns + 5) ** 2)

    def fit_seconds(self, rows: int, columns: int) -> float:
        return 1e-4 + rows * 1e-9 * (columns + 5) ** 2


def _first_subset(columns: Columns, start: Start, seed: int, progress: Progress) -> Ints:
    if start.rows is None:
        return start_rows(columns, start.method, seed, progress)
    return np.array(sorted(start.rows))


def _first_tested(n: int, p: int, first_step: int) -> int:
    return max(min(half(n, p), n - MIN_TESTED_STEPS), first_step)


def _tested(
    X: Floats, y: Floats, columns: Columns, trace: Trace, test_from: int | None
) -> Screening:
    n, p, as_published = len(y), columns.p, test_from is not None
    first = max(test_from, int(trace.m[0])) if test_from else _first_tested(n, p, int(trace.m[0]))
    signal = sequential_test(trace.m, trace.mdr, n, p, first, as_published)
    flagged = np.zeros(n, np.bool_)
    if signal:
        flagged = with_copies(X, y, ~trace.moves.subset(signal.kept, n))
        flagged = flagged if as_published else confirmed(X, y, columns, flagged)
    step = signal.step if signal and flagged.any() else None
    return replace(_without(columns, flagged), signal_step=step, test_from=first)


def _without(columns: Columns, flagged: Flags) -> Screening:
    fit = LeastSquares.of(columns, ~flagged)
    scale = fit.scale()
    return Screening(
        np.flatnonzero(flagged), fit.residuals()[0], scale if scale > columns.finest_scale else 0.0
    )
