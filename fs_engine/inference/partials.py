"""What a test of a term rests on: the response and the term, each less its fit on the controls."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fs_engine.inference.added_variable import Added
from fs_engine.inference.controls import (
    PREDICTED_COLUMNS,
    fixed_controls,
    informative,
    less_controls,
)
from fs_engine.inference.folds import HeldOut
from fs_engine.numerics.arrays import Flags, Floats
from fs_engine.numerics.odd_rows import is_wild
from fs_engine.numerics.progress import Progress, share_of, stages_of
from fs_engine.numerics.sampling import some_of
from fs_engine.numerics.scaling import Scaling, standardised
from fs_engine.numerics.smoother import ROWS_TO_FIT, Smoother


@dataclass(frozen=True)
class Partial:
    residuals: Floats
    """Shape (rows, 1 + added columns): the model's residual, and then the added columns."""
    df: float
    """The degrees of freedom that the controls use up."""


class Controls:
    """The controls of a model that has no Jacobian, on any subset: see `controls.py`."""

    def __init__(
        self,
        held: HeldOut,
        added: Added,
        goal_of: Callable[[Floats, Floats], Floats],
        progress: Progress,
    ) -> None:
        """`goal_of` turns an added column, given the response, into one that the model can fit."""
        X, y = held.sample.X, held.sample.y
        self.response = Scaling.of(y)
        target = self.response.apply(y)
        self.targets, self._weighted = (
            np.column_stack([target, added.columns]),
            held.sample.weighted,
        )
        self._wild, self._random = is_wild(X), np.random.default_rng(held.seeds)
        self._smoother = None
        self._controls, self._added_predictions = fixed_controls(X), []
        if X.shape[1]:
            self._smoother = Smoother(standardised(X), target, X.shape[1], ~self._wild)
            modelled = added.columns.T[: 1 if added.signed else PREDICTED_COLUMNS]
            for column, stage in zip(modelled, stages_of(progress, len(modelled)), strict=True):
                # A mistyped cell would otherwise spoil the predictions of its neighbours.
                tame = ~is_wild(column[:, None])
                goal = np.zeros(len(y))
                goal[tame] = goal_of(column[tame], y)
                own = replace(held, sample=replace(held.sample, y=goal), training=tame)
                self._added_predictions.append(standardised(own.predict(stage)))

    def partial(self, subset: Flags, predicted: Floats, progress: Progress) -> Partial:
        """In standardised units. `predicted` is the model's, out of fold, from this subset."""

        def weighted(values: Floats) -> Floats:
            return self._weighted(values)[subset]

        controls, targets = weighted(self._controls), weighted(self.targets)
        if self._smoother:
            rows = some_of(np.flatnonzero(subset & ~self._wild), ROWS_TO_FIT, self._random)
            self._smoother.fit(rows, share_of(progress, 0.0, 0.5))
            residual, _ = self._smoother.residual_and_leverage(share_of(progress, 0.5, 1.0))
            controls = np.column_stack([controls, weighted(self.targets[:, 0] - residual)])
            own = weighted(
                np.column_stack([self.response.apply(predicted), *self._added_predictions])
            )
            pairs = np.hstack([own, targets[:, : own.shape[1]]])
            used = informative(*np.hsplit(less_controls(controls, pairs)[0], 2))
            controls = np.hstack([controls, own[:, used]])
        return Partial(*less_controls(controls, targets))
