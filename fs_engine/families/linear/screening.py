"""The outliers of a linear search: the sequential test, and its repairs where it does not hold."""

from collections.abc import Callable

import numpy as np

from fs_engine.design.sample import Sample
from fs_engine.families.linear.start import half
from fs_engine.numerics.arrays import Flags, Floats, Ints, mask_of
from fs_engine.numerics.columns import Columns
from fs_engine.numerics.copies import surplus_copies, with_copies
from fs_engine.numerics.least_squares import LeastSquares
from fs_engine.numerics.odd_rows import minority_rows, wild_rows
from fs_engine.outliers.envelopes import bonferroni_bound
from fs_engine.outliers.screening import Screening
from fs_engine.outliers.sequential import MIN_TESTED_STEPS, sequential_test
from fs_engine.search.moves import Moves
from fs_engine.search.trace import Trace

_RARE_LEVEL = 10
_COARSE = 0.25
_FEW_DEGREES = 20
_LATE = 0.85
_LEVER = 3.0
_DECIMAL_PLACES = 10.0 ** -np.arange(7)


def screened(sample: Sample, trace: Trace, search: Callable[[Sample], Trace]) -> Screening:
    """Rows that would upset the test are judged by a search of the others.

    Copies of a row drag s2 down, and a row of high leverage holds the minimum deletion residual
    down for every other. Leverage would excuse any wild cell, so a wild row gets no allowance.
    """
    X, y, n = sample.X, sample.y, len(sample)
    columns, wild = sample.columns(), wild_rows(X)
    first = tested(sample, columns, trace, None)
    apart = [wild, np.setdiff1d(late_levers(columns, trace.moves), first.outliers)]
    if len(first.outliers):
        apart.append(surplus_copies(X, y))
    plain = np.delete(np.arange(n), np.concatenate(apart))
    if not columns.p + 2 <= len(plain) < n:
        return first
    others = sample.take(plain)
    own = others.columns()
    if not LeastSquares.of(own).used.all():
        return first
    second = tested(others, own, search(others), None)
    flagged = ~mask_of(plain[second.kept], n)
    fit = LeastSquares.of(columns, ~flagged)
    spread = np.full(n, max(second.scale, columns.finest_scale))
    excused = flagged & ~mask_of(wild, n)
    spread[excused] *= np.sqrt(1 + fit.leverages(excused))
    flagged &= np.abs(fit.residuals()[0]) > spread * bonferroni_bound(n, fit.rows - fit.rank)
    flagged[plain[second.outliers]] = True
    step = second.signal_step and min(second.signal_step * n // len(plain), n - 1)
    return _without(columns, with_copies(X, y, flagged), step, _first_tested(n, columns.p, 0))


def tested(sample: Sample, columns: Columns, trace: Trace, test_from: int | None) -> Screening:
    X, y, n, p, as_published = sample.X, sample.y, len(sample), columns.p, test_from is not None
    first = max(test_from, int(trace.m[0])) if test_from else _first_tested(n, p, int(trace.m[0]))
    signal = sequential_test(trace.m, trace.mdr, n, p, first, as_published)
    flagged = np.zeros(n, np.bool_)
    if signal:
        flagged = with_copies(X, y, ~trace.moves.subset(signal.kept, n))
        flagged = flagged if as_published else confirmed(X, y, columns, flagged)
    return _without(columns, flagged, signal.step if signal and flagged.any() else None, first)


def _first_tested(n: int, p: int, first_step: int) -> int:
    return max(min(half(n, p), n - MIN_TESTED_STEPS), first_step, p + 1)


def _without(columns: Columns, flagged: Flags, signal_step: int | None, first: int) -> Screening:
    fit = LeastSquares.of(columns, ~flagged)
    return Screening(
        outliers=np.flatnonzero(flagged),
        residual=fit.residuals()[0],
        scale=fit.scale() if fit.scale() > columns.finest_scale else 0.0,
        signal_step=signal_step,
        test_from=first,
    )


def confirmed(X: Floats, y: Floats, columns: Columns, flagged: Flags) -> Flags:
    """Take back the flagged rows that the envelopes cannot judge, and that the fit predicts.

    The envelopes assume residuals without ties. A coarse response or repeated rows make the curve
    a staircase, whose steps signal. Among few rows, some half lies close to a plane by chance. And
    the rows of a rare level enter late merely because their coefficient is poorly known. Such rows
    stay flagged only beyond the Bonferroni bound.
    """
    fit = LeastSquares.of(columns, ~flagged)
    residuals = fit.residuals()[0]
    step = _rounding_step(y, residuals[flagged])
    tied = step > _COARSE * fit.scale() or _mostly_tied(residuals[flagged])
    doubtful = np.full(len(y), tied or fit.rows - fit.rank < _FEW_DEGREES)
    for rows in minority_rows(X):
        doubtful[rows] |= np.count_nonzero(~flagged[rows]) < _RARE_LEVEL
    flagged = flagged.copy()
    while (tried := flagged & doubtful).any():
        scale = max(fit.scale(), step / np.sqrt(12) * tied, columns.finest_scale)
        deletion = np.abs(residuals[tried]) / (scale * np.sqrt(1 + fit.leverages(tried)))
        beyond = deletion > bonferroni_bound(len(y), fit.rows - fit.rank)
        if beyond.all():
            break
        flagged[tried] = beyond
        fit = LeastSquares.of(columns, ~flagged)
        residuals = fit.residuals()[0]
    return flagged


def late_levers(columns: Columns, moves: Moves) -> Ints:
    """Rows that enter near the end with so much leverage that it halves their deletion residual.

    Such a row holds the minimum down while the outliers go in before it.
    """
    n, p = columns.n, columns.p
    m = max(int(_LATE * n), p + 1, len(moves.start))
    late = ~moves.subset(m, n)
    # A row's rough leverage spares most data the fit.
    if np.square(columns.values[1:p].compress(late, axis=1)).sum(axis=0).max() < 0.1 * _LEVER * m:
        return np.empty(0, np.int64)
    leverages = LeastSquares.of(columns, ~late).leverages(late)
    return np.flatnonzero(late)[leverages > max(_LEVER, 20 * p / m)]


def _rounding_step(y: Floats, flagged_residuals: Floats) -> float:
    """What the response is rounded to, if that could be why these rows stand out; else 0."""
    is_group = len(flagged_residuals) > 3
    if is_group and 1 < len(values := np.unique(y)) <= len(y) / 2:
        return float(np.quantile(np.diff(values), 0.25))
    unit = _last_decimal_place(y)
    on_both_sides = flagged_residuals.min() < 0 < flagged_residuals.max()
    within_a_unit = np.abs(flagged_residuals).min() < 0.99 * unit
    return unit if within_a_unit or (is_group and on_both_sides) else 0.0


def _last_decimal_place(y: Floats) -> float:
    """0.01 for amounts in cents, and 0 for values that were not rounded."""
    for unit in _DECIMAL_PLACES:
        units = y[:: 1 + len(y) // 200] / unit
        if (np.abs(units - units.round()) <= 1e-15 * np.abs(units)).all():
            return float(unit)
    return 0.0


def _mostly_tied(residuals: Floats) -> bool:
    return len(residuals) > 3 and len(np.unique(residuals)) <= 2 * len(residuals) / 3
