"""The robust trace, as parts: one for each estimator, and then what they show together."""

from collections.abc import Callable
from functools import partial

import numpy as np

from fs_engine.design import Design
from fs_engine.families.linear.table import INTERCEPT
from fs_engine.monitors.robust.comparison import NAMED_ROWS, Pull, agreement
from fs_engine.monitors.robust.estimates import (
    Estimates,
    cutoff,
    is_exact,
    lts_estimates,
    mm_estimates,
    s_estimates,
)
from fs_engine.monitors.robust.problem import Problem
from fs_engine.monitors.robust.sentences import trace_sentence
from fs_engine.numerics.arrays import Floats, Ints, number, series
from fs_engine.numerics.progress import Progress
from fs_engine.numerics.sampling import seed_for
from fs_engine.pipeline.parts import Outputs, Part
from fs_engine.pipeline.recording import in_file_order
from fs_engine.pipeline.searches import MainSearch
from fs_engine.result.robust_trace import RobustFit, RobustTrace, Switches
from fs_engine.spec.monitors import RobustTraceOptions

_MOST_ROBUST = 0.5
_REMOTE = 3.0


def trace_part(
    design: Design, options: RobustTraceOptions, seed: int, main: Part[MainSearch]
) -> Part[RobustTrace]:
    """The part that gives the trace. It needs the estimators' parts and the main search."""
    breakdowns, efficiencies = sorted(options.breakdown_points)[::-1], sorted(options.efficiencies)
    problem, own_seed = partial(Problem.of, design.X, design.y), seed_for(seed, "robust trace")
    rows, columns = design.X.shape

    def part(
        name: str,
        count: int,
        compute: Callable[[Outputs, Progress], Estimates],
        *needs: Part[Estimates],
    ) -> Part[Estimates]:
        seconds = (count + 5) * (3e-4 + rows * 2e-9 * (columns + 5) ** 2)
        return Part(f"robust-trace/{name}", Estimates, compute, seconds, needs)

    def from_s(outputs: Outputs, progress: Progress) -> Estimates:
        first = outputs.of(s)
        return mm_estimates(
            problem(), efficiencies, first.fits[0], float(first.scales[0]), progress
        )

    s_levels, count = sorted({_MOST_ROBUST, *breakdowns})[::-1], len(breakdowns)
    lts = part("lts", count, lambda _, told: lts_estimates(problem(), breakdowns, own_seed, told))
    s = part("s", count, lambda _, told: s_estimates(problem(), s_levels, own_seed, told))
    mm = part("mm", len(efficiencies), from_s, s)

    def together(outputs: Outputs, _: Progress) -> RobustTrace:
        return _trace(design, outputs.of(main), outputs.of(lts), outputs.of(s), outputs.of(mm))

    return Part("robust-trace", RobustTrace, together, s.seconds / 20, (lts, s, mm, main))


def _trace(
    design: Design, main: MainSearch, lts: Estimates, s: Estimates, mm: Estimates
) -> RobustTrace:
    problem = Problem.of(design.X, design.y)
    size = np.abs(problem.residuals(s.fits[0]) / s.scales[0])
    flagged, shown = size > cutoff(problem), in_file_order(design, _rows_to_show(size))
    asked = slice(len(s.levels) - len(lts.levels), None)  # MM's start may not have been asked for.
    pull = Pull.of(problem, main.kept & (size < _REMOTE))
    trace = RobustTrace(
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
        sentence="",
    )
    trace.sentence = trace_sentence(trace, pull.matters)
    return trace


def _rows_to_show(size: Floats) -> Ints:
    if len(size) <= 2 * NAMED_ROWS:
        return np.arange(len(size))
    spread = np.linspace(0, len(size) - 1, NAMED_ROWS).astype(np.int64)
    return np.union1d(spread, np.argpartition(size, -NAMED_ROWS)[-NAMED_ROWS:])


def _records(design: Design, problem: Problem, found: Estimates, shown: Ints) -> list[RobustFit]:
    names, unit = (INTERCEPT, *design.column_names), problem.columns.scales[-1]
    records = []
    for level, fit, scale, t, count in zip(
        found.levels, found.fits, found.scales, found.t, found.outlier_counts, strict=True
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
