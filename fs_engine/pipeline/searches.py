"""The searches of one model, as parts: the main search, and one without each predictor."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from pydantic import BaseModel

from fs_engine.design import Design, Predictor, check_rows_kept
from fs_engine.families.base import Family
from fs_engine.families.linear.table import regression
from fs_engine.families.searching import run_search
from fs_engine.inference.added_variable import Added, DeletionCurve
from fs_engine.numerics.arrays import Flags, Ints, StoredFloats, StoredInts, mask_of
from fs_engine.numerics.progress import Progress
from fs_engine.numerics.sampling import seed_for
from fs_engine.pipeline.parts import Outputs, Part
from fs_engine.pipeline.recording import (
    deletion_record,
    in_file_order,
    outliers_record,
    row_table,
    steps_record,
    trajectories_record,
)
from fs_engine.result.search import Outliers, Regression, SearchResult, Steps, Trajectories
from fs_engine.search.steps import stored_steps
from fs_engine.spec import Spec, Start

_LINEAR_STARTS = 5
_LINEAR_STARTS_ON_LARGE_DATA = 3
_LARGE_DATA = 20_000


class MainSearch(BaseModel):
    """The arrays are over positions in the design; the records name the user's rows."""

    flagged: StoredInts
    misfit: StoredFloats
    entry_step: StoredInts
    start: list[int]
    steps: Steps
    outliers: Outliers
    regression: Regression | None
    trajectories: Trajectories

    @property
    def kept(self) -> Flags:
        return ~mask_of(self.flagged, len(self.misfit))


@dataclass(frozen=True)
class ModelSearches:
    key: str
    name: str
    kind: str
    family: Family
    design: Design
    main: Part[MainSearch]
    deletions: dict[str, list[Part[DeletionCurve]]]
    """For each predictor, one part a restart."""

    @classmethod
    def plan(
        cls,
        key: str,
        name: str,
        kind: str,
        family: Family,
        design: Design,
        spec: Spec,
        start: Start,
    ) -> "ModelSearches":
        """`start` is the spec's, with its rows as positions in the design."""
        seconds = family.search_seconds(*design.X.shape)
        starts = main_starts(family, start, len(design.y), spec)
        main = Part(
            f"{key}/main",
            MainSearch,
            partial(_main_search, family, design, starts, spec),
            seconds * (len(starts) + 1),
        )
        deletions = {
            predictor.name: [
                Part(
                    f"{key}/without-{index}/{restart}",
                    DeletionCurve,
                    partial(_deletion_search, family, design, predictor, spec, restart),
                    seconds,
                )
                for restart in range(family.restarts)
            ]
            for index, predictor in enumerate(design.predictors)
        }
        return cls(key, name, kind, family, design, main, deletions)

    @property
    def parts(self) -> list[Part[MainSearch] | Part[DeletionCurve]]:
        return [self.main, *(part for parts in self.deletions.values() for part in parts)]

    def result(self, outputs: Outputs, level: float, plotted: Ints) -> SearchResult:
        """`plotted` holds the positions of the result's `points`."""
        main, design = outputs.of(self.main), self.design
        rows = partial(row_table, design, main.entry_step, main.misfit, main.kept)
        every_row = in_file_order(design, np.arange(len(design.y)))
        return SearchResult(
            name=self.name,
            kind=self.kind,
            start=main.start,
            steps=main.steps,
            deletion_t={
                name: deletion_record([outputs.of(part) for part in parts], level)
                for name, parts in self.deletions.items()
            },
            outliers=main.outliers,
            regression=main.regression,
            trajectories=main.trajectories,
            rows=rows(every_row),
            point_rows=rows(plotted),
        )


def main_starts(family: Family, start: Start, rows: int, spec: Spec) -> list[Start]:
    """Linear starts differ in their seeds, and take turns in their criterion."""
    if not family.is_linear or start.rows is not None:
        return [start] * family.restarts
    other = Start(method="lms" if start.method == "lts" else "lts")
    count = _LINEAR_STARTS if rows <= _LARGE_DATA else _LINEAR_STARTS_ON_LARGE_DATA
    return [other if index % 2 else start for index in range(spec.start.count or count)]


def _main_search(
    family: Family, design: Design, starts: list[Start], spec: Spec, _: Outputs, progress: Progress
) -> MainSearch:
    search = run_search(family, design.X, design.y, starts, spec.test_from, spec.seed, progress)
    check_rows_kept(design.X, design.y, search.outliers, design.response)
    kept = ~mask_of(search.outliers, len(design.y))
    return MainSearch(
        flagged=search.outliers,
        misfit=search.screening.misfit,
        entry_step=search.entry_step,
        start=np.sort(design.rows[search.start]).tolist(),
        steps=steps_record(design, search),
        outliers=outliers_record(design, search),
        regression=regression(design, kept) if family.is_linear else None,
        trajectories=trajectories_record(design, search),
    )


def _deletion_search(
    family: Family,
    design: Design,
    predictor: Predictor,
    spec: Spec,
    restart: int,
    _: Outputs,
    progress: Progress,
) -> DeletionCurve:
    added = Added.of(design.X[:, predictor.columns], design.times is not None)
    start, seed = Start(method=spec.start.method), seed_for(spec.seed, restart)
    curve = family.deletion_search(
        design.without(predictor), design.y, added, start, seed, progress
    )
    return curve.at(stored_steps(curve.m))
