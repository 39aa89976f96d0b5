"""Dunn and Smyth's quantile residuals, which are normal however discrete the response is."""

import numpy as np
from scipy import special

from fs_engine.likelihoods.base import TINY
from fs_engine.numerics.arrays import Floats

_LEAST_ALPHA = 1e-6  # Below it a negative binomial is a Poisson, to any sample's precision.


def randomised(below: Floats, at: Floats, above: Floats, deviance_residual: Floats) -> Floats:
    """From the chances of less than, just, and more than each value.

    Where a tail's chance underflows, the deviance residual still ranks the rows.
    """
    share = np.random.default_rng(0).uniform(0.02, 0.98, len(at))
    below, above = below + share * at, above + (1 - share) * at
    tail = np.minimum(below, above)
    z = special.ndtri(np.maximum(tail, TINY)) * np.where(below < above, 1, -1)
    return np.asarray(np.where(tail > TINY, z, z + deviance_residual))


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


def count_chances(y: Floats, mean: Floats, alpha: float) -> tuple[Floats, Floats, Floats]:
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


def tweedie_chances(
    y: Floats, mean: Floats, power: float, dispersion: Floats
) -> tuple[Floats, Floats, Floats]:
    """The chance of zero is exact. The other amounts are taken as gamma, with the right moments."""
    claims = mean ** (2 - power) / (dispersion * (2 - power))
    none, some = np.exp(-claims), -np.expm1(-claims)
    shape = 1 / np.maximum(some * dispersion * mean ** (power - 2) - none, 1e-9)
    scaled = y * some / mean * shape
    below = np.where(y > 0, none + some * special.gammainc(shape, scaled), 0.0)
    return below, np.where(y > 0, 0.0, none), some * special.gammaincc(shape, scaled)
