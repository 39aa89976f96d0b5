"""Centres and spreads that a mistyped cell cannot spoil."""

from dataclasses import dataclass

import numpy as np

from fs_engine.numerics.arrays import Floats

_ROWS_FOR_SPREAD = 2_000  # Quartiles only centre and scale, so rough ones serve.
_ROWS_FOR_SCALE = 20_000  # A root mean square from so many rows is within about 1%.
_MOST_SIZE_OVER_MEDIAN = 10.0  # Nearly 7 standard deviations: no normal value is trimmed.
_LARGEST_SCALED = 1e30  # Within float32, to which scikit-learn's trees convert their input.


def centre_and_spread(columns: Floats) -> tuple[Floats, Floats]:
    """The median and the interquartile range of each row of `columns`, from a sample if it is long.

    Where most values are tied, the spread is the median distance of the others: 0 for a constant.
    """
    sample = np.sort(columns[:, :: 1 + columns.shape[1] // _ROWS_FOR_SPREAD], axis=1)
    middle, quarter = sample.shape[1] // 2, sample.shape[1] // 4
    centres = (sample[:, middle] + sample[:, ~middle]) / 2
    spreads = sample[:, ~quarter] - sample[:, quarter]
    for j in np.flatnonzero(spreads == 0):
        column = columns[j]
        if len(others := column[column != centres[j]]):
            spreads[j] = np.median(np.abs(others - centres[j]))
    return centres, spreads


def _trimmed_rms(sizes: Floats) -> Floats:
    """Of each row's positive values, less those far above their median; 1 if it has none."""
    sizes, count = np.sort(sizes, axis=1), sizes.shape[1]
    positive = np.count_nonzero(sizes, axis=1)
    typical = sizes[np.arange(len(sizes)), count - 1 - positive // 2, None]
    unit = np.where(typical > 0, typical, 1.0)
    near = np.where(sizes <= _MOST_SIZE_OVER_MEDIAN * typical, sizes, 0.0) / unit
    means = np.einsum("ij,ij->i", near, near) / np.maximum(np.count_nonzero(near, axis=1), 1)
    return np.where(positive > 0, typical[:, 0] * np.sqrt(means), 1.0)


@dataclass(frozen=True)
class Scaling:
    """To the unit variance that learners expect: a response, or each column of a matrix."""

    centre: Floats
    scale: Floats

    @classmethod
    def of(cls, values: Floats) -> "Scaling":
        columns = np.atleast_2d(values.T)
        centres = centre_and_spread(columns)[0]
        sizes = np.abs(columns[:, :: 1 + len(values) // _ROWS_FOR_SCALE] - centres[:, None])
        scales = _trimmed_rms(sizes)
        return cls(centres.reshape(values.shape[1:]), scales.reshape(values.shape[1:]))

    def apply(self, values: Floats, largest: float = _LARGEST_SCALED) -> Floats:
        scaled = np.subtract(values, self.centre, order="C")
        scaled /= self.scale
        return np.asarray(np.clip(scaled, -largest, largest, out=scaled))

    def undo(self, scaled: Floats) -> Floats:
        return scaled * self.scale + self.centre


def standardised(values: Floats) -> Floats:
    return Scaling.of(values).apply(values)
