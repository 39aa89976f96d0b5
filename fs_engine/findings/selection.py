"""A parsimonious set of predictors, and how its model differs from the full one."""

from collections.abc import Mapping

import numpy as np
from pydantic import BaseModel

from fs_engine.arrays import Floats, StoredInts, number
from fs_engine.design import Design
from fs_engine.families.base import Family
from fs_engine.findings.accuracy import Judged, Validation, accuracy, columns_of, rmse
from fs_engine.findings.wording import MAX_LISTED_ROWS, counted, figure
from fs_engine.linear.columns import Columns
from fs_engine.model_searches import MainSearch
from fs_engine.parts import Progress, stages_of
from fs_engine.result.findings import Accuracy, Drop, Reduction
from fs_engine.search import run_search
from fs_engine.spec import Spec, Start
from fs_engine.tables.wording import listed

_STANDARD_ERRORS = 2.0
_RIDGE_ERROR = 100.0


class Selection(BaseModel):
    selected: list[str]
    dropped: list[Drop]
    accuracy: Accuracy


def select(
    validation: Validation,
    family: Family,
    main: MainSearch,
    full: Judged,
    importance: Mapping[str, float | None],
    tolerance: float,
    progress: Progress,
) -> Selection:
    """Try each predictor once, the least important first, so the refits grow with their number.

    Two near-copies both have no importance, but once one has gone the other cannot.
    """
    design, kept = validation.design, main.kept
    held, remaining = validation.held_out(family, kept), list(design.predictors)
    rounding = _RIDGE_ERROR * Columns.of(design.X[:, :0], design.y).finest_scale
    misfit, dropped, last = full.misfit[kept], [], None
    limit = max((1 + tolerance) * rmse(misfit), rounding)
    order = sorted(remaining, key=lambda predictor: importance[predictor.name] or 0.0)
    for predictor, stage in zip(order, stages_of(progress, len(order)), strict=True):
        fewer = [other for other in remaining if other is not predictor]
        trial = held.judge(columns_of(fewer), stage)
        left = trial[1][kept]
        error = rmse(left)
        if error <= rounding or (error <= limit and not _is_clearly_worse(left, misfit, tolerance)):
            remaining, misfit, last = fewer, left, trial
            dropped.append(Drop(predictor=predictor.name, rmse=number(error)))
    return Selection(
        selected=[predictor.name for predictor in remaining],
        dropped=dropped,
        accuracy=full.kept if last is None else accuracy(held, kept, *last),
    )


def _is_clearly_worse(misfit: Floats, before: Floats, tolerance: float) -> bool:
    """What was gained by dropping noise must not be spent on dropping a real effect."""
    excess = misfit**2 - ((1 + tolerance) * before) ** 2
    return bool(excess.mean() > _STANDARD_ERRORS * excess.std() / np.sqrt(len(excess)))


class ReducedSearch(BaseModel):
    flagged: StoredInts


def search_reduced(
    family: Family,
    design: Design,
    main: MainSearch,
    selection: Selection,
    spec: Spec,
    progress: Progress,
) -> ReducedSearch:
    """From the rows that the full model fits best, so that no difference is due to the start."""
    if not selection.dropped:
        return ReducedSearch(flagged=main.flagged)
    n, size = len(design.y), np.abs(main.misfit)
    best = np.isin(design.rows, main.start) & family.is_linear  # These determine every coefficient.
    best[np.argpartition(size, n // 3)[: n // 3]] = True
    start = Start.model_construct(rows=np.flatnonzero(best).tolist())
    X = design.X[:, columns_of([p for p in design.predictors if p.name in selection.selected])]
    search = run_search(family, X, design.y, [start], spec.test_from, spec.seed, progress)
    return ReducedSearch(flagged=search.outliers)


def reduction_record(
    design: Design,
    main: MainSearch,
    full: Judged,
    selection: Selection,
    reduced: ReducedSearch,
    tolerance: float,
) -> Reduction:
    new = np.setdiff1d(reduced.flagged, main.flagged, assume_unique=True)
    sentence = "No predictor can be dropped without losing accuracy."
    if selection.dropped:
        chosen = listed(selection.selected) if selection.selected else "no predictor at all"
        sentence = (
            f"A model with {chosen} ({len(selection.selected)} of {len(design.predictors)}) has an "
            f"out-of-fold RMSE of {figure(selection.accuracy.rmse)} against the full model's "
            f"{figure(full.kept.rmse)}, and flags {counted(len(reduced.flagged), 'row')} against "
            f"{len(main.flagged):,}."
        )
    return Reduction(
        tolerance=tolerance,
        dropped=selection.dropped,
        full=full.kept,
        reduced=selection.accuracy,
        outliers_full=len(main.flagged),
        outliers_reduced=len(reduced.flagged),
        outliers_shared=len(reduced.flagged) - len(new),
        newly_flagged=np.sort(design.rows[new])[:MAX_LISTED_ROWS].tolist(),
        sentence=sentence,
    )
