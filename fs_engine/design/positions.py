"""From the user's rows to positions in a design."""

from collections.abc import Sequence

import numpy as np

from fs_engine.design.matrix import Design
from fs_engine.errors import InputError


def positions_of(design: Design, rows: Sequence[int], field: str) -> list[int]:
    """Of a start's rows, with all their copies. `field` is where the spec lists them."""
    unusable = np.setdiff1d(rows, design.rows)
    if len(unusable):
        raise InputError(
            f"The start has row {unusable[0]}, which is not in the data or was set aside.", field
        )
    distinct, mentions = np.unique(rows, return_inverse=True)
    firsts = design.positions_at(distinct.tolist())[mentions]
    ends = firsts + np.bincount(design.rows)[list(rows)]
    return [position for copies in map(range, firsts, ends) for position in copies]
