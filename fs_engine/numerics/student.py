"""Two-sided tests by Student's t."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from fs_engine.numerics.arrays import Floats


def t_chance(t: ArrayLike, df: ArrayLike) -> Floats:
    """The p value: the chance of a t as far from 0."""
    return np.asarray(2 * special.stdtr(df, -np.abs(t)))


def t_bound(level: float, df: ArrayLike) -> Floats:
    """A t statistic stays between this and its negative with probability `level`."""
    return np.asarray(-special.stdtrit(df, (1 - level) / 2))
