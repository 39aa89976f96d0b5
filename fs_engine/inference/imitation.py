"""Predictions of a tested predictor from the others: a control of its deletion tests.

They take out of it the thresholds and interactions that splines miss. They say nothing of the
response, so they need not be the judged model's: a few boosted trees do about as well.
"""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

from fs_engine.design.sample import Sample
from fs_engine.inference.added_variable import Added
from fs_engine.inference.controls import PREDICTED_COLUMNS
from fs_engine.inference.folds import HeldOut
from fs_engine.numerics.arrays import Floats, mask_of
from fs_engine.numerics.odd_rows import is_wild
from fs_engine.numerics.progress import Progress, stages_of
from fs_engine.numerics.quiet import quietly
from fs_engine.numerics.sampling import some_of
from fs_engine.numerics.scaling import standardised

_MOST_ROWS = 30_000


@dataclass(frozen=True)
class _Trees:
    model: HistGradientBoostingRegressor

    @classmethod
    def fit(cls, sample: Sample, seed: int, progress: Progress) -> "_Trees":
        model = HistGradientBoostingRegressor(
            learning_rate=0.3,
            max_iter=25,
            max_leaf_nodes=16,
            min_samples_leaf=5,
            early_stopping=False,
            random_state=seed,
        )
        with quietly():
            return cls(model.fit(sample.X, sample.y))

    def predict(self, X: Floats) -> Floats:
        return np.asarray(self.model.predict(X))


def predicted_columns(held: HeldOut, added: Added, progress: Progress) -> Floats:
    """Of the first few added columns, a row each, out of the folds of `held`."""
    X, random = held.sample.X, np.random.default_rng(held.seeds)
    modelled = added.columns.T[: (1 if added.signed else PREDICTED_COLUMNS) * bool(X.shape[1])]
    found = np.empty(modelled.shape)
    for index, stage in enumerate(stages_of(progress, len(modelled))):
        # A mistyped cell would otherwise spoil the predictions of its neighbours.
        tame = np.flatnonzero(~is_wild(modelled[index][:, None]))
        training = mask_of(some_of(tame, _MOST_ROWS, random), len(X))
        own = replace(held, fit=_Trees.fit, sample=Sample(X, modelled[index]), training=training)
        found[index] = standardised(own.predict(stage))
    return found
