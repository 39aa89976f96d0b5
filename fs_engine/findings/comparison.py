"""Two models against each other, row by row."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from fs_engine.families.base import Family
from fs_engine.findings.accuracy import MOST_TRAINING_ROWS, Validation, rmse
from fs_engine.findings.overturn.records import overturn_gain
from fs_engine.findings.time_order import periods
from fs_engine.inference.covariance import Covariance, mean_test
from fs_engine.numerics.arrays import Floats, Ints, number, series
from fs_engine.numerics.progress import Progress, share_of, stages_of
from fs_engine.numerics.student import t_chance
from fs_engine.outliers.screening import Screening
from fs_engine.result.findings import Comparison

_CLEAR_GAIN_IN_RMSES = 2.0  # A row that gains more is named: few errors are even that large.


@dataclass(frozen=True)
class Contestant:
    name: str
    family: Family
    main: Screening
    entry_step: Ints
    predicted: Floats
    """Out of fold."""


def gains(validation: Validation, baseline: Floats, challenger: Floats) -> Floats:
    """From each row's residuals. For the normal in their size, lest a few rows decide every test.

    For other distributions in deviance: the size is no proper score, and would reward a model for
    predicting the commoner outcome too surely.
    """
    gain = np.abs(baseline) - np.abs(challenger)
    gain[np.abs(gain) <= validation.rounding] = 0.0
    return np.asarray(
        gain * (np.abs(baseline) + np.abs(challenger)) if validation.by_deviance else gain
    )


def compare(
    validation: Validation,
    baseline: Contestant,
    challenger: Contestant,
    stretches: Ints,
    level: float,
    with_overturn: bool,
    progress: Progress,
) -> Comparison:
    """Both are fitted to the same rows and folds. `stretches` has a row (first, stop) each."""
    design, either = validation.design, baseline.main.kept | challenger.main.kept
    rows, residuals = np.flatnonzero(either), []
    is_capped = len(rows) > MOST_TRAINING_ROWS and not (
        baseline.family.shares_fits and challenger.family.shares_fits
    )
    for model, stage in zip((baseline, challenger), stages_of(progress, 2), strict=True):
        predicted = model.predicted
        if is_capped or not np.array_equal(model.main.kept, either):
            fit = validation.held_out(model.family, either, capped=is_capped)
            predicted = fit.out_of_fold(stage)
        residuals.append(validation.residual(model.family, predicted, either)[rows])
    gain, errors = gains(validation, *residuals), (rmse(residuals[0]), rmse(residuals[1]))
    covariance = Covariance.robust(design.sample)
    covariance = covariance.usual.take(rows)
    t, df = mean_test(gain, covariance)
    p = float(t_chance(t, df))
    better: Literal["baseline", "challenger", "neither"] = "neither"
    if p < 1 - level and (t > 0) == (errors[1] < errors[0]):
        better = "challenger" if t > 0 else "baseline"

    by_deviance = validation.by_deviance
    clear = np.flatnonzero(gain > (_CLEAR_GAIN_IN_RMSES * min(errors)) ** (2 if by_deviance else 1))
    shown = clear[np.argsort(-gain[clear], kind="stable")]
    earlier = challenger.entry_step[rows[clear]] < baseline.entry_step[rows[clear]]
    firsts, stops = stretches.T
    dated = [] if design.times is None else periods(design, firsts, stops - 1, stops - firsts)
    return Comparison(
        baseline=baseline.name,
        challenger=challenger.name,
        rows_compared=len(rows),
        baseline_rmse=None if by_deviance else number(errors[0]),
        challenger_rmse=None if by_deviance else number(errors[1]),
        baseline_deviance=number(errors[0] ** 2) if by_deviance else None,
        challenger_deviance=number(errors[1] ** 2) if by_deviance else None,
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
        overturn=overturn_gain(design, rows, gain, covariance, level, share_of(progress, 1.0, 1.0))
        if with_overturn and better == "challenger"
        else None,
    )
