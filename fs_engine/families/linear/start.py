"""The robust start: p rows that lie close to a least trimmed or least median of squares fit."""

from itertools import chain, combinations
from math import comb

import numpy as np
from scipy.linalg import qr

from fs_engine.families.linear.concentration import concentrate, fit_subsets
from fs_engine.numerics.arrays import Floats, Ints
from fs_engine.numerics.columns import Columns
from fs_engine.numerics.odd_rows import minority_rows
from fs_engine.numerics.progress import Progress, no_progress
from fs_engine.numerics.sampling import some_of

_MOST_WORK_FOR_ALL_SUBSETS = 2_500_000  # Subsets times the cost of one. Beyond it they are sampled.
_FINALISTS = 4  # The candidates that go on to the larger sample, where steps cost more.
_EXACT_RESIDUAL = 1e-11  # Of the response's spread. A smaller residual is rounding.


def half(n: int, p: int) -> int:
    """The h that gives the highest breakdown point."""
    return (n + p + 1) // 2


def random_subset_count(p: int) -> int:
    """FAST-LTS's 500, but fewer for so many predictors that hardly any is free of outliers."""
    return 500 if p <= 50 else 50


def start_rows(columns: Columns, method: str, seed: int, progress: Progress = no_progress) -> Ints:
    n, p = columns.n, columns.p
    values, is_lms = columns.values[: p + 1], method == "lms"
    if comb(n, p) * (n + p * p) <= _MOST_WORK_FOR_ALL_SUBSETS:
        subsets = np.fromiter(chain.from_iterable(combinations(range(n), p)), np.int64)
        subsets = subsets.reshape(-1, p)
        fits, determined = fit_subsets(values, subsets, np.zeros(p))
        fit = _best_of_all(values, fits[determined], is_lms) if len(determined) else np.zeros(p)
    else:
        fit = sampled_fit(values, is_lms, np.random.default_rng(seed), progress)
    return np.sort(closest_independent_rows(columns, _recentre_levels(columns, fit)))


def central_misfits(columns: Columns, seed: int) -> Floats:
    """The sizes of the residuals of a rough robust fit, for a search that begins with many rows."""
    random, p = np.random.default_rng(seed), columns.p
    rows = _some_rows(columns.values[: p + 1], max(250, 5 * p), random)
    fits, h = candidate_fits(rows, 0, random), half(rows.shape[1], p)
    best = fits[[concentrate(rows, fits, h, False, 0).argmin()]]
    concentrate(rows, best, h, False, 2)
    return _recentre_levels(columns, best[0])


def _some_rows(values: Floats, size: int, random: np.random.Generator) -> Floats:
    return values.take(some_of(np.arange(values.shape[1]), size, random), axis=1)


def _best_of_all(values: Floats, fits: Floats, is_lms: bool) -> Floats:
    """Among tied rows several planes can fit half exactly. Then the one with most rows is best."""
    p, n = len(values) - 1, values.shape[1]
    objectives = concentrate(values, fits, half(n, p), is_lms, 0)
    exact = fits[objectives < _EXACT_RESIDUAL**2]
    if len(exact) < 2:
        return np.asarray(fits[objectives.argmin()])
    on_plane = np.abs(values[p] - exact @ values[:p]) < _EXACT_RESIDUAL
    return np.asarray(exact[on_plane.sum(axis=1).argmax()])


def candidate_fits(values: Floats, count: int, random: np.random.Generator) -> Floats:
    """Fits to a few central halves of the rows, then to `count` random sets of p rows.

    With many predictors a random set is seldom free of outliers, but a central half often is.
    """
    p, n = len(values) - 1, values.shape[1]
    squares = values * values
    spread = squares[1:p].sum(axis=0)
    orders = np.argsort([spread, squares[p], spread + p * squares[p]], kind="stable")
    central = fit_subsets(values, np.ascontiguousarray(orders[:, : half(n, p)]), np.zeros(p))[0]
    whole = fit_subsets(values, np.arange(n)[None], np.zeros(p))[0]
    shuffles = [random.permutation(n)[: n // p * p] for _ in range(1 + count // (n // p))]
    subsets = np.concatenate(shuffles).reshape(-1, p)[:count]
    return np.vstack([central, whole, fit_subsets(values, subsets, central[-1])[0]])


def sampled_fit(
    values: Floats, is_lms: bool, random: np.random.Generator, progress: Progress = no_progress
) -> Floats:
    """Rousseeuw and Van Driessen's scheme: fewer candidates get more steps on more rows."""
    p, n = len(values) - 1, values.shape[1]

    def best(rows: Floats, fits: Floats, steps: int, count: int) -> Floats:
        progress(0.0)
        objectives = concentrate(rows, fits, half(rows.shape[1], p), is_lms, steps)
        return fits[np.argsort(objectives, kind="stable")[:count]]

    rows = _some_rows(values, max(250, 10 * p), random)
    fits = candidate_fits(rows, random_subset_count(p), random)
    promising = best(rows, fits[4:], 0, min(max(30, n // 40), 1_000 // p))
    fits = best(rows, np.vstack([fits[:4], promising]), 3, _FINALISTS)
    return np.asarray(best(_some_rows(values, max(2_000, 50 * p), random), fits, 10, 1)[0])


def _recentre_levels(columns: Columns, fit: Floats) -> Floats:
    """The sizes of the fit's residuals, once each level that it misses is centred on its median.

    A trimmed fit can pass through a rare level's one outlier, so that its good rows look outlying.
    """
    p, n, values = columns.p, columns.n, columns.values
    residuals = values[p] - fit @ values[:p]
    levels = minority_rows(columns.X)
    if levels:
        cut = np.partition(np.abs(residuals), half(n, p) - 1)[half(n, p) - 1]
        for rows in levels:
            middle = min(np.sort(residuals[rows])[[len(rows) // 2, ~(len(rows) // 2)]], key=abs)
            residuals[rows] -= middle if abs(middle) > cut else 0.0
    return np.asarray(np.abs(residuals))


def closest_independent_rows(columns: Columns, size: Floats) -> Ints:
    """Pivoting picks the rows one by one, for a small residual and a direction not yet covered."""
    n, p = columns.n, columns.p
    count = min(n, 2 * p)
    while True:
        pool = np.sort(np.argpartition(size, count - 1)[:count])
        floor = max(np.partition(size[pool], p - 1)[p - 1], 1e-6 * size[pool].max(), 1e-9)
        rows = columns.values[:p].take(pool, axis=1)
        rows /= np.linalg.norm(rows, axis=0) * np.maximum(size[pool], floor)
        upper, order = qr(rows, mode="r", pivoting=True, check_finite=False)
        if count == n or abs(upper[p - 1, p - 1]) > 1e-9 * abs(upper[0, 0]):
            return np.asarray(pool[order[:p]])
        count = min(n, 4 * count)
