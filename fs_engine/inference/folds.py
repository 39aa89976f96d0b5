"""Predictions out of fold, for models that fit their own rows too well to be judged on them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fs_engine.families.base import Fit
from fs_engine.numerics.arrays import Flags, Floats, Ints
from fs_engine.numerics.copies import originals
from fs_engine.numerics.progress import Progress, stages_of

Fitter = Callable[[Floats, Floats, int, Progress], Fit]


@dataclass(frozen=True)
class Folds:
    """A fixed fold for each row. Copies of a row share one, or they would predict each other."""

    fitter: Fitter
    X: Floats
    fold: Ints
    seeds: list[int]

    @classmethod
    def of(cls, fitter: Fitter, X: Floats, y: Floats, count: int, seed: int) -> "Folds":
        random = np.random.default_rng(seed)
        distinct, copy = np.unique(originals(X, y), return_inverse=True)
        fold = random.permutation(len(distinct))[copy] % count
        return cls(fitter, X, fold, random.integers(2**31, size=count).tolist())

    def predict(self, target: Floats, subset: Flags, progress: Progress) -> Floats:
        """For every row, the prediction from the rows of the subset that are in other folds."""
        predicted = np.empty(len(target))
        for fold, stage in enumerate(stages_of(progress, len(self.seeds))):
            held = self.fold == fold
            if held.any():
                used = subset & ~held if (subset & ~held).any() else subset
                fit = self.fitter(self.X[used], target[used], self.seeds[fold], stage)
                predicted[held] = fit.predict(self.X[held])
                stage(1.0)
        return predicted
