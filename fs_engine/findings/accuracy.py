"""Accuracy out of fold, on folds that every model of an analysis shares."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pydantic import BaseModel

from fs_engine.design import Design, Predictor
from fs_engine.families.base import Family
from fs_engine.families.refits import HeldOut
from fs_engine.numerics.arrays import Flags, Floats, Ints, StoredFloats, number
from fs_engine.numerics.columns import Columns
from fs_engine.numerics.copies import originals
from fs_engine.numerics.progress import Progress, no_progress, stages_of
from fs_engine.numerics.sampling import seed_for
from fs_engine.result.findings import Accuracy

FOLDS = 5
_BLOCKS = 10
_ROUNDING = 100.0
_MOST_TRAINING_ROWS = 10_000


@dataclass(frozen=True)
class Validation:
    design: Design
    seed: int

    @cached_property
    def _order(self) -> Ints:
        return np.random.default_rng(seed_for(self.seed, "folds")).permutation(len(self.design.y))

    @cached_property
    def rounding(self) -> float:
        """An error out of fold, or a difference between two, that is smaller means nothing."""
        return _ROUNDING * Columns.of(self.design.X[:, :0], self.design.y).finest_scale

    def held_out(self, family: Family, training: Flags, stretch: slice = slice(None)) -> HeldOut:
        """Folds are dealt from blocks of time, or else at random with copies of a row together.

        Only the training rows are counted in dealing, so that no fold is left without any.
        """
        X, y, order = self.design.X[stretch], self.design.y[stretch], self._order[stretch]
        count = int(training.sum())
        if self.design.times is not None:
            fold = np.maximum(np.cumsum(training) - 1, 0) * min(_BLOCKS, count) // count % FOLDS
        else:
            fold = self._random_folds
            if np.count_nonzero(np.bincount(fold[training])) < FOLDS:
                fold = np.cumsum(training) % FOLDS
        if not family.is_linear and count > _MOST_TRAINING_ROWS:
            last = np.partition(order[training], _MOST_TRAINING_ROWS)[_MOST_TRAINING_ROWS]
            training = training & (order < last)
        return family.held_out(X, y, fold, training, seed_for(self.seed, "refits"))

    @cached_property
    def _random_folds(self) -> Ints:
        return np.asarray(self._order[originals(self.design.X, self.design.y)] % FOLDS)

    def seconds(self, family: Family, evaluations: float) -> float:
        """Of so many out-of-fold judgements from one `held_out`."""
        n, columns = self.design.X.shape
        if family.is_linear:
            each: float = 1e-4 + 2e-9 * n * (columns + 10) + 1e-9 * columns**3
            return family.fit_seconds(n, columns) + evaluations * each
        rows = min(n, _MOST_TRAINING_ROWS) * (FOLDS - 1) // FOLDS
        return evaluations * FOLDS * family.fit_seconds(rows, columns)


def columns_of(predictors: Sequence[Predictor]) -> Ints:
    return np.array(sorted(j for predictor in predictors for j in predictor.columns), np.int64)


def rmse(misfit: Floats) -> float:
    return float(np.sqrt(misfit @ misfit / len(misfit)))


def accuracy(family: Family, y: Floats, predicted: Floats, misfit: Floats) -> Accuracy:
    """R² is against the family's own fit with no predictor, which is the mean for squared loss."""
    error, nothing = rmse(misfit), np.empty((len(y), 0))
    spread = rmse(family.misfit(family.fit(nothing, y, 0, no_progress), nothing, y))
    varies = y.min() < y.max()
    return Accuracy(
        rmse=number(error),
        r2=number(1 - (error / spread) ** 2) if varies else None,
        rga=number(rank_graduation_accuracy(y, predicted)) if varies else None,
    )


def rank_graduation_accuracy(y: Floats, predicted: Floats) -> float:
    """1/2 + cov(y, rank of prediction) / 2 cov(y, rank of y), with ties at their mean rank."""
    centred = y - y.mean()
    _, group, counts = np.unique(predicted, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(counts) - (counts + len(y)) / 2)[group]
    best = np.sort(centred) @ (np.arange(len(y)) - (len(y) - 1) / 2)
    return float(0.5 + centred @ ranks / best / 2)


class Judged(BaseModel):
    """The full model out of fold, fitted to the rows kept and to all rows."""

    kept: Accuracy
    all_rows: Accuracy
    misfit: StoredFloats
    """Of every row, under the fits to the rows kept."""
    prediction_shift: float | None


def judge_full(validation: Validation, family: Family, kept: Flags, progress: Progress) -> Judged:
    columns, stages = columns_of(validation.design.predictors), stages_of(progress, 2)
    found = []
    for rows in _row_sets(kept):
        held = validation.held_out(family, rows)
        predicted, misfit = held.judge(columns, next(stages))
        found.append((accuracy(family, held.y[rows], predicted[rows], misfit[rows]), misfit))
    misfit = found[0][1]
    shift, error = rmse((misfit - found[-1][1])[kept]), rmse(misfit[kept])
    return Judged(
        kept=found[0][0],
        all_rows=found[-1][0],
        misfit=misfit,
        prediction_shift=number(shift / error) if error else None,
    )


class ErrorsWithout(BaseModel):
    of: dict[str, tuple[float | None, float | None]]
    """The RMSE without each predictor: on the rows kept, and on all rows."""


def errors_without(
    validation: Validation,
    family: Family,
    predictors: Sequence[Predictor],
    kept: Flags,
    progress: Progress,
) -> ErrorsWithout:
    columns, row_sets = columns_of(validation.design.predictors), _row_sets(kept)
    stages = stages_of(progress, len(row_sets) * len(predictors))
    errors: dict[str, list[float | None]] = {predictor.name: [] for predictor in predictors}
    for rows in row_sets:
        held = validation.held_out(family, rows)
        for predictor in predictors:
            _, misfit = held.judge(np.delete(columns, predictor.columns), next(stages))
            errors[predictor.name].append(number(rmse(misfit[rows])))
    return ErrorsWithout(of={name: (own[0], own[-1]) for name, own in errors.items()})


def _row_sets(kept: Flags) -> list[Flags]:
    return [kept] if kept.all() else [kept, np.ones_like(kept)]
