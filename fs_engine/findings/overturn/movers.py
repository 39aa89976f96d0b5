"""The few rows that move a coefficient most, in either direction."""

from typing import NamedTuple

import numpy as np

from fs_engine.findings.overturn.exchange import state_of, steepest
from fs_engine.findings.overturn.problems import changes, of_rows
from fs_engine.findings.overturn.search import FEW_ROWS, Removed, Target
from fs_engine.numerics.arrays import Floats, Ints, largest

_HANDFUL = 5  # As many rows as a reader will look up one by one.
_ROWS_A_MOVER = 25  # In clean data, a larger share of the rows often moves it as far.
_LEAST_MOVE_IN_ERRORS = 2.0  # Then the estimate lies outside the others' 95% interval.
_CHIEF_SHARE = 0.25  # Of the largest change. The rows above it are tried alone first.


class Moved(NamedTuple):
    rows: Ints
    changes: Floats
    handful: Removed | None


def movers(target: Target, sign: float) -> Moved:
    """The rows that hold the coefficient up if `sign` is 1, and down if it is -1."""
    whole = target.whole
    candidates = largest(sign * changes(whole), FEW_ROWS)
    problem = of_rows(whole, candidates, sign, 0.0)
    chosen, falls = steepest(problem, state_of(problem), _HANDFUL)
    rows, sizes = candidates[chosen], -falls * whole.unit
    # A robust error is swollen by these very rows, so the move is judged by the error without them.
    least_error = whole.error / np.sqrt(max(whole.adjustment.inflation, 1.0))
    handful, few = None, sizes[: max(len(whole.pull) // _ROWS_A_MOVER, 1)]
    if few.sum() > least_error:
        chief = int(np.flatnonzero(few >= _CHIEF_SHARE * few.max())[-1]) + 1
        for count in sorted({chief, len(few)}):
            at = target.without(rows[:count])
            if at and sign * (whole.estimate - at.estimate) > _LEAST_MOVE_IN_ERRORS * at.error:
                handful = Removed(rows[:count], at)
                break
    return Moved(rows, -sign * sizes, handful)
