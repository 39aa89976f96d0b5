"""The Forward Search for a neural network, refitted from the last step's weights."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from fs_engine.design.checks import fewest_rows
from fs_engine.design.sample import Sample
from fs_engine.families.base import Family
from fs_engine.families.linear.start import start_rows
from fs_engine.families.neural.search import NetworkSearch
from fs_engine.fits.base import Predictor, Residuals
from fs_engine.fits.learner import LearnerFit
from fs_engine.inference.added_variable import Added, DeletionCurve
from fs_engine.inference.controls import smooth_predictions
from fs_engine.inference.partials import Partial, RobustSteps
from fs_engine.numerics.arrays import Flags, Floats, mask_of
from fs_engine.numerics.least_squares import LeastSquares
from fs_engine.numerics.network.model import Architecture, Network
from fs_engine.numerics.progress import Progress, no_progress, share_of
from fs_engine.numerics.scaling import Scaling
from fs_engine.numerics.vectors import smallest
from fs_engine.outliers.confirmation import confirmed_candidates
from fs_engine.outliers.law import Candidates
from fs_engine.search.starts import robust_residuals
from fs_engine.search.steps import robust_steps
from fs_engine.search.trace import Trace
from fs_engine.spec import Start
from fs_engine.spec.models import NeuralSpec

_MOST_ROWS_AS_LINEAR = 2_000  # Up to here, a network with no hidden layer can refit at every step.
_START_SHARE_OF_PROGRESS = 0.2  # For the progress bar alone.
_FIT_ITERATIONS = 20  # Of a fit that predicts, which cross-validation repeats many times.
# For the few fits on which a verdict or the outliers' residuals rest.
_CLOSE_ITERATIONS = 30
# For a start, and for the predictions that the panel improves on.
_ROUGH_ITERATIONS = 6
_START_SHARES = (0.75, 0.75, 0.75, 0.6)  # Of the rows, kept by each of the start's trimmed fits.
# A fit that spends more than this share of its rows' degrees of freedom is judged out of fold.
_MEMORISING = 0.25
# An estimate of the decay that stays above this may have taken a fine pattern for noise.
_HEAVY_DECAY = 0.3


@dataclass(frozen=True)
class NeuralFit:
    architecture: Architecture
    weights: Floats
    inputs: Scaling
    response: Scaling

    def predict(self, X: Floats) -> Floats:
        return self.response.undo(self.architecture.output(self.weights, self.inputs.apply(X)))


@dataclass(frozen=True)
class Restrained:
    """Beyond its rows a network can be far out, so it moves no further than least squares would."""

    fit: NeuralFit
    low: Floats
    high: Floats
    slopes: Floats

    def predict(self, X: Floats) -> Floats:
        inside, predicted = X.clip(self.low, self.high), self.fit.predict(X)
        if (beyond := (inside != X).any(axis=1)).any():
            edge = self.fit.predict(inside[beyond])
            straight = edge + (X[beyond] - inside[beyond]) @ self.slopes
            predicted[beyond] = np.median([edge, straight, predicted[beyond]], axis=0)
        return predicted


@dataclass(frozen=True, eq=False, kw_only=True)
class _NetworkFit(LearnerFit):
    """A small network knows its degrees of freedom, and its Jacobian gives a test its controls."""

    network: Callable[..., Network]

    def residuals(self, progress: Progress = no_progress) -> Residuals:
        sample, rows = self.sample, np.flatnonzero(self.rows)
        if not (network := self.network(sample, self.seed)).is_large:
            network.fit(rows, _CLOSE_ITERATIONS, share_of(progress, 0.0, 0.25))
            df = network.project(rows)
            if df < _MEMORISING * len(rows) or not network.architecture.hidden:
                residual = sample.unweighted(network.residual() * Scaling.of(sample.y).scale)
                return self.residuals_of(sample.y - residual, df)
        return super().residuals(share_of(progress, 0.25, 1.0))

    def adding(self, added: Added, progress: Progress = no_progress) -> Partial:
        network = self.network(self.inside, self.seed, added, progress)
        rows = np.arange(len(self.inside))
        network.fit(rows, _CLOSE_ITERATIONS, share_of(progress, 0.0, 0.9))
        df = network.project(rows)
        residuals = network.residuals(share_of(progress, 0.9, 1.0))
        residuals[:, 0] *= Scaling.of(self.inside.y).scale
        return Partial(residuals, df)


class NeuralFamily(Family):
    takes_weights = True
    tests_on_predictions = False

    def __init__(self, spec: NeuralSpec) -> None:
        super().__init__()
        self._spec = spec
        self.restarts = spec.restarts if spec.hidden else 1
        self._renews = True

    def for_outliers_alone(self) -> Self:
        brief = copy(self)
        brief._renews = False
        return brief

    def search(self, sample: Sample, start: Start, seed: int, progress: Progress) -> Trace:
        search = self._begin(self._network(sample, seed), sample, start, seed, progress)
        skipped = int(np.searchsorted(search.m, sample.X.shape[1] + 2))  # They leave no residual.
        unit = float(Scaling.of(sample.y).scale)
        return search.trace(unit, skipped, share_of(progress, _START_SHARE_OF_PROGRESS, 1.0))

    def screen(
        self, sample: Sample, trace: Trace, test_from: int | None, seed: int, progress: Progress
    ) -> Candidates:
        rough = replace(self._learner(sample, seed), train=partial(self._fit, _ROUGH_ITERATIONS))
        return confirmed_candidates(rough, trace, test_from, seed, progress)

    def fitted(self, sample: Sample, seed: int = 0) -> LearnerFit:
        return _NetworkFit(**vars(self._learner(sample, seed)), network=self._network)

    def deletion_search(
        self, sample: Sample, added: Added, start: Start, seed: int, progress: Progress
    ) -> DeletionCurve:
        network = self._network(sample, seed, added, progress)
        search = self._begin(network, sample, start, seed, progress)
        m, skipped = search.m, int(np.searchsorted(search.m, sample.X.shape[1] + 3))
        robust = RobustSteps(added, m, robust_steps(m), with_f=True)
        series = search.tests(robust, share_of(progress, _START_SHARE_OF_PROGRESS, 1.0))
        series["t_df"] = np.round(m - series.pop("df") - 1, 6)
        series = {name: values[skipped:] for name, values in series.items()}
        return DeletionCurve.of(added, m[skipped:], search.moves.last_entries(), **series)

    def fit(self, sample: Sample, seed: int, progress: Progress) -> Predictor:
        """Under a fixed light decay, it would predict noisy data worse than a linear model."""
        if not self._spec.hidden:
            return self._fit(_FIT_ITERATIONS, sample, seed, progress)
        scalings, rows = (Scaling.of(sample.X), Scaling.of(sample.y)), np.arange(len(sample))
        network = self._network(sample, seed, scalings=scalings)
        network.fit(rows, _FIT_ITERATIONS, share_of(progress, 0, 0.6), not network.is_large)
        if network.present_decay > max(_HEAVY_DECAY, network.decay):
            light = self._network(sample, seed, scalings=scalings)
            light.fit(rows, _FIT_ITERATIONS, share_of(progress, 0.6, 1))
            network = min(network, light, key=_expected_error)
        fit = NeuralFit(network.architecture, network.weights, *scalings)
        slopes = LeastSquares.of(sample.columns()).coefficients()[1:]
        return Restrained(fit, sample.X.min(axis=0), sample.X.max(axis=0), slopes)

    def rows_needed(self, columns: int) -> int:
        if not self._spec.hidden:
            return fewest_rows(columns)
        architecture = self.architecture(columns)
        # With fewer rows than controls, no step would have a degree of freedom left for a test.
        return max(30, 2 * (architecture.output_weights + 4), architecture.controls(0) + 6)

    def architecture(self, columns: int) -> Architecture:
        hidden = tuple(self._spec.hidden) if columns else ()
        return Architecture(columns, hidden, self._spec.activation)

    def _fit(self, iterations: int, sample: Sample, seed: int, progress: Progress) -> NeuralFit:
        scalings = Scaling.of(sample.X), Scaling.of(sample.y)
        network = self._network(sample, seed, scalings=scalings)
        network.fit(np.arange(len(sample)), iterations, progress)
        return NeuralFit(network.architecture, network.weights, *scalings)

    def _network(
        self,
        sample: Sample,
        seed: int,
        added: Added | None = None,
        progress: Progress = no_progress,
        scalings: tuple[Scaling, Scaling] | None = None,
    ) -> Network:
        inputs, response = scalings or (Scaling.of(sample.X), Scaling.of(sample.y))
        architecture, tested, guards = self.architecture(sample.X.shape[1]), None, None
        if added:
            tested = added.columns
            guards = smooth_predictions(sample.X, tested, progress) if architecture.hidden else None
        return Network(
            architecture,
            self._spec.weight_decay,
            inputs.apply(sample.X),
            response.apply(sample.y),
            np.random.default_rng(seed),
            tested,
            guards,
            sample_weight=sample.weights,
        )

    def _begin(
        self, network: Network, sample: Sample, start: Start, seed: int, progress: Progress
    ) -> NetworkSearch:
        """By default from well above the degrees of freedom, where there are rows enough."""
        (n, columns), progress = sample.X.shape, share_of(progress, 0.0, _START_SHARE_OF_PROGRESS)

        def refit(subset: Flags, stage: Progress) -> Floats:
            network.fit(np.flatnonzero(subset), _ROUGH_ITERATIONS, stage)
            return network.residual()

        # With the linear search's start and a refit at every step, it is that search exactly.
        rows, as_linear = start.rows, not self._spec.hidden and n <= _MOST_ROWS_AS_LINEAR
        if rows is None and as_linear:
            rows = start_rows(sample.columns(), start.method, seed, progress).tolist()
        if rows is not None:
            refit(subset := mask_of(rows, n), progress)
            return NetworkSearch(network, subset, self._renews, refits_always=as_linear)
        residual = robust_residuals(*network.data[:2], refit, _START_SHARES, progress)
        first = min(n // 2, max(2 * self.architecture(columns).weights, n // 10))
        return NetworkSearch(network, smallest(residual, first), self._renews)


def _expected_error(network: Network) -> float:
    """By generalised cross-validation. The units' freedom counts twice, as they were placed too."""
    residual, linear = network.residual(), 1 + network.architecture.columns
    free = 1 - (2 * network.project(np.arange(len(residual))) - linear) / len(residual)
    return float(residual @ residual / free**2) if free > 0 else np.inf
