"""Predictions out of fold, for models that fit their own rows too well to be judged on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

from fs_engine.design.sample import Sample, Term
from fs_engine.likelihoods import NORMAL, Likelihood
from fs_engine.numerics.arrays import Flags, Floats, Ints
from fs_engine.numerics.copies import originals
from fs_engine.numerics.progress import Progress, stages_of

_BLOCKS_A_FOLD = 2


class Fit(Protocol):
    """A model fitted once, to all the rows that it was given."""

    def predict(self, X: Floats) -> Floats: ...


def fold_clusters(sample: Sample, count: int) -> Ints | None:
    """The clusters, if they can fill so many folds."""
    if sample.clusters is None or not sample.folds_by_cluster:
        return None
    return sample.clusters if len(np.unique(sample.clusters)) >= count else None


def random_folds(sample: Sample, count: int, random: np.random.Generator) -> Ints:
    """A cluster's rows share a fold, as do copies of a row, or they would predict each other."""
    groups = fold_clusters(sample, count)
    distinct, copy = np.unique(
        originals(sample.X, sample.y) if groups is None else groups, return_inverse=True
    )
    return np.asarray(random.permutation(len(distinct))[copy] % count)


def blocked_folds(training: Flags, count: int) -> Ints:
    """Runs of rows. Only the training rows are counted, so that no fold is left without any."""
    total = int(training.sum())
    block = np.maximum(np.cumsum(training) - 1, 0) * min(_BLOCKS_A_FOLD * count, total) // total
    return np.asarray(block % count)


@dataclass(frozen=True)
class HeldOut:
    """Each row as seen by a fit to the training rows of the other folds."""

    fit: Callable[[Sample, int, Progress], Fit]
    sample: Sample
    fold: Ints
    seeds: Sequence[int]
    """One for each fold."""
    training: Flags
    distribution: Likelihood = NORMAL

    def on(self, training: Flags) -> Self:
        return replace(self, training=training)

    def predict(self, progress: Progress, terms: Sequence[Term] | None = None) -> Floats:
        """Of every row: from these terms alone, or by default from all."""
        sample = self.sample if terms is None else self.sample.only(terms)
        folds = range(len(self.seeds))
        return replace(self, sample=sample).renew(np.empty(len(sample)), folds, progress)

    def renew(self, earlier: Floats, folds: Sequence[int], progress: Progress) -> Floats:
        """Predict these folds afresh. The others keep their earlier predictions."""
        sample, predicted = self.sample, earlier.copy()
        for fold, stage in zip(folds, stages_of(progress, len(folds)), strict=True):
            if (held := self.fold == fold).any():
                used = self.training & ~held
                fit = self.fit(
                    sample.take(used if used.any() else self.training), self.seeds[fold], stage
                )
                offset = None if sample.offset is None else sample.offset[held]
                predicted[held] = self.distribution.shifted(fit.predict(sample.X[held]), offset)
                stage(1.0)
        return predicted
