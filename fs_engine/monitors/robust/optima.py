"""The best fit at each of many breakdown points, for a few times the cost of one.

An estimator's local optima move smoothly with its level, and few matter: one for each group of
rows that it can set aside. So each is followed from level to level in a few steps. Random starts
look for new ones at every tenth, and those, with least squares, are also followed back upwards.
On large data all this happens on a sample, and only each level's winner meets all the rows.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fs_engine.families.linear.concentration import fit_subsets
from fs_engine.families.linear.start import candidate_fits, random_subset_count
from fs_engine.monitors.robust.estimators import Estimator
from fs_engine.monitors.robust.problem import RobustProblem
from fs_engine.numerics.arrays import Floats
from fs_engine.numerics.progress import Progress

_LEVEL_GAP_FOR_FRESH_STARTS = 0.099  # A tenth of breakdown point, less room for rounding.
_STARTS_REFINED = 12  # After two steps the ranking is rough, so several go on.
_OPTIMA_FOLLOWED = 3  # Few optima matter, and each costs a descent at every level.
_MOST_STEPS = 200  # A guard: a descent ends at its tolerance.
# Distances between fits: the root mean square of the change in the fitted values, in scales.
_SAME_FIT_DISTANCE, _RIVAL_FIT_DISTANCE = 0.1, 1.5


def best_fits(
    problem: RobustProblem, estimators: Sequence[Estimator], seed: int, progress: Progress
) -> Iterator[tuple[Floats, float]]:
    """The fit and scale of each of `estimators`, which come by falling breakdown point."""
    values, explorer = problem.values, _Explorer.of(problem, np.random.default_rng(seed))
    optima = explorer.local_optima(estimators, progress)
    last = optima[0][0]
    for estimator, fits in zip(estimators, optima, strict=True):
        if explorer.values is not values:
            fits = np.vstack([fits, last])
            fits = fits[np.argsort(estimator.improve(values, fits, 0), kind="stable")]
        last, scale = estimator.finish(values, fits[0], progress)
        if (moved := problem.recentred(last, scale)) is not last:
            other = estimator.finish(values, moved, progress)
            last, scale = other if other[1] <= scale else (last, scale)
        yield last, scale


@dataclass(frozen=True)
class _Explorer:
    problem: RobustProblem
    values: Floats
    """The rows on which optima are followed."""
    random: np.random.Generator
    metric: Floats
    """Turns fits into points whose distances are those between their fitted values."""

    @classmethod
    def of(cls, problem: RobustProblem, random: np.random.Generator) -> "_Explorer":
        p = problem.columns.p
        values = problem.sample(max(5_000, 50 * p), random)
        metric = np.asarray(np.linalg.qr(values[:p].T, mode="r")).T / np.sqrt(values.shape[1])
        return cls(problem, values, random, metric)

    def local_optima(self, estimators: Sequence[Estimator], progress: Progress) -> list[Floats]:
        """For each level a few distinct fits, the best first."""
        p = self.problem.columns.p
        optima, newcomers, searched_at, fits = [], [], np.inf, np.empty((0, p))
        for estimator in estimators:
            progress(0.0)
            fits, fresh = fits.copy(), fits[:0]
            scales = estimator.improve(self.values, fits, _MOST_STEPS)
            if searched_at - estimator.level > _LEVEL_GAP_FOR_FRESH_STARTS:
                searched_at, fresh = estimator.level, self._fresh_fits(estimator, progress)
            fits, scales, new = self._joined(estimator, fits, scales, fresh)
            optima.append((fits, scales))
            newcomers.append(new)

        every_row = np.arange(self.values.shape[1])[None]
        rising = fit_subsets(self.values, every_row, np.zeros(p))[0]
        for index in reversed(range(len(estimators))):
            progress(0.0)
            if len(rising):
                fits, scales, rising = self._joined(estimators[index], *optima[index], rising)
                optima[index] = fits, scales
            rising = np.vstack([rising, newcomers[index]])
        return [fits for fits, _ in optima]

    def _fresh_fits(self, estimator: Estimator, progress: Progress) -> Floats:
        """Two steps from each start, then more from the best (Salibian-Barrera and Yohai, 2006)."""
        p = self.problem.columns.p
        few = self.problem.sample(max(300, 10 * p), self.random)
        fits = candidate_fits(few, random_subset_count(p), self.random)
        scales = estimator.improve(few, fits, 2)
        progress(0.0)
        best = self._worth_keeping(fits, scales, _STARTS_REFINED)
        fits = np.vstack([fits[best], self.problem.recentred(fits[best[0]], scales[best[0]])])
        scales = estimator.improve(few, fits, _MOST_STEPS)
        return fits[self._worth_keeping(fits, scales, _OPTIMA_FOLLOWED)]

    def _joined(
        self, estimator: Estimator, known: Floats, scales: Floats, others: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """The best of `known` and the optima that `others` lead to; their scales; the new ones."""
        fits = np.vstack([known, others])
        if len(others):
            reached = estimator.improve(self.values, fits[len(known) :], _MOST_STEPS)
            scales = np.append(scales, reached)
        best = self._worth_keeping(fits, scales, _OPTIMA_FOLLOWED)
        new = [
            index
            for index in best
            if index >= len(known)
            and (self._distances(known, fits[index]) > _SAME_FIT_DISTANCE * scales[index]).all()
        ]
        return fits[best], scales[best], fits[new]

    def _worth_keeping(self, fits: Floats, scales: Floats, count: int) -> list[int]:
        """The best `count` distinct fits, the best first, and as many that lie far apart.

        One optimum has many near copies. They must not crowd out a rival that wins at other levels.
        """
        order, kept = np.argsort(scales, kind="stable"), []
        for distance in (_SAME_FIT_DISTANCE, _RIVAL_FIT_DISTANCE):
            left, apart = order, distance * scales[order[0]]
            for _ in range(count):
                kept.append(int(left[0]))
                left = left[1:][self._distances(fits[left[1:]], fits[left[0]]) > apart]
                if not len(left):
                    break
        return list(dict.fromkeys(kept))

    def _distances(self, fits: Floats, other: Floats) -> Floats:
        return np.asarray(np.linalg.norm((fits - other) @ self.metric, axis=1))
