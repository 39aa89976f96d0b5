"""Standardising that a mistyped cell cannot spoil, and the rows that hold such a cell."""

from dataclasses import dataclass

import numpy as np

from fs_engine.numerics.arrays import Flags, Floats, mask_of
from fs_engine.numerics.odd_rows import wild_rows

_ROWS_FOR_SCALE = 20_000
_REACH = 10.0
_LARGEST = 1e30


def _spread(deviations: Floats) -> float:
    """The root mean square of the deviations that are neither 0 nor far out: 1 for a dummy."""
    sizes = np.abs(deviations[deviations != 0])
    if not len(sizes):
        return 1.0
    typical = np.quantile(sizes, 0.5, method="lower")
    return float(typical * np.sqrt(np.mean((sizes[sizes <= _REACH * typical] / typical) ** 2)))


@dataclass(frozen=True)
class Scaling:
    """For a response, or for each column of a matrix."""

    centre: Floats
    scale: Floats

    @classmethod
    def of(cls, values: Floats) -> "Scaling":
        sample = values
        if len(values) > _ROWS_FOR_SCALE:
            sample = values[np.random.default_rng(0).integers(len(values), size=_ROWS_FOR_SCALE)]
        centre = np.quantile(sample, 0.5, axis=0, method="lower")
        spreads = [_spread(column) for column in np.atleast_2d((sample - centre).T)]
        return cls(centre, np.reshape(spreads, np.shape(centre)))

    def apply(self, values: Floats, largest: float = _LARGEST) -> Floats:
        scaled = np.subtract(values, self.centre, order="C")
        scaled /= self.scale
        return np.asarray(np.clip(scaled, -largest, largest, out=scaled))

    def undo(self, scaled: Floats) -> Floats:
        return scaled * self.scale + self.centre


def standardised(values: Floats) -> Floats:
    return Scaling.of(values).apply(values)


def is_wild(X: Floats) -> Flags:
    """Which rows have a cell so far out that no fit to the other rows says anything about them."""
    return mask_of(wild_rows(X), len(X))
