"""A distribution that would suit a response better than the normal."""

import numpy as np

from fs_engine.design.outcome import is_count
from fs_engine.design.sample import Sample
from fs_engine.numerics.arrays import Floats
from fs_engine.outliers.screening import Screening, plain_residual
from fs_engine.spec.distributions import DistributionName

_SHARE_AT_0_OR_100 = 0.05  # Of the rows. Few other responses pile up at just those values.
_LEAST_GROWTH = 1.3  # From the bottom third of the fit to the top. Less does little harm.
_LEAST_GROWTH_Z = 3.0  # In standard errors: strict, since the advice is to change model.
_OVERDISPERSED_RATIO = 1.5  # Of the variance to the mean, which is 1 for a Poisson count.
_LEAST_SKEW = 0.15  # Quantile skewness: 0 for the normal, and 0.56 for the exponential.
_LEAST_ROWS_TO_ADVISE = 30  # Leaves ten rows in each third to measure its spread.


def better_distribution(sample: Sample, main: Screening) -> DistributionName | None:
    """`main` is of a normal model of the response on its own scale."""
    y, residual = sample.y, plain_residual(sample, main)[main.kept]
    if y.min() < 0 or len(residual) < _LEAST_ROWS_TO_ADVISE:
        return None
    if y.max() == 100 and np.mean((y == 0) | (y == 100)) >= _SHARE_AT_0_OR_100:
        return "fractional"
    fitted = y[main.kept] - residual
    low, high = np.quantile(fitted, [1 / 3, 2 / 3])
    lower, upper = fitted <= low, fitted >= high
    if not _is_wider(np.abs(residual[upper]), np.abs(residual[lower])):
        return None
    if y.min() <= 1 and is_count(y):
        squares, means = np.sum(residual[upper] ** 2), np.sum(fitted[upper])
        return "negative_binomial" if squares > _OVERDISPERSED_RATIO * means else "poisson"
    low, median, high = np.quantile(y, [0.05, 0.5, 0.95])
    if high + low - 2 * median > _LEAST_SKEW * (high - low):
        return "gamma" if y.min() > 0 else "tweedie"
    return None


def _is_wider(sizes: Floats, others: Floats) -> bool:
    error = np.sqrt(sizes.var() / len(sizes) + others.var() / len(others))
    gap = sizes.mean() - others.mean()
    return bool(sizes.mean() > _LEAST_GROWTH * others.mean() and gap > _LEAST_GROWTH_Z * error)
