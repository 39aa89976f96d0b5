"""Two models against each other, row by row."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from fs_engine.families.base import Family
from fs_engine.findings.accuracy import Validation, rmse
from fs_engine.findings.time_order import periods
from fs_engine.inference.covariance import long_run_variance
from fs_engine.numerics.arrays import Floats, Ints, number, series
from fs_engine.outliers.screening import Screening
from fs_engine.result.findings import Comparison

_MAX_ROWS = 1_000
_CLEAR_GAIN = 2.0


@dataclass(frozen=True)
class Contestant:
    name: str
    family: Family
    main: Screening
    entry_step: Ints
    residual: Floats
    """Out of fold."""


def gains(validation: Validation, baseline: Floats, challenger: Floats) -> Floats:
    """In the size of each row's residual. Squares would let a few rows decide every test."""
    gain = np.abs(baseline) - np.abs(challenger)
    gain[np.abs(gain) <= validation.rounding] = 0.0
    return np.asarray(gain)


def gain_t(gain: Floats, in_time_order: bool) -> float:
    """The paired t, or with a time column Diebold and Mariano's if that is smaller."""
    centred = gain - gain.mean()
    variance = centred @ centred * len(gain) / (len(gain) - 1)
    if in_time_order and variance:
        variance = max(variance, long_run_variance(centred))
    return float(gain.sum() / np.sqrt(variance)) if variance else 0.0


def compare(
    validation: Validation,
    baseline: Contestant,
    challenger: Contestant,
    stretches: Ints,
    level: float,
) -> Comparison:
    """`stretches` has a row (first, stop) a period."""
    design, rows = validation.design, np.flatnonzero(baseline.main.kept | challenger.main.kept)
    gain = gains(validation, baseline.residual[rows], challenger.residual[rows])
    errors = rmse(baseline.residual[rows]), rmse(challenger.residual[rows])
    t = gain_t(gain, design.times is not None)
    p = 2 * float(special.stdtr(len(rows) - 1, -abs(t)))
    better: Literal["baseline", "challenger", "neither"] = "neither"
    if p < 1 - level and (t > 0) == (errors[1] < errors[0]):
        better = "challenger" if t > 0 else "baseline"

    clear = np.flatnonzero(gain > _CLEAR_GAIN * min(errors))
    shown = clear[np.argsort(-gain[clear], kind="stable")[:_MAX_ROWS]]
    earlier = challenger.entry_step[rows[clear]] < baseline.entry_step[rows[clear]]
    firsts, stops = stretches.T
    dated = [] if design.times is None else periods(design, firsts, stops - 1, stops - firsts)
    return Comparison(
        baseline=baseline.name,
        challenger=challenger.name,
        rows_compared=len(rows),
        baseline_rmse=number(errors[0]),
        challenger_rmse=number(errors[1]),
        t=number(t),
        p=number(p),
        better=better,
        rows=design.rows[rows[shown]].tolist(),
        ids=design.ids_at(rows[shown]),
        row_count=len(clear),
        entering_earlier=int(earlier.sum()),
        gains=series(gain[shown]),
        baseline_entry_steps=baseline.entry_step[rows[shown]].tolist(),
        challenger_entry_steps=challenger.entry_step[rows[shown]].tolist(),
        periods=dated,
    )
