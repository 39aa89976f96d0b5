"""The best fit at each of many breakdown points, for little more than the cost of one.

An estimator's local optima move smoothly with its level, and there are few: one for each group of
rows that it can set aside. So each is followed from level to level in a few steps. Random starts
look for new ones at every tenth, and those, with least squares, are also followed back upwards.
On large data all this happens on a sample, and only each level's winner meets all the rows.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from fs_engine.arrays import Floats
from fs_engine.linear.concentration import fit_subsets
from fs_engine.linear.start import candidate_fits
from fs_engine.parts import Progress
from fs_engine.robust.estimators import Estimator
from fs_engine.robust.problem import Problem

_RANDOM_STARTS = 500
_FRESH_EVERY = 0.099
_PROMISING = 20
_FOLLOWED = 4
_STEPS = 200
_SAME = 0.05
"""Fits whose coefficients differ by less than this many scales are one optimum."""


def best_fits(
    problem: Problem, estimators: Sequence[Estimator], seed: int, progress: Progress
) -> Iterator[tuple[Floats, float]]:
    """The fit and scale of each of `estimators`, which come by falling breakdown point."""
    p, values, random = problem.columns.p, problem.values, np.random.default_rng(seed)
    sample = problem.sample(max(5_000, 50 * p), random)
    optima = _local_optima(problem, sample, estimators, random, progress)
    last = optima[0][0]
    for estimator, fits in zip(estimators, optima, strict=True):
        if sample is not values:
            fits = np.vstack([fits, last])
            fits = fits[np.argsort(estimator.improve(values, fits, 0), kind="stable")]
        last, scale = estimator.finish(values, fits[0], progress)
        if (moved := problem.recentred(last, scale)) is not last:
            other = estimator.finish(values, moved, progress)
            last, scale = other if other[1] <= scale else (last, scale)
        yield last, scale


def _local_optima(
    problem: Problem,
    values: Floats,
    estimators: Sequence[Estimator],
    random: np.random.Generator,
    progress: Progress,
) -> list[Floats]:
    """For each level a few distinct fits, the best first."""
    p, n = problem.columns.p, values.shape[1]
    few = problem.sample(max(300, 10 * p), random)
    starts = candidate_fits(few, _RANDOM_STARTS if p <= 50 else 50, random)
    found, newcomers, searched_at = [], [], np.inf
    fits = np.empty((0, p))
    for estimator in estimators:
        progress(0.0)
        fits, fresh = fits.copy(), fits[:0]
        scales = estimator.improve(values, fits, _STEPS)
        if searched_at - estimator.level > _FRESH_EVERY:
            searched_at, fresh = (
                estimator.level,
                _fresh_fits(problem, few, estimator, starts, progress),
            )
        fits, scales, new = _joined(estimator, values, fits, scales, fresh)
        found.append((fits, scales))
        newcomers.append(new)

    rising = fit_subsets(values, np.arange(n)[None], np.zeros(p))[0]
    for index in reversed(range(len(estimators))):
        progress(0.0)
        fits, scales, rising = _joined(estimators[index], values, *found[index], rising)
        found[index], rising = (fits, scales), np.vstack([rising, newcomers[index]])
    return [fits for fits, _ in found]


def _fresh_fits(
    problem: Problem, values: Floats, estimator: Estimator, starts: Floats, progress: Progress
) -> Floats:
    """Salibian-Barrera and Yohai's scheme: two steps from every start, then more from the best."""
    fits = starts.copy()
    scales = estimator.improve(values, fits, 2)
    progress(0.0)
    best = np.argsort(scales, kind="stable")[:_PROMISING]
    fits = np.vstack([fits[best], problem.recentred(fits[best[0]], scales[best[0]])])
    return fits[_distinct(fits, estimator.improve(values, fits, _STEPS))]


def _joined(
    estimator: Estimator, values: Floats, known: Floats, scales: Floats, others: Floats
) -> tuple[Floats, Floats, Floats]:
    """The best optima among `known` and those that `others` lead to; their scales; the new ones."""
    fits = np.vstack([known, others])
    if len(others):
        scales = np.append(scales, estimator.improve(values, fits[len(known) :], _STEPS))
    best = _distinct(fits, scales)
    new = [i for i in best if i >= len(known) and _differs(fits[i], scales[i], known)]
    return fits[best], scales[best], fits[new]


def _distinct(fits: Floats, scales: Floats) -> list[int]:
    best: list[int] = []
    for index in np.argsort(scales, kind="stable").tolist():
        if len(best) < _FOLLOWED and (not best or _differs(fits[index], scales[index], fits[best])):
            best.append(index)
    return best


def _differs(fit: Floats, scale: float, others: Floats) -> bool:
    return bool((np.abs(others - fit).max(axis=1) > _SAME * scale).all())
