"""Rows that stand apart in the predictors alone, which residuals cannot judge."""

import numpy as np

from fs_engine.numerics.arrays import Flags, Floats, Ints, mask_of
from fs_engine.numerics.scaling import centre_and_spread

_ROWS_TO_RULE_OUT = 64  # Most columns show a third value this soon, which spares reading them.
_WILD_GAP = 100.0  # A ratio of distances from the median, as from a slip of two decimal places.
# More wild rows than this are a population, such as the corporate loans in a retail book.
_MOST_WILD_SHARE, _MOST_WILD_ROWS = 0.05, 3


def has_two_values(X: Floats) -> Flags:
    """For each column: whether it has at most two, as a level's dummy has."""

    def at_the_ends(block: Floats) -> Flags:
        return np.asarray(((block == block.min(axis=0)) | (block == block.max(axis=0))).all(axis=0))

    is_binary = at_the_ends(X[:_ROWS_TO_RULE_OUT])
    if is_binary.any():
        is_binary[is_binary] = at_the_ends(X[:, is_binary])
    return is_binary


def minority_rows(X: Floats) -> list[Ints]:
    """For each column with two values, such as a level's dummy, the rows with the rarer one."""
    unlike = (X[:, j] != X[0, j] for j in np.flatnonzero(has_two_values(X)))
    return [np.flatnonzero(~rows if rows.mean() > 0.5 else rows) for rows in unlike if rows.any()]


def wild_rows(X: Floats) -> Ints:
    """Rows with a cell a hundred times further from its column's middle than all the usual ones."""
    n = len(X)
    middles, spreads = centre_and_spread(X.T)
    usual = n - 1 - max(1, min(_MOST_WILD_ROWS, n // 4), int(_MOST_WILD_SHARE * n))
    wild = np.zeros(n, np.bool_)
    for j in np.flatnonzero((np.abs(X - middles) > _WILD_GAP * spreads / 2).any(axis=0)):
        distance = np.abs(X[:, j] - middles[j])
        furthest = np.sort(np.partition(distance, usual)[usual:])
        # In a column of mostly zeros, one small value does not make the others wild.
        beyond = np.arange(len(furthest) - 1, 0, -1)
        is_minority = 2 * beyond < np.count_nonzero(distance)
        gaps = np.flatnonzero((furthest[1:] > _WILD_GAP * furthest[:-1]) & is_minority)
        if len(gaps):
            wild |= distance > furthest[gaps[0]]
    return np.flatnonzero(wild)


def is_wild(X: Floats) -> Flags:
    """Which rows have a cell so far out that no fit to the other rows says anything about them."""
    return mask_of(wild_rows(X), len(X))
