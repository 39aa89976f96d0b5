"""The data as the linear kernels read it."""

from dataclasses import dataclass

import numpy as np

from fs_engine.numerics.arrays import Floats

_ROWS_FOR_SCALES = 2_000


@dataclass(frozen=True)
class Columns:
    """A constant, the predictors, the response and any added columns: one in each row of `values`.

    Each is centred on a median, which one wild cell cannot move, and divided by a power of two,
    which rounds nothing.
    """

    values: Floats
    centres: Floats
    scales: Floats
    p: int
    """The number of coefficients, and so the response's place in `values`."""

    @classmethod
    def of(cls, X: Floats, y: Floats, added: Floats | None = None) -> "Columns":
        p = X.shape[1] + 1
        values = np.empty((p + 1 + (0 if added is None else added.shape[1]), len(y)))
        values[0], values[1:p], values[p] = 1.0, X.T, y
        if added is not None:
            values[p + 1 :] = added.T
        sample = np.sort(values[:, :: 1 + len(y) // _ROWS_FOR_SCALES], axis=1)
        count = sample.shape[1]
        centres = sample[:, count // 2].copy()
        spreads = sample[:, 3 * count // 4] - sample[:, count // 4]
        for j in np.flatnonzero(spreads[1:] == 0) + 1:
            distances = np.abs(values[j] - centres[j])
            spreads[j] = np.median(distances[distances > 0]) if distances.any() else 1.0
        scales = np.ldexp(0.5, np.frexp(spreads)[1])
        centres[0], scales[0] = 0.0, 1.0
        values -= centres[:, None]
        values /= scales[:, None]
        return cls(values, centres, scales, p)

    @property
    def n(self) -> int:
        return int(self.values.shape[1])

    def to_data_units(self, coefficients: Floats) -> Floats:
        """Rescale a change of coefficients, or one in each row. A fit also needs `centres[p]`."""
        slopes = coefficients * (self.scales[self.p] / self.scales[: self.p])
        slopes[..., 0] -= slopes @ self.centres[: self.p]
        return np.asarray(slopes)

    @property
    def finest_scale(self) -> float:
        """A residual scale below this, in the data's units, is rounding: the fit is exact."""
        return float(1e-9 * self.scales[self.p] + 1e-14 * abs(self.centres[self.p]))
