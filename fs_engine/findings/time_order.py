"""The residuals and the outliers in the order of time."""

import numpy as np

from fs_engine.design import Design
from fs_engine.inference.serial import autocorrelation, durbin_watson
from fs_engine.numerics.arrays import Floats, Ints, number
from fs_engine.outliers.screening import Screening
from fs_engine.result.findings import Period, TimeOrder

_MAX_RUNS = 100  # The longest are listed, to bound the result's size.
_LONGEST_GAP = 2  # Of rows kept inside a run, since a test misses some rows of an episode.
_STEPS_AGAINST_A_SORT = 0.1  # A share, since a file is often several sorted ones end to end.


def time_order(design: Design, main: Screening) -> TimeOrder:
    exact = main.is_exact  # What is left of its residuals is rounding.
    residual = np.where(main.kept, 0.0, main.residual) if exact else main.residual
    record = TimeOrder(
        durbin_watson=number(durbin_watson(residual[main.kept])),
        durbin_watson_all_rows=number(durbin_watson(residual)),
        autocorrelation=number(autocorrelation(residual[main.kept])),
    )
    if design.times is None:
        record.sorted_by = _sorted_by(design, residual[main.kept])
    elif len(flagged := main.outliers):
        firsts = np.append(0, np.flatnonzero(np.diff(flagged) > _LONGEST_GAP + 1) + 1)
        counts = np.diff(firsts, append=len(flagged))
        shown = np.sort(np.argsort(-counts, kind="stable")[:_MAX_RUNS])
        lasts = firsts + counts - 1
        record.runs = periods(design, flagged[firsts[shown]], flagged[lasts[shown]], counts[shown])
        record.run_count = len(firsts)
    return record


def _sorted_by(design: Design, residual: Floats) -> str | None:
    """Sorting gives neighbours a common level. In a time series each error also follows the last.

    The autocorrelation of the steps tells them apart: it is (rho - 1) / 2 for AR(1) errors, and
    -1/2 for independent ones about a level that seldom moves.
    """
    if not 1 + 2 * autocorrelation(np.diff(residual)) < autocorrelation(residual) / 2 > 0:
        return None
    steps = np.diff(design.y)
    if min(np.mean(steps > 0), np.mean(steps < 0)) < _STEPS_AGAINST_A_SORT:
        return design.response
    groups = {
        column.name: runs
        for column in design.table[design.rows]
        if 1 < (runs := column.rle().len()) <= len(column) / 2 and runs == column.n_unique()
    }
    return max(groups, key=groups.__getitem__, default=None)


def periods(design: Design, firsts: Ints, lasts: Ints, counts: Ints) -> list[Period]:
    """From positions in the design."""
    begins, ends = design.times_at(firsts) or [], design.times_at(lasts) or []
    rows = design.rows[firsts].tolist(), design.rows[lasts].tolist()
    return [
        Period(first_row=first, last_row=last, from_=begin, to=end, row_count=count)
        for first, last, begin, end, count in zip(*rows, begins, ends, counts.tolist(), strict=True)
    ]
