"""The score test and the likelihood of a power of the response (Atkinson, 1973).

Write z for the transformed response, d for its derivative in lambda, and g for the subset's mean
of `Powers.log_slopes`: for Box-Cox, the logarithm of its geometric mean. The score is minus the t
of the constructed variable d - g z when it is added to the regression of z.

g changes at every step, but taking g z from d only moves the slope of d on z by g, and leaves its
standard error alone. So one deletion search with the fixed column d gives the whole curve.
"""

from dataclasses import dataclass, replace

import numpy as np

from fs_engine.design.sample import Sample
from fs_engine.families.linear.search import LinearSearch
from fs_engine.inference.added_variable import deletion_tests
from fs_engine.monitors.transformations.powers import Powers
from fs_engine.numerics.arrays import Flags, Floats, Ints
from fs_engine.numerics.columns import Columns
from fs_engine.numerics.least_squares import LeastSquares
from fs_engine.numerics.progress import Progress
from fs_engine.numerics.student import t_bound
from fs_engine.search.moves import Moves


@dataclass(frozen=True)
class PowerFit:
    """One power of the response, fitted to some of the rows."""

    log_likelihood: float
    """Up to a constant that the powers share."""
    score: float
    df: int
    is_exact: bool

    def accepted(self, level: float) -> bool:
        return self.is_exact or not abs(self.score) > t_bound(level, self.df)


def score_search(
    columns: Columns, powers: Powers, rows: Ints, progress: Progress
) -> tuple[Floats, Moves]:
    """Search from `rows`: the score at each m from p + 2 to n, NaN if undefined, and the moves."""
    n, p = columns.n, columns.p
    search = LinearSearch(columns, rows)
    search.run(progress)
    m, tests = np.arange(p + 2, n + 1), search.tests
    means = search.moves.sums(powers.log_slopes)[m] / m
    return _score(columns, tests.t[m], tests.spread_ratio[m], means, m - p - 1), search.moves


@np.errstate(divide="ignore", invalid="ignore")
def power_fit(sample: Sample, powers: Powers, power: float, rows: Flags) -> PowerFit:
    columns = score_columns(sample, powers, power)
    fit, mean = LeastSquares.of(columns, rows), powers.log_slopes[rows].mean()
    left, df = fit.factor[fit.rank :, fit.rank :], fit.rows - fit.rank
    cross, sizes = left.T @ left, np.square(fit.factor[:, fit.rank :]).sum(axis=0)
    scale = max(fit.scale(), columns.finest_scale)
    log_likelihood = powers.log_jacobians(power)[rows].sum() - fit.rows * np.log(scale)
    ratio = cross[0, 0] / cross[1, 1]
    t = deletion_tests(cross, sizes, float(df))[0]
    score = float(_score(columns, np.array(t), ratio, mean, np.array(df - 1)))
    return PowerFit(log_likelihood, score, df - 1, scale == columns.finest_scale)


def score_columns(sample: Sample, powers: Powers, power: float) -> Columns:
    return replace(sample, y=powers.values(power)).columns(powers.derivatives(power)[:, None])


@np.errstate(invalid="ignore", over="ignore")
def _score(columns: Columns, t: Floats, spread_ratio: Floats, mean: Floats, df: Ints) -> Floats:
    """From the t of d. The slope of d on z has the variance 1 / (spread_ratio (df + t^2))."""
    shift = mean * np.sqrt(spread_ratio) * (columns.scales[-2] / columns.scales[-1])
    score = shift * np.sqrt(df + t * t) - t
    return np.asarray(np.where(np.isinf(t), (shift - np.sign(t)) * np.inf, score))
