"""A distribution that would suit a response better than the normal."""

import numpy as np

from fs_engine.design.outcome import is_count
from fs_engine.design.sample import Sample
from fs_engine.numerics.arrays import Floats
from fs_engine.outliers.screening import Screening, plain_residual
from fs_engine.spec.distributions import DistributionName

_PILE = 0.05
_WIDER, _BEYOND_CHANCE = 1.3, 3.0
_OVERDISPERSED = 1.5
_SKEW = 0.15
_LEAST_ROWS = 30


def better_distribution(sample: Sample, main: Screening) -> DistributionName | None:
    """`main` is of a normal model of the response on its own scale."""
    y, residual = sample.y, plain_residual(sample, main)[main.kept]
    if y.min() < 0 or len(residual) < _LEAST_ROWS:
        return None
    if y.max() == 100 and np.mean((y == 0) | (y == 100)) >= _PILE:
        return "fractional"
    fitted = y[main.kept] - residual
    low, high = np.quantile(fitted, [1 / 3, 2 / 3])
    lower, upper = fitted <= low, fitted >= high
    if not _is_wider(np.abs(residual[upper]), np.abs(residual[lower])):
        return None
    if y.min() <= 1 and is_count(y):
        is_overdispersed = np.sum(residual[upper] ** 2) > _OVERDISPERSED * np.sum(fitted[upper])
        return "negative_binomial" if is_overdispersed else "poisson"
    low, median, high = np.quantile(y, [0.05, 0.5, 0.95])
    if high + low - 2 * median > _SKEW * (high - low):
        return "gamma" if y.min() > 0 else "tweedie"
    return None


def _is_wider(sizes: Floats, others: Floats) -> bool:
    error = np.sqrt(sizes.var() / len(sizes) + others.var() / len(others))
    gap = sizes.mean() - others.mean()
    return bool(sizes.mean() > _WIDER * others.mean() and gap > _BEYOND_CHANCE * error)
