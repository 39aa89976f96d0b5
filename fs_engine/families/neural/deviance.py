"""A network on the scale of a link, fitted to a distribution's deviance by Fisher scoring."""

from dataclasses import dataclass, replace

import numpy as np

from fs_engine.design.sample import Sample
from fs_engine.errors import InputError
from fs_engine.families.base import Family
from fs_engine.families.neural.family import NeuralFamily
from fs_engine.fits.scoring import CLOSE_FIT, Fitter
from fs_engine.likelihoods import Likelihood, Working
from fs_engine.likelihoods.quantiles import moment_alpha
from fs_engine.numerics.arrays import Floats, Ints
from fs_engine.numerics.network.model import ROWS_FOR_COLD_FIT, Architecture, Network
from fs_engine.numerics.network.tangent import penalty
from fs_engine.numerics.progress import Progress, share_of, stages_of
from fs_engine.numerics.sampling import some_of
from fs_engine.numerics.scaling import Scaling
from fs_engine.spec.models import NeuralSpec

_LARGEST_INPUT = 10.0  # In spreads. Through a log link, a remote cell would overflow the mean.
_MOST_DECAY = 10.0  # The first fit has this heavy decay, and the estimate is held below it.
_SCORING_ROUNDS, _ITERATIONS_A_ROUND = 4, 2  # Few, since each round's problem is approximate.
_HALVINGS = 30  # A step is then a billionth of its length, and is given up.
_LEAST_GAIN_IN_ROWS = 0.5  # Scoring ends at a gain below half of one row's deviance.


@dataclass(frozen=True)
class LinkedFit:
    architecture: Architecture
    weights: Floats
    inputs: Scaling
    distribution: Likelihood

    def predict(self, X: Floats) -> Floats:
        output = self.architecture.output(self.weights, self.inputs.apply(X, _LARGEST_INPUT))
        return self.distribution.mean(output)


class DevianceNetwork(Family):
    takes_weights = True

    def __init__(self, spec: NeuralSpec, distribution: Likelihood) -> None:
        super().__init__(distribution=distribution)
        if distribution.link == "inverse":
            message = "A network needs the link log. Only the linear model takes the link inverse."
            raise InputError(message, "link")
        self._spec, self._plain, self.restarts = spec, NeuralFamily(spec), spec.restarts

    def rows_needed(self, columns: int) -> int:
        return max(self._plain.rows_needed(columns), super().rows_needed(columns))

    def fit(self, sample: Sample, seed: int, progress: Progress) -> LinkedFit:
        """A binary response overfits under a light decay, so the decay is estimated too."""
        inputs, random = Scaling.of(sample.X), np.random.default_rng(seed)
        architecture = self._plain.architecture(sample.X.shape[1])
        scaled = replace(sample, X=inputs.apply(sample.X, _LARGEST_INPUT))
        scoring = _Scoring(self.distribution, scaled, architecture, random)
        network, every = scoring.network, np.arange(len(sample))
        some = some_of(every, max(ROWS_FOR_COLD_FIT, 5 * architecture.weights), random)
        network.set_decay(max(_MOST_DECAY, self._spec.weight_decay))
        scoring.descend(some, share_of(progress, 0.0, 0.5))
        # Only once: each further estimate is from a fit that has learnt more of the noise.
        decay = min(network.likeliest_decay(len(some), network.project(some)), _MOST_DECAY)
        scoring.update_shape()
        network.set_decay(max(decay, self._spec.weight_decay))
        scoring.descend(every, share_of(progress, 0.5, 1.0))
        return LinkedFit(architecture, network.weights, inputs, self.distribution)


class _Scoring:
    """Hands the network one weighted least-squares problem after another."""

    def __init__(
        self,
        distribution: Likelihood,
        sample: Sample,
        architecture: Architecture,
        random: np.random.Generator,
    ) -> None:
        n, fitter = len(sample), Fitter(distribution, sample.only([]))
        self._distribution, self._sample = distribution, sample
        self._offset = sample.row_offsets
        constant = fitter.fit(tolerance=CLOSE_FIT)
        # As a normal response is standardised, so that the decay is free of its units.
        dispersion = max(float(np.mean(fitter.working(constant).pearson ** 2)), 1e-12)
        self._weights = sample.row_weights / dispersion
        self.network = Network(
            architecture, _MOST_DECAY, sample.X, np.zeros(n), random, sample_weight=np.ones(n)
        )
        self.network.weights[-1 - architecture.columns] = constant.coefficients[0]

    def update_shape(self) -> None:
        if self._distribution.has_free_shape:
            mean = self._working(np.arange(len(self._sample)))[1].mean
            self._distribution = replace(
                self._distribution, shape=moment_alpha(self._sample.y, mean)
            )

    def descend(self, rows: Ints, progress: Progress) -> None:
        """A step that does not lower the penalised deviance is halved."""
        network, loss = self.network, self._pose(rows)
        for stage in stages_of(progress, _SCORING_ROUNDS):
            before, last = network.weights.copy(), loss
            network.descend(rows, _ITERATIONS_A_ROUND, stage)
            for halving in range(_HALVINGS + 1):
                if (loss := self._pose(rows)) <= last:
                    break
                network.weights[:] = (network.weights + before) / 2
                if halving == _HALVINGS - 1:
                    network.weights[:] = before
            if last - loss < _LEAST_GAIN_IN_ROWS * loss / len(rows):
                break
        progress(1.0)

    def _working(self, rows: Ints) -> tuple[Floats, Working]:
        network, y = self.network, self._sample.y
        output = network.architecture.output(network.weights, network.data.X[rows])
        predictor = output + self._offset[rows]
        return output, self._distribution.working(y[rows], predictor, self._weights[rows])

    def _pose(self, rows: Ints) -> float:
        """Set the problem at the present weights, and return their penalised deviance."""
        network, (output, working) = self.network, self._working(rows)
        network.data.y[rows], network.data.roots[rows] = output + working.shift, working.root
        anchor, decay, *_ = network.tangent
        return float(working.loss.sum()) + penalty(network.weights, anchor, decay)
