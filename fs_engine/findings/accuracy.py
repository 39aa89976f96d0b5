"""Accuracy out of fold, on folds that every model of an analysis shares."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pydantic import BaseModel

from fs_engine.design import Design, Term
from fs_engine.families.base import Family
from fs_engine.inference.folds import HeldOut, blocked_folds, fold_clusters, random_folds
from fs_engine.numerics.arrays import Flags, Floats, Ints, StoredFloats, mask_of, number
from fs_engine.numerics.columns import Columns
from fs_engine.numerics.progress import Progress, stages_of
from fs_engine.numerics.sampling import seed_for, some_of
from fs_engine.outliers.screening import Screening
from fs_engine.result.findings import Accuracy

FOLDS = 5
_ROUNDING = 100.0
MOST_TRAINING_ROWS = 10_000


@dataclass(frozen=True)
class Validation:
    design: Design
    seed: int

    @cached_property
    def rounding(self) -> float:
        """An error out of fold, or a difference between two, that is smaller means nothing."""
        if self.design.outcome.distribution != "normal":
            return _ROUNDING * 1e-9
        return _ROUNDING * Columns.of(self.design.X[:, :0], self.design.y).finest_scale

    def held_out(
        self, family: Family, training: Flags, stretch: slice = slice(None), capped: bool = False
    ) -> HeldOut:
        """Folds are whole clusters, or else blocks of time, or else random."""
        sample, seed = self.design.sample.take(stretch), seed_for(self.seed, "folds")
        by_time = sample.in_time_order and (stretch != slice(None) or not self._by_cluster)
        if by_time or np.count_nonzero(np.bincount(self._folds[training])) < FOLDS:
            fold = blocked_folds(training, FOLDS)
        else:
            fold = self._folds
        if capped or not family.shares_fits:
            some = some_of(
                np.flatnonzero(training), MOST_TRAINING_ROWS, np.random.default_rng(seed)
            )
            training = mask_of(some, len(sample))
        return family.held_out(sample, fold, [seed_for(self.seed, "refits")] * FOLDS, training)

    def residual(self, family: Family, predicted: Floats, rows: Flags) -> Floats:
        """Of every row, scaled so that the root mean square on `rows` is their weighted RMSE."""
        sample = self.design.sample
        unit = 1.0 if sample.weights is None else np.sqrt(sample.weights[rows].mean())
        return family.residual(sample, predicted) / unit

    def accuracy(self, family: Family, predicted: Floats, rows: Flags) -> Accuracy:
        """R² is against the mean."""
        y, weights = self.design.y[rows], self.design.sample.weights
        weights = None if weights is None else weights[rows]
        mean = np.full(len(rows), np.average(y, weights=weights))
        error, spread = (rmse(self.residual(family, own, rows)[rows]) for own in (predicted, mean))
        varies = y.min() < y.max()
        return Accuracy(
            rmse=number(error),
            r2=number(1 - (error / spread) ** 2) if varies else None,
            rga=number(rank_graduation_accuracy(y, predicted[rows], weights)) if varies else None,
        )

    @cached_property
    def _by_cluster(self) -> bool:
        return fold_clusters(self.design.sample, FOLDS) is not None

    @cached_property
    def _folds(self) -> Ints:
        random = np.random.default_rng(seed_for(self.seed, "folds"))
        return random_folds(self.design.sample, FOLDS, random)


def rmse(residual: Floats) -> float:
    return float(np.sqrt(residual @ residual / len(residual)))


def rank_graduation_accuracy(y: Floats, predicted: Floats, weights: Floats | None = None) -> float:
    """1/2 + cov(y, rank of prediction) / 2 cov(y, rank of y), with ties at their mean rank."""
    centred = (y - np.average(y, weights=weights)) * (1.0 if weights is None else weights)

    def with_ranks_of(values: Floats) -> float:
        group = np.unique(values, return_inverse=True)[1]
        counts = np.bincount(group, weights)
        return float(centred @ (np.cumsum(counts) - (counts + counts.sum()) / 2)[group])

    return 0.5 + with_ranks_of(predicted) / with_ranks_of(y) / 2


class Judged(BaseModel):
    """The full model out of fold, fitted to the rows kept and to all rows."""

    kept: Accuracy
    all_rows: Accuracy
    residual: StoredFloats
    """Of every row, under the fits to the rows kept."""
    prediction_shift: float | None


def judge_full(
    validation: Validation, family: Family, main: Screening, progress: Progress
) -> Judged:
    kept, stages, found = main.kept, stages_of(progress, 2), []
    for rows in _row_sets(kept):
        predicted = validation.held_out(family, rows).predict(next(stages))
        found.append(
            (
                validation.accuracy(family, predicted, rows),
                validation.residual(family, predicted, kept),
            )
        )
    residual = found[0][1]
    shift, error = rmse((residual - found[-1][1])[kept]), rmse(residual[kept])
    return Judged(
        kept=found[0][0],
        all_rows=found[-1][0],
        residual=residual,
        prediction_shift=number(shift / error) if error else None,
    )


class ErrorsWithout(BaseModel):
    of: dict[str, tuple[float | None, float | None]]
    """The RMSE without each term and those that contain it: on the rows kept, and on all rows."""


def errors_without(
    validation: Validation,
    family: Family,
    terms: Sequence[Term],
    main: Screening,
    progress: Progress,
) -> ErrorsWithout:
    design, row_sets = validation.design, _row_sets(main.kept)
    stages = stages_of(progress, len(row_sets) * len(terms))
    errors: dict[str, list[float | None]] = {term.name: [] for term in terms}
    for rows in row_sets:
        held = validation.held_out(family, rows)
        for term in terms:
            rest = [own for own in design.terms if term.name not in (own.name, *own.contains)]
            predicted = held.predict(next(stages), rest)
            errors[term.name].append(
                number(rmse(validation.residual(family, predicted, rows)[rows]))
            )
    return ErrorsWithout(of={name: (own[0], own[-1]) for name, own in errors.items()})


def importances(
    full: Judged, found: Iterable[ErrorsWithout]
) -> dict[str, tuple[float | None, float | None]]:
    """The RMSE added without each predictor: on the rows kept, and on all rows."""

    def added(without: float | None, full: float | None) -> float | None:
        return None if without is None or full is None else without - full

    return {
        name: (added(kept, full.kept.rmse), added(all_rows, full.all_rows.rmse))
        for errors in found
        for name, (kept, all_rows) in errors.of.items()
    }


def _row_sets(kept: Flags) -> list[Flags]:
    return [kept] if kept.all() else [kept, np.ones_like(kept)]
