"""How a response scatters about a model's mean, and how that mean follows from the predictors."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from fs_engine.design.outcome import Outcome
from fs_engine.design.sample import Sample
from fs_engine.distributions import kernels
from fs_engine.numerics.arrays import Flags, Floats
from fs_engine.spec.distributions import DistributionName, Link

_VARIANCES = {
    "normal": kernels.NORMAL,
    "binomial": kernels.BINOMIAL,
    "fractional": kernels.BINOMIAL,
    "poisson": kernels.POISSON,
    "negative_binomial": kernels.NEGATIVE_BINOMIAL,
    "gamma": kernels.GAMMA,
    "tweedie": kernels.TWEEDIE,
}
_EDGE = 1e-15
_LINK_FUNCTIONS: dict[str, Callable[[Floats], Floats]] = {
    "identity": np.asarray,
    "log": np.log,
    "logit": special.logit,
    "probit": special.ndtri,
    "cloglog": lambda mean: np.log(-np.log1p(-mean)),
    "inverse": np.reciprocal,
}


class Working(NamedTuple):
    """A model made linear about its present fit, with an entry for every row."""

    mean: Floats
    loss: Floats
    """The weighted deviance."""
    root: Floats
    """Of the working weight, with the sign of the link's slope."""
    pearson: Floats
    """The weighted residual over its standard deviation."""

    @property
    def score(self) -> Floats:
        """The derivative of the log-likelihood in the linear predictor."""
        return self.root * self.pearson

    @property
    def shift(self) -> Floats:
        """The working response less the linear predictor. 0 for a row of no weight."""
        zeros = np.zeros(len(self.root))
        return np.divide(self.pearson, self.root, out=zeros, where=self.root**2 > 0)

    def residual(self, y: Floats) -> Floats:
        """The weighted deviance residual."""
        return np.asarray(np.sign(y - self.mean) * np.sqrt(self.loss))


@dataclass(frozen=True)
class Distribution:
    name: DistributionName = "normal"
    link: Link = "identity"
    shape: float = 1.0
    """Tweedie's power, or the negative binomial's alpha."""

    @classmethod
    def of(cls, outcome: Outcome) -> "Distribution":
        return cls(outcome.distribution, outcome.link, outcome.tweedie_power or 1.0)

    @property
    def is_normal(self) -> bool:
        return self.name == "normal"

    @property
    def is_share(self) -> bool:
        """Whether the response lies between 0 and 1."""
        return _VARIANCES[self.name] == kernels.BINOMIAL

    @property
    def codes(self) -> kernels.Codes:
        link = kernels.LINKS.index(self.link)
        return kernels.Codes(_VARIANCES[self.name], link, float(self.shape))

    def is_binary(self, sample: Sample) -> bool:
        return self.name == "binomial" and not sample.has_trials

    def has_unit_dispersion(self, sample: Sample) -> bool:
        """Only a single trial cannot be overdispersed, and weights would hide even its scale."""
        return self.is_binary(sample) and sample.weights is None

    def at_edge(self, y: Floats) -> Flags:
        """The rows that only an infinite predictor fits exactly."""
        return np.asarray(((y == 0) & (not self.is_normal)) | ((y == 1) & self.is_share))

    def inside(self, mean: Floats) -> Floats:
        """A learner's predictions, moved just inside the range."""
        if self.is_normal:
            return mean
        return np.clip(mean, _EDGE, 1 - _EDGE) if self.is_share else np.maximum(mean, 1e-60)

    def predictor(self, mean: Floats) -> Floats:
        return _LINK_FUNCTIONS[self.link](self.inside(mean))

    def mean(self, predictor: Floats) -> Floats:
        return self.working(predictor, predictor).mean if not self.is_normal else predictor

    def shifted(self, mean: Floats, offset: Floats | None) -> Floats:
        """From the mean at an offset of 0."""
        return mean if offset is None else self.mean(self.predictor(mean) + offset)

    def working(self, y: Floats, predictor: Floats, weights: Floats | None = None) -> Working:
        scratch, codes = np.empty((kernels.SCRATCH_ROWS, len(y))), self.codes
        kernels.fill_means(codes.link, np.array(predictor, np.float64), scratch)
        weights = np.ones(len(y)) if weights is None else np.array(weights, np.float64)
        kernels.fill_losses(codes, np.array(y, np.float64), weights, scratch)
        return Working(scratch[kernels.MEAN], *scratch[kernels.LOSS :])

    def residual(self, y: Floats, mean: Floats) -> Floats:
        """The deviance residual: its square is the row's loss, and its sign that of y - mean."""
        if self.is_normal:
            return y - mean
        return np.asarray(np.sign(y - mean) * np.sqrt(self.working(y, self.predictor(mean)).loss))


NORMAL = Distribution()
LOGISTIC = Distribution("binomial", "logit")
