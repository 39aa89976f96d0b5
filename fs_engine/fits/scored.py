"""Maximum likelihood by Newton's method, for a likelihood that gives its own derivatives."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from fs_engine.design.sample import Term
from fs_engine.fits.base import Residuals
from fs_engine.fits.parametric import ParametricFit
from fs_engine.fits.scoring import EXACT_FIT
from fs_engine.inference.added_variable import Added
from fs_engine.inference.partials import Partial
from fs_engine.likelihoods import ScoredLikelihood
from fs_engine.numerics.arrays import Floats
from fs_engine.numerics.columns import Columns
from fs_engine.numerics.least_squares import LeastSquares, triangular_factor
from fs_engine.numerics.progress import Progress, no_progress
from fs_engine.numerics.whitening import whitening_of

_MOST_STEPS = 100  # Newton's method needs under ten, unless the rows are separated.
_STEP_LENGTHS = 0.5 ** np.arange(40)  # Down to where a step is lost in rounding.


class ScoredFit(ParametricFit):
    distribution: ScoredLikelihood

    @cached_property
    def params(self) -> Floats:
        likelihood, inside = self.distribution, self.inside
        params = np.append(likelihood.first_intercepts(inside), np.zeros(inside.X.shape[1]))
        for _ in range(_MOST_STEPS):
            whiten = whitening_of(likelihood.information(params, inside))
            score = likelihood.scores(params, inside).sum(axis=1) @ whiten
            bound = likelihood.row_loss(params, inside).sum() * (1 + 1e-12)
            trials = (params + length * whiten @ score for length in _STEP_LENGTHS)
            better = (
                trial for trial in trials if likelihood.row_loss(trial, inside).sum() <= bound
            )
            params = next(better, params)
            if score @ score < EXACT_FIT:
                break
        return params

    @cached_property
    def working(self) -> LeastSquares:
        """Each row's score is split into a residual, the root of its loss, and regressors.

        Their cross-products only estimate the information, so the factor is the information's.
        """
        likelihood, params, p = self.distribution, self.params, len(self.params)
        scores, information = likelihood.scores(params, self.sample), self._information
        whiten = whitening_of(information)
        residual = np.sqrt(likelihood.row_loss(params, self.sample))
        regressors = np.divide(scores, residual, out=np.zeros_like(scores), where=residual > 0)
        size = np.linalg.norm(whiten.T @ regressors[:, self.rows]) / np.sqrt(whiten.shape[1])
        regressors, residual = regressors / size, residual * size  # Leverages sum to the rank.
        values = np.vstack([regressors, params @ regressors + residual])
        columns = Columns(values, np.zeros(p + 1), np.ones(p + 1), p, self.sample.X)
        root, stacked = whiten.T @ information, np.zeros((p + 1, p + 1))
        stacked[: len(root)] = np.column_stack([root, root @ params])
        stacked[p, p] = np.linalg.norm(residual[self.rows])
        return LeastSquares.of_factor(
            columns, len(self.inside), triangular_factor([stacked], p + 1)
        )

    def residuals(self, progress: Progress = no_progress) -> Residuals:
        fitted, loss = (
            self.predictor().predict(self.sample.X),
            self.distribution.row_loss(self.params, self.sample),
        )
        values = np.sign(self.sample.y - fitted) * np.sqrt(loss)
        return Residuals(fitted, values, self._scale(values, len(self.params)))

    def adding(self, added: Added, progress: Progress = no_progress) -> Partial:
        count, X = self.inside.X.shape[1], np.hstack([self.inside.X, added.columns])
        wider = self.of_sample(replace(self.inside, X=X))
        return wider.partial(Term("", tuple(range(count, X.shape[1]))), added)

    def partial(self, term: Term, added: Added, progress: Progress = no_progress) -> Partial:
        """With the information's cross-products. A term that is not determined has no test."""
        places, working = self.places(term), self.working
        if not self.determined[places].all():
            return Partial(np.zeros((working.rows, 1 + len(places))), working.rank)
        precision = np.linalg.inv(working.inverse[places] @ working.inverse[places].T)
        spanned = np.column_stack([self.params[places], np.eye(len(places))])
        products = spanned.T @ precision @ spanned
        products[0, 0] += working.scale() ** 2 * self.residual_df
        return replace(super().partial(term, added, progress), given_products=products)

    @property
    def _information(self) -> Floats:
        return self.distribution.information(self.params, self.inside)
