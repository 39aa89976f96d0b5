"""A whole family in one file, as `docs/reference/architecture.md` describes."""

from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from fs_engine.families.base import Family
from fs_engine.families.catalogue import Entry


def with_squares(X):
    return np.column_stack([np.ones(len(X)), X, X * X])


@dataclass(frozen=True)
class Parabola:
    coefficients: np.ndarray

    def predict(self, X):
        return with_squares(X) @ self.coefficients


class Quadratic(Family):
    def fit(self, sample, seed, progress):
        return Parabola(np.linalg.lstsq(with_squares(sample.X), sample.y, rcond=None)[0])


class NoParameters(BaseModel):
    """Least squares on each predictor and its square."""


QUADRATIC = Entry("Quadratic", Quadratic, NoParameters)
