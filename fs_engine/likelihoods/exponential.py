"""The likelihoods of generalised linear models. Their formulas are in `kernels.py`."""

from dataclasses import replace
from typing import ClassVar, Self

import numpy as np

from fs_engine.likelihoods import kernels, quantiles
from fs_engine.likelihoods.base import Likelihood, Observed, Working
from fs_engine.numerics.arrays import Flags, Floats
from fs_engine.spec.distributions import DistributionName

_LEAST_SHARE = 1e-15  # The nearest to 1 that a double can tell from it, with a little to spare.
_LEAST_MEAN = 1e-60  # Its square and its inverse's are still within floating point.


class Normal(Likelihood):
    name: ClassVar[DistributionName] = "normal"
    is_normal = True


class _NonNegative(Likelihood):
    by_deviance = True

    def is_valid(self, y: Floats) -> Flags:
        return y >= 0

    def events(self, y: Floats, trials: Floats | None = None) -> float:
        return int(np.count_nonzero(y > 0))

    def at_edge(self, y: Floats) -> Flags:
        return np.asarray(y == 0)

    def inside(self, mean: Floats) -> Floats:
        return np.maximum(mean, _LEAST_MEAN)

    def residual(self, y: Floats, mean: Floats) -> Floats:
        return np.asarray(np.sign(y - mean) * np.sqrt(self.working(y, self.predictor(mean)).loss))


class Fractional(_NonNegative):
    name: ClassVar[DistributionName] = "fractional"
    variance, is_share = kernels.BINOMIAL, True
    rule = "A share is from 0 to 1: divide a percentage by 100."

    def is_valid(self, y: Floats) -> Flags:
        return (y >= 0) & (y <= 1)

    def events(self, y: Floats, trials: Floats | None = None) -> float:
        """Of the rarer outcome."""
        tried = 1.0 if trials is None else trials
        return float(min(np.ceil(y * tried).clip(0, tried).sum(), np.ceil((1 - y) * tried).sum()))

    def at_edge(self, y: Floats) -> Flags:
        return np.asarray((y == 0) | (y == 1))

    def inside(self, mean: Floats) -> Floats:
        return np.clip(mean, _LEAST_SHARE, 1 - _LEAST_SHARE)


class Binomial(Fractional):
    name: ClassVar[DistributionName] = "binomial"
    counts_events = True

    def is_binary(self, sample: Observed) -> bool:
        return not sample.has_trials


class Poisson(_NonNegative):
    name: ClassVar[DistributionName] = "poisson"
    variance, counts_events = kernels.POISSON, True
    rule = "A count cannot be negative."

    def normal_residuals(
        self, y: Floats, weights: Floats, at: Working, kept: Flags, df: float
    ) -> Floats:
        """Under a negative binomial, since real counts are overdispersed."""
        mean = self.inside(at.mean)
        chances = quantiles.count_chances(y, mean, quantiles.moment_alpha(y[kept], mean[kept]))
        return quantiles.randomised(*chances, super().normal_residuals(y, weights, at, kept, df))


class NegativeBinomial(Poisson):
    """A family's has an alpha of 1, so that models compare. A fit estimates its own."""

    name: ClassVar[DistributionName] = "negative_binomial"
    variance, counts_events = kernels.NEGATIVE_BINOMIAL, False
    has_free_shape = True

    def with_shape_of(self, y: Floats, mean: Floats, weights: Floats | None) -> Self:
        return replace(self, shape=quantiles.likeliest_alpha(y, self.inside(mean), weights))


class Gamma(_NonNegative):
    name: ClassVar[DistributionName] = "gamma"
    variance = kernels.GAMMA
    rule = "A gamma response must be positive. With zeros, use tweedie."

    def is_valid(self, y: Floats) -> Flags:
        return y > 0


class Tweedie(_NonNegative):
    name: ClassVar[DistributionName] = "tweedie"
    variance = kernels.TWEEDIE
    rule = "A tweedie response cannot be negative."

    def normal_residuals(
        self, y: Floats, weights: Floats, at: Working, kept: Flags, df: float
    ) -> Floats:
        dispersion = np.sum(at.pearson[kept] ** 2) / df / weights
        chances = quantiles.tweedie_chances(y, self.inside(at.mean), self.shape, dispersion)
        return quantiles.randomised(*chances, super().normal_residuals(y, weights, at, kept, df))
