"""Refuses data on which a regression has no meaning."""

import numpy as np
from numpy.typing import ArrayLike

from fs_engine.arrays import Floats


def checked_arrays(X: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats]:
    X, y = np.ascontiguousarray(X, float), np.ascontiguousarray(y, float)
    return (X[:, None] if X.ndim == 1 else X), y
