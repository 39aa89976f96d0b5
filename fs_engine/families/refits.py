"""Fits of one family to the same rows with different columns. A family may share their work."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from fs_engine.inference.added_variable import Added
from fs_engine.numerics.arrays import Flags, Floats, Ints
from fs_engine.numerics.progress import Progress, stages_of

if TYPE_CHECKING:
    from fs_engine.families.base import Family


@dataclass(frozen=True)
class Partials:
    """`Family.added_residuals` for each predictor in turn."""

    family: "Family"
    X: Floats
    y: Floats

    def residuals(
        self, columns: tuple[int, ...], added: Added, seed: int, progress: Progress
    ) -> tuple[Floats, float]:
        """For the predictor with these columns of `X`."""
        others = np.delete(self.X, columns, axis=1)
        return self.family.added_residuals(others, self.y, added, seed, progress)


@dataclass(frozen=True)
class HeldOut:
    """Each row as seen by a fit to the training rows of the other folds."""

    family: "Family"
    X: Floats
    y: Floats
    fold: Ints
    training: Flags
    seed: int

    @property
    def folds(self) -> int:
        return int(self.fold.max()) + 1

    def judge(self, columns: Ints, progress: Progress) -> tuple[Floats, Floats]:
        """The prediction and the misfit of every row, from these columns of `X` alone."""
        X, y = self.X[:, columns], self.y
        predicted, misfit = np.empty((2, len(y)))
        for fold, stage in enumerate(stages_of(progress, self.folds)):
            held = self.fold == fold
            used = self.training & ~held
            fit = self.family.fit(X[used], y[used], self.seed, stage)
            predicted[held] = fit.predict(X[held])
            misfit[held] = self.family.misfit(fit, X[held], y[held])
            stage(1.0)
        return predicted, misfit
