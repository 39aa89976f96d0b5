"""Residuals that are standard normal under a fitted law, however discrete or skewed that is."""

from dataclasses import replace

import numpy as np
from scipy import special

from fs_engine.design.sample import Sample
from fs_engine.distributions import Distribution, Working
from fs_engine.numerics.arrays import Flags, Floats
from fs_engine.numerics.sampling import spread_of

_LEAST_ALPHA = 1e-6
_LEAST_CHANCE = 1e-300
_ROWS_FOR_ALPHA = 30_000


def normal_residuals(
    distribution: Distribution, sample: Sample, working: Working, kept: Flags, df: float
) -> Floats:
    """The dispersion is that of the rows kept.

    Counts and amounts with zeros get Dunn and Smyth's randomised quantile residual. For the others
    the deviance residual is close enough to normal.
    """
    y, mean, free = sample.y, working.mean, max(np.count_nonzero(kept) - df, 1.0)
    signed = working.residual(y)
    signed /= np.sqrt(max(working.loss[kept].sum() / free, _LEAST_CHANCE))
    if distribution.name == "gamma" or distribution.is_share:
        return np.asarray(signed)
    mean = distribution.inside(mean)
    if distribution.name == "tweedie":
        dispersion = np.sum(working.pearson[kept] ** 2) / free / sample.row_weights
        below, at, above = _tweedie(y, mean, distribution.shape, dispersion)
    else:
        below, at, above = _counts(y, mean, moment_alpha(y[kept], mean[kept]))
    share = np.random.default_rng(0).uniform(0.02, 0.98, len(y))
    below, above = below + share * at, above + (1 - share) * at
    tail = np.minimum(below, above)
    z = special.ndtri(np.maximum(tail, _LEAST_CHANCE)) * np.where(below < above, 1, -1)
    return np.asarray(np.where(tail > _LEAST_CHANCE, z, z + signed))


def with_own_shape(distribution: Distribution, sample: Sample, mean: Floats) -> Distribution:
    """A family's negative binomial has an alpha of 1, so that models compare. A variance needs
    that of these rows.
    """
    if distribution.name != "negative_binomial":
        return distribution
    some = spread_of(np.arange(len(sample)), _ROWS_FOR_ALPHA)
    own = sample.take(some)
    alpha = likeliest_alpha(own.y, distribution.inside(mean[some]), own.weights)
    return replace(distribution, shape=alpha)


def moment_alpha(y: Floats, mean: Floats) -> float:
    """Of a variance mean + alpha mean^2. Rows are weighted so that large ones cannot rule."""
    weights = 1 / (1 + mean) ** 2
    return max(float(weights @ ((y - mean) ** 2 - mean) / (weights @ mean**2)), _LEAST_ALPHA)


def likeliest_alpha(y: Floats, mean: Floats, weights: Floats | None) -> float:
    """The negative binomial's, by bisection of its score."""
    values, place = np.unique(y, return_inverse=True)
    low, high = np.log(1e-3), -np.log(_LEAST_ALPHA)
    for _ in range(36):
        size = np.exp(middle := (low + high) / 2)
        score = (special.digamma(values + size) - special.digamma(size))[place]
        score += (mean - y) / (size + mean) - np.log1p(mean / size)
        low, high = (middle, high) if np.average(score, weights=weights) > 0 else (low, middle)
    return float(np.exp(-low))


def _counts(y: Floats, mean: Floats, alpha: float) -> tuple[Floats, Floats, Floats]:
    """The chances of less than, just, and more than each count, under a negative binomial."""
    size, ratio = 1 / alpha, alpha * mean / (1 + alpha * mean)
    ways = special.gammaln(y + size) - special.gammaln(size) - special.gammaln(y + 1)
    at = np.exp(ways + special.xlogy(y, ratio) - size * np.log1p(alpha * mean))
    below, above, high = np.zeros(len(y)), np.empty(len(y)), y > mean
    low = ~high & (y > 0)
    below[low] = special.betainc(size, y[low], 1 - ratio[low])
    above[high] = special.betainc(y[high] + 1, size, ratio[high])
    above[~high], below[high] = (1 - at - below)[~high].clip(0), (1 - at - above)[high].clip(0)
    return below, at, above


def _tweedie(
    y: Floats, mean: Floats, power: float, dispersion: Floats
) -> tuple[Floats, Floats, Floats]:
    """The chance of zero is exact. The other amounts are taken as gamma, with the right moments."""
    claims = mean ** (2 - power) / (dispersion * (2 - power))
    none, some = np.exp(-claims), -np.expm1(-claims)
    shape = 1 / np.maximum(some * dispersion * mean ** (power - 2) - none, 1e-9)
    scaled = y * some / mean * shape
    below = np.where(y > 0, none + some * special.gammainc(shape, scaled), 0.0)
    return below, np.where(y > 0, 0.0, none), some * special.gammaincc(shape, scaled)
