"""The data as the linear kernels read it."""

from dataclasses import dataclass

import numpy as np

from fs_engine.numerics.arrays import Floats
from fs_engine.numerics.scaling import centre_and_spread


@dataclass(frozen=True)
class Columns:
    """A constant, the predictors, the response and any added columns: one in each row of `values`.

    Each is centred on a median, which one wild cell cannot move, and divided by its spread, so
    that its units decide nothing. With weights, each observation is then times its weight's root.
    """

    values: Floats
    centres: Floats
    scales: Floats
    p: int
    """The number of coefficients, and so the response's place in `values`."""
    X: Floats
    """As it was given."""

    @classmethod
    def of(
        cls, X: Floats, y: Floats, added: Floats | None = None, weights: Floats | None = None
    ) -> "Columns":
        p = X.shape[1] + 1
        values = np.empty((p + 1 + (0 if added is None else added.shape[1]), len(y)))
        values[0], values[1:p], values[p] = 1.0, X.T, y
        if added is not None:
            values[p + 1 :] = added.T
        centres, spreads = (np.append(0.0, measure) for measure in centre_and_spread(values[1:]))
        scales = np.where(spreads > 0, spreads, 1.0)
        values -= centres[:, None]
        values /= scales[:, None]
        if weights is not None:
            values *= np.sqrt(weights)
        return cls(values, centres, scales, p, X)

    @property
    def n(self) -> int:
        return int(self.values.shape[1])

    def to_data_units(self, coefficients: Floats) -> Floats:
        """Rescale a change of coefficients, or one in each row."""
        slopes = coefficients * (self.scales[self.p] / self.scales[: self.p])
        slopes[..., 0] -= slopes @ self.centres[: self.p]
        return np.asarray(slopes)

    def fit_in_data_units(self, coefficients: Floats) -> Floats:
        fit = self.to_data_units(coefficients)
        fit[0] += self.centres[self.p]
        return fit

    @property
    def finest_scale(self) -> float:
        """A residual scale below this, in the data's units, is rounding: the fit is exact."""
        return float(1e-9 * self.scales[self.p] + 1e-14 * abs(self.centres[self.p]))
