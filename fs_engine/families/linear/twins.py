"""Twins: rows that are equal in the response and in every predictor.

Twins tie at every step and the lower row wins, so those in the subset are always the first of
their kind. A band therefore needs only the few on each side of that boundary, for as many moves.
Without this, a kind with more rows than a band has room for would make the search quadratic.
"""

from typing import NamedTuple

import numpy as np

from fs_engine.numerics.arrays import Flags, Floats, Ints
from fs_engine.numerics.compiled import inner_kernel
from fs_engine.numerics.vectors import fill_residuals

_MOST_TWINS_IGNORED = 16  # So few fit in the smallest band, which has room for over 64 rows.


class Twins(NamedTuple):
    """Empty unless some row is repeated often enough to crowd a band."""

    order: Ints
    """The rows, kind by kind, and each kind in rising order."""
    kind: Ints
    """For each place in `order`."""
    place: Ints
    """Each row's place in `order`."""


def find_twins(values: Floats) -> Twins:
    """`values` holds the constant, the predictors and the response, one in each row."""
    p, n = len(values) - 1, values.shape[1]
    fingerprints = np.empty(n)
    fill_residuals(fingerprints, values, 0, p, np.sin(np.arange(1.0, p + 1)))
    ranked = np.sort(fingerprints)
    if not (ranked[_MOST_TWINS_IGNORED:] == ranked[:-_MOST_TWINS_IGNORED]).any():
        return Twins(*np.empty((3, 0), np.int64))
    order, place = np.argsort(fingerprints, kind="stable"), np.empty(n, np.int64)
    place[order] = np.arange(n)
    begins = np.zeros(n, np.bool_)
    for column in values[1:]:
        begins[1:] |= np.diff(column[order]) != 0
    return Twins(order, np.cumsum(begins), place)


@inner_kernel
def is_shielded(twins: Twins, inside: Flags, row: int, count: int) -> bool:
    """Whether `count` of the row's twins would have to cross the cut before it does."""
    place = twins.place[row]
    ahead = place + count if inside[row] else place - count
    if not (0 <= ahead < len(twins.order) and twins.kind[ahead] == twins.kind[place]):
        return False
    return bool(inside[twins.order[ahead]] == inside[row])
