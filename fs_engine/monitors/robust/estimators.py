"""The three estimators, each at one level.

Their standard errors come from the weighted cross-products of the predictors, so that a bad
leverage point, which has no weight, lends no precision (Yohai, Stahel and Zamar, 1991).
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from fs_engine.families.linear.concentration import concentrate, fit_subsets
from fs_engine.families.linear.start import half
from fs_engine.monitors.robust.biweight import descend, slope_variation
from fs_engine.numerics.arrays import Floats
from fs_engine.numerics.progress import Progress
from fs_engine.outliers.envelopes import truncation_factor

# Steps, as shares of the reach, at which a descent ends: to rank rival fits, and to report one.
_RANKING_TOLERANCE, _FINAL_TOLERANCE = 1e-4, 1e-8
_MOST_STEPS = 2_000  # Only a guard against a descent that never settles.
_CELLS_BETWEEN_REPORTS = 10_000_000  # So that a kernel returns soon, and can be cancelled.
_NEGLIGIBLE_GAIN = 0.01
"""In units of the residual variance, where 1 is about one standard error in the coefficients."""


class Estimator(Protocol):
    """`values` holds p predictor columns and then the response. A lower scale is a better fit."""

    @property
    def level(self) -> float: ...

    def improve(self, values: Floats, fits: Floats, steps: int) -> Floats:
        """Take each of `fits`, in place, roughly to the nearest optimum. Returns their scales."""

    def finish(self, values: Floats, fit: Floats, progress: Progress) -> tuple[Floats, float]:
        """The nearest optimum, and its scale."""

    def precision(self, scaled_residuals: Floats, p: int) -> Floats:
        """Weights for which the covariance of the coefficients is scale^2 (X'WX)^-1."""


@dataclass(frozen=True)
class TrimmedSquares:
    level: float
    finest_scale: float

    def kept(self, n: int, p: int) -> int:
        return max(half(n, p), n - int(self.level * n + 1e-9))

    def improve(self, values: Floats, fits: Floats, steps: int) -> Floats:
        p, n = len(values) - 1, values.shape[1]
        h = self.kept(n, p)
        variances = concentrate(values, fits, h, False, steps) / (h - p) / truncation_factor(h, n)
        return np.asarray(np.maximum(np.sqrt(variances), self.finest_scale))

    def finish(self, values: Floats, fit: Floats, progress: Progress) -> tuple[Floats, float]:
        h, last = self.kept(values.shape[1], len(fit)), np.inf
        for _ in range(_MOST_STEPS):
            progress(0.0)
            squares = np.square(np.append(-fit, 1.0) @ values)
            smallest = np.partition(squares, h - 1)[:h]
            if not last - smallest.sum() > _NEGLIGIBLE_GAIN * smallest.mean():
                break
            last = smallest.sum()
            below = np.flatnonzero(squares < smallest[-1])
            tied = np.flatnonzero(squares == smallest[-1])
            fit = fit_subsets(values, np.append(below, tied)[None, :h], fit)[0][0]
        return fit, float(self.improve(values, fit[None], 0)[0])

    def precision(self, scaled_residuals: Floats, p: int) -> Floats:
        size, n = np.abs(scaled_residuals), len(scaled_residuals)
        h = self.kept(n, p)
        return np.asarray((size <= np.partition(size, h - 1)[h - 1]) * truncation_factor(h, n))


@dataclass(frozen=True)
class Biweight:
    """An S estimator with the breakdown point `level` or, given a `scale`, the M step of MM."""

    level: float
    finest_scale: float
    tuning: float
    scale: float | None = None

    def improve(self, values: Floats, fits: Floats, steps: int) -> Floats:
        reaches = np.full(len(fits), self.tuning * (self.scale or 1.0))
        self._descend(values, fits, reaches, steps, _RANKING_TOLERANCE)
        return np.asarray(reaches / self.tuning)

    def finish(self, values: Floats, fit: Floats, progress: Progress) -> tuple[Floats, float]:
        fits, reaches = fit[None].copy(), np.array([self.tuning * (self.scale or 1.0)])
        steps = min(1 + _CELLS_BETWEEN_REPORTS // values.size, _MOST_STEPS)
        # In an exact fit the steps are rounding noise, which the finest scale is not far above.
        for _ in range(_MOST_STEPS // steps):
            progress(0.0)
            tolerance = max(_FINAL_TOLERANCE, 1e-5 * self.finest_scale / reaches[0])
            if not self._descend(values, fits, reaches, steps, tolerance) > tolerance:
                break
        return fits[0], self.scale or float(reaches[0] / self.tuning)

    def precision(self, scaled_residuals: Floats, p: int) -> Floats:
        u = np.square(np.minimum(np.abs(scaled_residuals) / self.tuning, 1.0))
        weights = np.square(1 - u)
        # Huber's correction. Its usual form takes psi' from the residuals, which the fit flatters.
        slope = np.mean((1 - u) * (1 - 5 * u)) / (1 + p / len(u) * slope_variation(self.tuning))
        spread = self.tuning**2 * (u @ np.square(weights)) / (len(u) - p)
        return np.asarray(weights * (slope * slope / spread / weights.mean()))

    def _descend(
        self, values: Floats, fits: Floats, reaches: Floats, steps: int, tolerance: float
    ) -> float:
        target = 0.0 if self.scale else self.level * (values.shape[1] - fits.shape[1])
        return descend(
            values, fits, reaches, target, self.tuning * self.finest_scale, steps, tolerance
        )
