"""One side of the errors, as half of a t distribution."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from fs_engine.numerics.arrays import Floats
from fs_engine.numerics.student import t_chance

NORMAL_TAIL_DF = 1e6  # Stands for the normal, yet keeps the t's log-gamma terms accurate.
# With fewer than 4 degrees of freedom, a tail would swallow a far cluster.
_DF = np.array([NORMAL_TAIL_DF, 24.0, 12.0, 8.0, 6.0, 5.0, 4.0])[:, None]
_LOG_DENSITY_AT_0 = special.gammaln((_DF + 1) / 2) - special.gammaln(_DF / 2) - np.log(_DF) / 2
_LEAST_GAIN_OVER_NORMAL = 1.0  # In log-likelihood: Akaike's price of one parameter.
_COARSE_LOG_SCALES = np.linspace(-0.75, 0.75, 7)
_FINE_LOG_SCALES = np.linspace(-0.18, 0.18, 7)
_RESIDUAL_BINS = 60  # So that the cost of a likelihood does not grow with the rows.


@dataclass(frozen=True)
class Tail:
    scale: float
    df: float
    gain: float
    """In log-likelihood, of the best t over the normal."""

    @classmethod
    def of(cls, sizes: Floats, cut: float) -> "Tail":
        """By maximum likelihood, from the sizes below `cut`, beyond which the others were removed.

        That tells a tail from a cluster: an empty stretch before the cut is evidence of a light
        tail, and sizes that run up to it are evidence of a heavy one.
        """
        squares, counts = _grouped(sizes * sizes)
        rows, log_scale = len(sizes), np.full(_DF.shape, np.log(squares @ counts / len(sizes)) / 2)
        for offsets in (_COARSE_LOG_SCALES, _FINE_LOG_SCALES):
            tried = log_scale + offsets
            logs = np.log1p((np.exp(-2 * tried) / _DF)[..., None] * squares) @ counts
            seen = 2 * special.stdtr(_DF, cut * np.exp(-tried)) - 1
            likelihood = rows * (_LOG_DENSITY_AT_0 - tried - np.log(seen)) - (_DF + 1) / 2 * logs
            offset, peak = _peaks(offsets, likelihood)
            log_scale = log_scale + offset[:, None]
        gain = float(peak.max() - peak[0])
        best = int(peak.argmax()) if gain > _LEAST_GAIN_OVER_NORMAL else 0
        return cls(float(np.exp(log_scale[best, 0])), float(_DF[best, 0]), gain)

    def chance(self, sizes: Floats, residual_df: float) -> Floats:
        """Of a larger size. A scale from few rows is uncertain, which also lengthens the tail."""
        return t_chance(sizes / self.scale, min(self.df, residual_df))


def _grouped(squares: Floats) -> tuple[Floats, Floats]:
    """Means and counts of neighbouring values. The largest values stand alone."""
    if len(squares) <= _RESIDUAL_BINS:
        return squares, np.ones(len(squares))
    ends = np.unique((len(squares) ** np.linspace(0, 1, _RESIDUAL_BINS)).round().astype(np.int64))
    firsts = np.append(0, ends[:-1])
    counts = (ends - firsts).astype(np.float64)
    return np.add.reduceat(np.sort(squares)[::-1], firsts) / counts, counts


def _peaks(grid: Floats, values: Floats) -> tuple[Floats, Floats]:
    """The place and height of each row's maximum, by a parabola through three of its points."""
    middle, rows = np.clip(values.argmax(axis=1), 1, len(grid) - 2), np.arange(len(values))
    before, at, after = values[rows, middle - 1], values[rows, middle], values[rows, middle + 1]
    slope, curvature = (after - before) / 2, np.minimum(before - 2 * at + after, -1e-12)
    step = np.clip(-slope / curvature, -1.0, 1.0)
    return grid[middle] + step * (grid[1] - grid[0]), at + step * (slope + step * curvature / 2)
