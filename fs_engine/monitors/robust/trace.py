"""What the robust estimators show together."""

import numpy as np

from fs_engine.design import Design
from fs_engine.monitors.robust.comparison import Pull, agreement
from fs_engine.monitors.robust.estimates import (
    Estimates,
    cutoff,
    is_exact,
)
from fs_engine.monitors.robust.problem import RobustProblem
from fs_engine.numerics.arrays import Floats, Ints, number, series
from fs_engine.numerics.sampling import spread_of
from fs_engine.outliers.screening import Screening
from fs_engine.result.findings import MAX_LISTED_ROWS
from fs_engine.result.robust_trace import RobustFit, RobustTrace, Switches

_LARGEST_CLEAN_RESIDUAL = 3.0  # In scales. Only 0.3% of normal errors are larger.


def robust_trace(
    design: Design, main: Screening, lts: Estimates, s: Estimates, mm: Estimates
) -> RobustTrace:
    problem = RobustProblem.of(design.X, design.y, design.sample.weights)
    size = np.abs(problem.residuals(s.fits[0]) / s.scales[0])
    flagged, shown = size > cutoff(problem), design.in_file_order(_rows_to_show(size))
    asked = slice(len(s.levels) - len(lts.levels), None)  # MM's start may not have been asked for.
    pull = Pull.of(problem, main.kept & (size < _LARGEST_CLEAN_RESIDUAL))
    return RobustTrace(
        lts=_records(design, problem, lts, shown),
        s=_records(design, problem, s, shown)[asked],
        mm=_records(design, problem, mm, shown),
        rows=design.rows[shown].tolist(),
        ids=design.ids_at(shown),
        cutoff=cutoff(problem),
        switches=Switches(
            lts=pull.switch(lts.levels, lts.fits),
            s=pull.switch(s.levels[asked], s.fits[asked]),
            mm=pull.switch(mm.levels, mm.fits),
        ),
        agreement=agreement(design, problem, main, size, flagged),
        outliers_move_the_fit=pull.matters,
    )


def _rows_to_show(size: Floats) -> Ints:
    if len(size) <= 2 * MAX_LISTED_ROWS:
        return np.arange(len(size))
    spread = spread_of(np.arange(len(size)), MAX_LISTED_ROWS)
    return np.union1d(spread, np.argpartition(size, -MAX_LISTED_ROWS)[-MAX_LISTED_ROWS:])


def _records(
    design: Design, problem: RobustProblem, estimates: Estimates, shown: Ints
) -> list[RobustFit]:
    names, unit = design.coefficient_names, problem.columns.scales[-1]
    records = []
    for level, fit, scale, t, count in zip(
        estimates.levels,
        estimates.fits,
        estimates.scales,
        estimates.t,
        estimates.outlier_counts,
        strict=True,
    ):
        scale = 0.0 if is_exact(problem, scale) else scale * unit
        residuals = problem.residuals(fit, shown) * (unit / (scale or 1.0))
        records.append(
            RobustFit(
                level=level,
                scale=number(scale),
                coefficients=dict(zip(names, series(problem.coefficients(fit)), strict=True)),
                t=dict(zip(names, series(t), strict=True)),
                outlier_count=int(count),
                residuals=series(residuals.round(3)),
            )
        )
    return records
