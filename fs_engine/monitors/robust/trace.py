"""What the robust estimators show together, beside least squares and the Forward Search."""

from dataclasses import dataclass

import numpy as np

from fs_engine.design import Design
from fs_engine.monitors.robust.estimates import Estimates, cutoff, is_exact
from fs_engine.monitors.robust.problem import RobustProblem
from fs_engine.numerics.arrays import Flags, Floats, Ints, number, series
from fs_engine.numerics.least_squares import LeastSquares
from fs_engine.numerics.sampling import spread_of
from fs_engine.outliers.screening import Screening
from fs_engine.result.findings import MAX_LISTED_ROWS
from fs_engine.result.robust_trace import Agreement, RobustFit, RobustTrace, Switches

_LARGEST_CLEAN_RESIDUAL = 3.0  # In scales. Only 0.3% of normal errors are larger.
_LARGEST_GOOD_RESIDUAL = 2.0  # In scales. About 95% of normal errors are smaller.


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
    for at, (fit, scale) in enumerate(zip(estimates.fits, estimates.scales, strict=True)):
        scale = 0.0 if is_exact(problem, scale) else scale * unit
        residuals = problem.residuals(fit, shown) * (unit / (scale or 1.0))
        records.append(
            RobustFit(
                level=estimates.levels[at],
                scale=number(scale),
                coefficients=dict(zip(names, series(problem.coefficients(fit)), strict=True)),
                t=dict(zip(names, series(estimates.t[at]), strict=True)),
                outlier_count=int(estimates.outlier_counts[at]),
                residuals=series(residuals.round(3)),
            )
        )
    return records


@dataclass(frozen=True)
class Pull:
    """How the outliers move least squares. Fits are compared by their fitted values on all rows."""

    matters: bool
    """Whether their Cook's distance, as a group, is above 1."""
    clean: Floats
    """The least-squares fit without them."""
    gauge: Floats
    """Turns a departure from `clean` into the share of the way to least squares on all rows."""

    @classmethod
    def of(cls, problem: RobustProblem, kept: Flags) -> "Pull":
        columns, p = problem.columns, problem.columns.p
        whole, part = LeastSquares.of(columns), LeastSquares.of(columns, kept)
        clean = np.linalg.solve(problem.basis, part.scaled_coefficients[0])
        factor = whole.factor[: whole.rank, : whole.rank] @ problem.basis[whole.used]
        moved = whole.factor[: whole.rank, whole.rank] - factor @ clean
        scale = max(part.scale(), columns.finest_scale) / columns.scales[p]
        matters = bool(moved @ moved > p * scale * scale)
        return cls(matters, clean, moved @ factor / (moved @ moved if matters else np.inf))

    def switch(self, levels: list[float], fits: Floats) -> float | None:
        """The level from which every fit is more than half way to least squares."""
        robust = np.flatnonzero(~((fits - self.clean) @ self.gauge > 0.5))
        first = robust.max(initial=-1) + 1
        return levels[first] if first < len(levels) else None


def agreement(
    design: Design, problem: RobustProblem, main: Screening, size: Floats, flagged: Flags
) -> Agreement:
    """Their bounds differ, so they disagree only where one flags a row that the other fits well."""
    scale = max(main.scale, problem.columns.finest_scale)
    forward_size, forward = np.abs(main.residual) / scale, ~main.kept
    only_robust, only_forward = flagged & ~forward, forward & ~flagged

    def worst(rows: Flags, sizes: Floats) -> list[int]:
        order = np.argsort(-sizes[rows], kind="stable")[:MAX_LISTED_ROWS]
        listed: list[int] = design.rows[rows][order].tolist()
        return listed

    disputed = (only_robust & (forward_size < _LARGEST_GOOD_RESIDUAL)) | (
        only_forward & (size < _LARGEST_GOOD_RESIDUAL)
    )
    return Agreement(
        agree=not disputed.any(),
        robust_count=int(flagged.sum()),
        forward_search_count=len(main.outliers),
        shared_count=int((flagged & forward).sum()),
        only_robust=worst(only_robust, size),
        only_forward_search=worst(only_forward, forward_size),
    )
