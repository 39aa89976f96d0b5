"""A generalised linear model's tests and folds, each from a fit that is already made."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from fs_engine.design.sample import Sample, Term, columns_of
from fs_engine.errors import InputError
from fs_engine.families.linear.refits import LinearPartials
from fs_engine.fits.scoring import CLOSE_FIT, Fitter, linearised, means_without_predictors
from fs_engine.inference.added_variable import Added
from fs_engine.inference.covariance import Covariance
from fs_engine.inference.folds import HeldOut
from fs_engine.inference.partials import Partial, linear_partial
from fs_engine.likelihoods import Likelihood
from fs_engine.numerics.arrays import Floats
from fs_engine.numerics.least_squares import LeastSquares
from fs_engine.numerics.progress import Progress, stages_of
from fs_engine.text import listed

_MOSTLY = 0.5
_FOLD_RIDGE = 0.01
_FOLD_TOLERANCE, _FOLD_TOLERANCE_A_ROW = 0.5, 5e-6
"""The more rows, the closer the deviance is to a parabola, and the less a last step leaves."""


class GlmPartials(LinearPartials):
    """Wald tests, which are those of the working least-squares problem."""

    def __init__(self, distribution: Likelihood, sample: Sample, covariance: Covariance) -> None:
        self._fitter = Fitter(distribution, sample)
        self.glm = self._fitter.fit_with_shape()
        self.has_unit_dispersion = distribution.has_unit_dispersion(sample)
        super().__init__(linearised(sample, self.glm.distribution, self.glm.predictor), covariance)
        self._whole = self._fitter.scaled.copy()

    def __call__(self, term: Term, added: Added, progress: Progress) -> Partial:
        own = np.add(term.columns, 1)
        if self.fit.determined()[own].all():
            left = super().__call__(term, added, progress)
        else:  # The term separates some rows, which a Wald test cannot see and a score test can.
            fitter, others = self._fitter, np.setdiff1d(np.arange(self.fit.columns.p), own)
            fitter.scaled[:] = self._whole
            without = linearised(
                fitter.sample, self.glm.distribution, fitter.fit(used=others).predictor
            )
            left = linear_partial(without.without(term), added)
        return replace(left, has_unit_dispersion=self.has_unit_dispersion)

    def link_test(self) -> float:
        """The t of the squared linear predictor, under the table's covariance."""
        bend = Added(
            np.where(np.asarray(self.sample.weights) > 0, self.glm.predictor, 0.0)[:, None] ** 2,
            True,
        )
        left = linear_partial(self.sample, bend)
        cross, sizes = (
            left.residuals.T @ left.residuals,
            np.sum(self.sample.weighted(bend.columns) ** 2),
        )
        if not cross[1, 1] > 1e-10 * sizes or len(self.sample) - left.df < 2:
            return np.nan
        scale = 1.0 if self.has_unit_dispersion else self.fit.scale()
        inflation = left.adjustment(self.covariance, slice(1)).inflation
        return float(cross[0, 1] / np.sqrt(cross[1, 1] * inflation) / scale)

    def deviance_without_predictors(self) -> float:
        sample, distribution = self._fitter.sample, self.glm.distribution
        mean = means_without_predictors(distribution, sample)
        return float(np.sum(sample.weighted(distribution.residual(sample.y, mean)) ** 2))


class GlmHeldOut(HeldOut):
    @cached_property
    def _fitted(self) -> tuple[Fitter, float, Floats, Floats]:
        """The coefficients on all the training rows, and how each fold's differ from them."""
        fitter = Fitter(self.distribution, self.sample)
        # A fold may hold a level's only events. Its coefficient would then run away, and the loss
        # on those events would be set by the number of iterations.
        ridge = _FOLD_RIDGE * fitter.deviance_a_row * self.distribution.at_edge(self.sample.y).any()
        fitter.move(self.training, None, CLOSE_FIT, ridge)
        whole, each = fitter.scaled.copy(), []
        for fold in range(len(self.seeds)):
            fitter.scaled[:] = whole
            fitter.move(self.training & (self.fold != fold), None, CLOSE_FIT, ridge)
            each.append(fitter.scaled - whole)
        return fitter, ridge, whole, np.array(each)

    def predict(self, progress: Progress, terms: Sequence[Term] | None = None) -> Floats:
        fitter, ridge, start, departures = self._fitted
        each, p = start + departures, len(start)
        tolerance = min(_FOLD_TOLERANCE, _FOLD_TOLERANCE_A_ROW * len(self.fold))
        for fold, stage in enumerate(stages_of(progress, len(each)) if terms is not None else ()):
            # A fold departs from the others much as it does with every term.
            fitter.scaled[:] = start + departures[fold]
            used = np.append(0, columns_of(terms or ()) + 1)
            fitter.move(self.training & (self.fold != fold), used, tolerance, ridge)
            each[fold], start = fitter.scaled, fitter.scaled - departures[fold]
            stage(1.0)
        predictor = np.take_along_axis(each @ fitter.columns.values[:p], self.fold[None], 0)[0]
        return self.distribution.mean(predictor + self.sample.row_offsets)


def check_separation(distribution: Likelihood, sample: Sample, names: Sequence[str]) -> None:
    """Refuse data of which a fit can predict most rows exactly. `names` are of the columns."""
    if not distribution.at_edge(sample.y).any():
        return
    some = sample.take(slice(None, None, 1 + len(sample) // 5_000))
    for rows in (some, sample)[len(some) == len(sample) :]:  # Overlap in some rows is overlap.
        fitter = Fitter(distribution, rows)
        working = linearised(rows, distribution, fitter.fit().predictor)
        left = np.asarray(working.weights) > 0
        if left.mean() > _MOSTLY or (
            left.sum() > 2 * len(names) and LeastSquares.of(working.columns()).used.all()
        ):
            return
    pull = np.abs(fitter.scaled[1:]) * fitter.columns.values[1 : len(names) + 1].clip(-10, 10).std(
        axis=1
    )
    if left.sum() > 2 * len(names) and np.ptp(sample.y[left]) > 0:
        return
    culprits = list(
        dict.fromkeys(name for name, own in zip(names, pull, strict=True) if own > pull.max() / 5)
    )
    raise InputError(
        f"The outcome is separated by {listed(culprits)}: the events can be told from the other "
        "rows without error, so no coefficient is finite. A column that is only known after the "
        "event does this. Leave it out, or add rows.",
        "predictors",
    )
