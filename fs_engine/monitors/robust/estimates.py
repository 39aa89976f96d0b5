"""Each estimator's fits at all of its levels, with their t statistics."""

from collections.abc import Iterable, Sequence

import numpy as np
from pydantic import BaseModel

from fs_engine.monitors.robust.biweight import breakdown_point, efficiency, tuning
from fs_engine.monitors.robust.estimators import Biweight, Estimator, TrimmedSquares
from fs_engine.monitors.robust.optima import best_fits
from fs_engine.monitors.robust.problem import RobustProblem
from fs_engine.numerics.arrays import Floats, StoredFloats, StoredInts
from fs_engine.numerics.progress import Progress
from fs_engine.outliers.envelopes import bonferroni_bound


class Estimates(BaseModel):
    """One entry a level. Fits and scales are in the units of the problem."""

    levels: list[float]
    fits: StoredFloats
    scales: StoredFloats
    t: StoredFloats
    outlier_counts: StoredInts


def lts_estimates(
    problem: RobustProblem, levels: list[float], seed: int, progress: Progress
) -> Estimates:
    estimators = [TrimmedSquares(level, problem.finest_scale) for level in levels]
    return _estimates(problem, estimators, best_fits(problem, estimators, seed, progress), progress)


def s_estimates(
    problem: RobustProblem, levels: list[float], seed: int, progress: Progress
) -> Estimates:
    estimators = [
        Biweight(level, problem.finest_scale, constant)
        for level, constant in zip(levels, tuning(breakdown_point, levels).tolist(), strict=True)
    ]
    return _estimates(problem, estimators, best_fits(problem, estimators, seed, progress), progress)


def mm_estimates(
    problem: RobustProblem, levels: list[float], start: Floats, scale: float, progress: Progress
) -> Estimates:
    """Each begins at the S estimate, as the definition asks, and not at the level before."""
    estimators = [
        Biweight(level, problem.finest_scale, constant, scale)
        for level, constant in zip(levels, tuning(efficiency, levels).tolist(), strict=True)
    ]
    fits = (estimator.finish(problem.values, start, progress) for estimator in estimators)
    return _estimates(problem, estimators, fits, progress)


def cutoff(problem: RobustProblem) -> float:
    """The most robust S scale is about half as efficient as s, so it has half the freedom."""
    return bonferroni_bound(problem.columns.n, (problem.columns.n - problem.columns.p) / 2)


def is_exact(problem: RobustProblem, scale: float) -> bool:
    return scale < 1.001 * problem.finest_scale


def _estimates(
    problem: RobustProblem,
    estimators: Sequence[Estimator],
    optima: Iterable[tuple[Floats, float]],
    progress: Progress,
) -> Estimates:
    count, p, bound = len(estimators), problem.columns.p, cutoff(problem)
    fits, t = np.full((2, count, p), np.nan)
    scales, outlier_counts = np.empty(count), np.empty(count, np.int64)
    for index, (fit, scale) in enumerate(optima):
        fits[index], scales[index], scaled = fit, scale, problem.residuals(fit) / scale
        outlier_counts[index] = np.count_nonzero(np.abs(scaled) > bound)
        if not is_exact(problem, scale):
            errors = problem.unit_errors(estimators[index].precision(scaled, p))
            t[index] = problem.coefficients(fit) / (scale * errors)
        progress((index + 1) / count)
    levels = [estimator.level for estimator in estimators]
    return Estimates(levels=levels, fits=fits, scales=scales, t=t, outlier_counts=outlier_counts)
