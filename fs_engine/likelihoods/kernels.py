"""Links, variances and deviances, a block of rows at a time. Each formula stands here alone."""

import math
from typing import NamedTuple

import numpy as np

from fs_engine.numerics.arrays import Floats
from fs_engine.numerics.compiled import inlined_kernel, inner_kernel
from fs_engine.numerics.elementary import exp, log

LINKS = ("identity", "log", "logit", "probit", "cloglog", "inverse")
_IDENTITY, _LOG, _LOGIT, _PROBIT, _CLOGLOG, _INVERSE = range(len(LINKS))
NORMAL, BINOMIAL, POISSON, NEGATIVE_BINOMIAL, GAMMA, TWEEDIE = range(6)

MEAN, REST, SLOPE, BEYOND, LOSS, ROOT, PEARSON = range(7)
"""The rows of a block's scratch. `REST` is 1 less the mean, without cancelling. `SLOPE` is the
mean's derivative. `ROOT` is the root of the working weight, and `LOSS` the weighted deviance."""
SCRATCH_ROWS = PEARSON + 1

_TINY = 1e-300  # Keeps a logarithm finite at 0.
# Where each link is cut off, to stay within floating point. The loss goes on in a straight line.
_LOWEST = (-np.inf, -150.0, -150.0, -17.0, -150.0, -np.inf)
_HIGHEST = (np.inf, 150.0, 150.0, 17.0, 5.0, np.inf)


class Codes(NamedTuple):
    variance: int
    link: int
    shape: float
    """Tweedie's power, or the negative binomial's alpha."""


@inner_kernel
def fill_means(link: int, predictor: Floats, scratch: Floats) -> None:
    n, lowest, highest = len(predictor), _LOWEST[link], _HIGHEST[link]
    mean, rest, slope, beyond = scratch[MEAN], scratch[REST], scratch[SLOPE], scratch[BEYOND]
    for i in range(n):
        mean[i] = min(max(predictor[i], lowest), highest)
        beyond[i] = predictor[i] - mean[i]
    if link == _LOGIT:
        for i in range(n):
            odds = exp(mean[i])
            rest[i] = 1.0 / (1.0 + odds)
            mean[i] = odds * rest[i]
            slope[i] = mean[i] * rest[i]
    elif link == _LOG:
        for i in range(n):
            mean[i] = slope[i] = exp(mean[i])
    elif link == _PROBIT:
        for i in range(n):
            x = mean[i] / math.sqrt(2.0)
            mean[i], rest[i] = math.erfc(-x) / 2, math.erfc(x) / 2
            slope[i] = exp(-x * x) / math.sqrt(2 * math.pi)
    elif link == _CLOGLOG:
        for i in range(n):
            hazard = exp(mean[i])
            mean[i], rest[i] = -math.expm1(-hazard), exp(-hazard)
            slope[i] = hazard * rest[i]
    elif link == _INVERSE:
        for i in range(n):
            mean[i] = 1.0 / mean[i]
            slope[i] = -mean[i] * mean[i]
    else:
        for i in range(n):
            slope[i] = 1.0


@inlined_kernel
def _log_ratio(y: float, mean: float) -> float:
    """Finite at y = 0, where it is only ever multiplied by y."""
    return log(max(y / mean, _TINY))


@inner_kernel
def fill_losses(codes: Codes, y: Floats, weight: Floats, scratch: Floats) -> None:
    """After `fill_means`. A mean outside the distribution's range has an infinite loss."""
    n, kind, shape = len(y), codes.variance, codes.shape
    mean, rest, slope, beyond = scratch[MEAN], scratch[REST], scratch[SLOPE], scratch[BEYOND]
    half, variance, gap = scratch[LOSS], scratch[ROOT], scratch[PEARSON]
    for i in range(n):
        gap[i] = y[i] - mean[i]
    if kind == BINOMIAL:
        for i in range(n):
            half[i] = y[i] * _log_ratio(y[i], mean[i]) + (1 - y[i]) * _log_ratio(1 - y[i], rest[i])
            variance[i], gap[i] = mean[i] * rest[i], y[i] * rest[i] - (1 - y[i]) * mean[i]
    elif kind == POISSON:
        for i in range(n):
            half[i], variance[i] = y[i] * _log_ratio(y[i], mean[i]) - gap[i], mean[i]
    elif kind == NEGATIVE_BINOMIAL:
        for i in range(n):
            spread = log((1 + shape * y[i]) / (1 + shape * mean[i])) * (y[i] + 1 / shape)
            half[i] = y[i] * _log_ratio(y[i], mean[i]) - spread
            variance[i] = mean[i] * (1 + shape * mean[i])
    elif kind == GAMMA:
        for i in range(n):
            half[i], variance[i] = gap[i] / mean[i] - _log_ratio(y[i], mean[i]), mean[i] * mean[i]
    elif kind == TWEEDIE:
        for i in range(n):
            variance[i] = exp(shape * log(max(mean[i], _TINY)))
            of_y = exp((2 - shape) * log(max(y[i], _TINY))) * (y[i] > 0) / (1 - shape) / (2 - shape)
            half[i] = of_y + mean[i] / variance[i] * (mean[i] / (2 - shape) - y[i] / (1 - shape))
    else:
        for i in range(n):
            half[i], variance[i] = gap[i] * gap[i] / 2, 1.0
    least = -np.inf if kind == NORMAL else 0.0
    for i in range(n):
        is_valid, precision = least < mean[i] < np.inf, math.sqrt(weight[i] / variance[i])
        root, pearson = slope[i] * precision, gap[i] * precision
        loss = 2 * (weight[i] * half[i] - root * pearson * beyond[i])
        half[i] = max(loss, 0.0) if is_valid else (np.inf if weight[i] > 0 else 0.0)
        variance[i], gap[i] = (root, pearson) if is_valid else (0.0, 0.0)
