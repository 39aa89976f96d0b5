"""The time at which a model stops holding."""

import numpy as np
from scipy import special

from fs_engine.design.matrix import Design
from fs_engine.inference.serial import period_means, persistence
from fs_engine.numerics.arrays import Flags, Floats
from fs_engine.numerics.scaling import standardised
from fs_engine.outliers.screening import Screening
from fs_engine.outliers.spread import normal_scores
from fs_engine.result.errors import RegimeChange

_MOST_PERIODS = 3_000  # A longer series is thinned, for speed: a regime still has over 100.
_MOST_ROWS_COMPARED = 20_000  # Thinned likewise. They give a scale to within 1%.
_CUTS_A_GRID = 25  # Each grid narrows the range twelvefold, so three reach a single period.
_SHORTEST_SHARE = 0.1  # Of the series, for a regime: break tests are unreliable near the ends.
_SPARE_ROWS = 10  # Beyond twice its coefficients, so that a regime has a usable variance.
_LEAST_RUN = 10  # So many outliers in a row are a period, and no accident.
_TINY_SHARE = 1e-10  # Of the data's size. It guards a factorisation and two divisions.
_HUBER_THRESHOLD = 2.0  # In median absolute shocks: Huber's usual 1.345 standard deviations.
_HUBER_ROUNDS = 3  # Of reweighting. A test at so strict a level needs no exact minimum.
_BREAK_ALPHA = 1e-5  # Far below the usual levels, because the cut is the best of many.
# Material sizes: the later rows' error under the earlier fit over their own, and a ratio of scales.
_LEAST_ERROR_RATIO, _LEAST_SCALE_RATIO = 1.25, 2.0


def regime_change(design: Design, main: Screening, is_straight: bool) -> RegimeChange | None:
    """Quandt's likeliest cut, if the coefficients or the size of the shocks differ across it."""
    sample = design.sample
    if sample.periods is None:
        return None
    rows = np.flatnonzero(main.kept | _in_long_runs(~main.kept))
    rows = rows[:: 1 + len(rows) // _MOST_ROWS_COMPARED]
    compared, periods = sample.take(rows), sample.periods[rows]
    X = standardised(compared.X) if is_straight else compared.X[:, :0]
    terms = compared.weighted(np.column_stack([np.ones(len(rows)), X]))
    values = np.column_stack([terms, main.residual[rows] / main.scale])
    stride = 1 + len(times := np.unique(periods)) // _MOST_PERIODS
    series = period_means(values, periods)[::stride]
    shortest = max(int(_SHORTEST_SHARE * len(series)), 2 * terms.shape[1] + _SPARE_ROWS)
    if len(series) < 2 * shortest:
        return None
    cut = _likeliest_cut(series, shortest)
    first = int(np.searchsorted(periods, times[cut * stride]))
    (earlier, before), (_, after) = _fit(values[:first]), _fit(values[first:])
    carried = float(np.sqrt(np.mean((values[first:, -1] - terms[first:] @ earlier) ** 2)))
    # Each side's scale is that of a row of its own average weight, since weights may drift too.
    roots = [float(np.sqrt(np.mean(side**2))) for side in np.split(terms[:, 0], [first])]
    plain = before / roots[0], after / roots[1]
    breaks = carried >= _LEAST_ERROR_RATIO * after
    widens = all(max(pair) >= _LEAST_SCALE_RATIO * min(pair) for pair in ((before, after), plain))
    if not (breaks or widens):
        return None
    of_coefficients, of_shocks = _p_values(series, cut)
    if not ((breaks and of_coefficients < _BREAK_ALPHA) or (widens and of_shocks < _BREAK_ALPHA)):
        return None
    return RegimeChange(
        kind="relation" if breaks else "spread",
        row=int(design.rows[rows[first]]),
        time=(design.times_at(rows[first : first + 1]) or [""])[0],
        scale_before=plain[0] * main.scale,
        scale_after=plain[1] * main.scale,
        error_carried_over=carried / roots[1] * main.scale,
    )


def _in_long_runs(flagged: Flags) -> Flags:
    """Outliers that follow each other are a period, and belong in the comparison."""
    run = np.cumsum(~flagged)
    return np.asarray(flagged & (np.bincount(run, flagged)[run] >= _LEAST_RUN))


def _fit(values: Floats) -> tuple[Floats, float]:
    """Of the last column on the others: the coefficients and the residual scale."""
    coefficients, _, rank, _ = np.linalg.lstsq(values[:, :-1], values[:, -1], rcond=1e-9)
    residual = values[:, -1] - values[:, :-1] @ coefficients
    scale = float(np.sqrt(residual @ residual / (len(values) - rank)))
    return np.asarray(coefficients, np.float64), scale


def _residual(values: Floats) -> Floats:
    return np.asarray(values[:, -1] - values[:, :-1] @ _fit(values)[0])


def _likeliest_cut(values: Floats, shortest: int) -> int:
    """With coefficients and a variance for each side. Each grid refines the last."""
    (n, width), total = values.shape, values.T @ values
    low, high, ridge = shortest, n - shortest, _TINY_SHARE * np.trace(total) * np.eye(width)
    while True:
        cuts = np.unique(np.linspace(low, high, _CUTS_A_GRID).round().astype(np.int64))
        earlier = np.cumsum([block.T @ block for block in np.split(values, cuts)[:-1]], axis=0)
        sizes, grams = np.array([cuts, n - cuts]), np.array([earlier, total - earlier])
        squares = np.linalg.cholesky(grams + ridge)[..., -1, -1] ** 2
        best = int(np.sum(sizes * np.log(squares / (sizes - width + 1)), axis=0).argmin())
        if high - low < _CUTS_A_GRID:
            return int(cuts[best])
        low, high = int(cuts[max(best - 1, 0)]), int(cuts[min(best + 1, len(cuts) - 1)])


def _p_values(values: Floats, cut: int) -> tuple[float, float]:
    """Of Chow's test, and of a rank test of the shocks' sizes. Both filter out persistence."""
    n, terms = len(values), values.shape[1] - 1
    split = np.column_stack([values[:, :-1] * (np.arange(n) >= cut)[:, None], values])
    filtered = [
        table[1:] - persistence(table[:, :-1], table[:, -1], np.arange(n)) * table[:-1]
        for table in (values, split)
    ]
    pooled, shocks = map(_residual, filtered)
    # Huber's loss, so that a few large shocks do not pass for a change.
    threshold = _HUBER_THRESHOLD * max(float(np.median(np.abs(shocks))), _TINY_SHARE)
    losses, df = [], n - 2 * terms - 2
    for table, residual in zip(filtered, (pooled, shocks), strict=True):
        for _ in range(_HUBER_ROUNDS):
            roots = np.sqrt(threshold / np.maximum(np.abs(residual), threshold))
            residual = _residual(table * roots[:, None]) / roots
        losses.append(special.huber(threshold, residual).sum())
    f = (losses[0] / max(losses[1], _TINY_SHARE) - 1) * df / terms
    scores = normal_scores(np.abs(pooled), np.abs(pooled))
    z = (scores[cut:].mean() - scores[:cut].mean()) * np.sqrt(cut * (n - cut) / n)
    return float(special.fdtrc(terms, df, max(f, 0.0))), float(2 * special.ndtr(-abs(z)))
