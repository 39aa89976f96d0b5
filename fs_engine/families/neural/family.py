"""The Forward Search for a neural network, refitted from the last step's weights."""

from dataclasses import dataclass

import numpy as np

from fs_engine.design.sample import Sample
from fs_engine.families.base import Family
from fs_engine.families.linear.start import start_rows
from fs_engine.families.neural.search import Search
from fs_engine.inference.added_variable import Added, DeletionCurve
from fs_engine.inference.controls import smooth_predictions
from fs_engine.inference.partials import Partial, RobustSteps
from fs_engine.numerics.arrays import Flags, Floats, Ints, mask_of
from fs_engine.numerics.network.model import Architecture, Network
from fs_engine.numerics.progress import Progress, no_progress, share_of
from fs_engine.numerics.scaling import Scaling, standardised
from fs_engine.outliers.screening import Screening
from fs_engine.search.moves import moves_of
from fs_engine.search.starts import robust_residuals
from fs_engine.search.steps import grid, robust_steps, trajectory_steps
from fs_engine.search.trace import Trace, trace_of
from fs_engine.spec import Start
from fs_engine.spec.models import NeuralSpec

MAX_ROWS_FOR_EVERY_STEP = 2_000
_GRID_STEPS = 60
_FIT_ITERATIONS = 60
_START_ITERATIONS = 20
_START_SHARES = (0.75, 0.75, 0.75, 0.6)
# A fit that spends more than this share of its rows' degrees of freedom is judged out of fold.
_MEMORISING = 0.25


@dataclass(frozen=True)
class NeuralFit:
    architecture: Architecture
    weights: Floats
    inputs: Scaling
    response: Scaling

    def predict(self, X: Floats) -> Floats:
        return self.response.undo(self.architecture.output(self.weights, self.inputs.apply(X)))


class NeuralFamily(Family):
    takes_weights = True
    tests_on_predictions = False

    def __init__(self, spec: NeuralSpec) -> None:
        super().__init__()
        self._spec = spec
        self.restarts = spec.restarts if spec.hidden else 1

    def search(self, sample: Sample, start: Start, seed: int, progress: Progress) -> Trace:
        network = self._network(sample, seed)
        m = self._begin(network, sample, start, seed, share_of(progress, 0.0, 0.1))
        skipped = int(np.searchsorted(m, sample.X.shape[1] + 2))  # Steps that leave no residual.
        search = Search(network, m, keep_weights_at=skipped + trajectory_steps(m[skipped:]))
        search.run(share_of(progress, 0.1, 1.0))
        unit, series = float(Scaling.of(sample.y).scale), search.series_from(skipped)
        architecture, (inputs, target, roots, *_) = network.architecture, network.data
        weights_at = search.weights_at

        def residual_at(step: int, rows: Ints) -> Floats:
            return unit * architecture.residual(
                weights_at[skipped + step], inputs, target, rows, roots
            )

        return trace_of(
            moves_of(m, search.members),
            m[skipped:],
            squares=series["squares"] * unit**2,
            squares_outside=series["squares_outside"] * unit**2,
            spread=series["spread"] * unit**2,
            mdr=series["mdr"],
            residual_at=residual_at,
            df=series["df"],
            converged=series["converged"] > 0,
        )

    def without(self, sample: Sample, flagged: Flags, seed: int, progress: Progress) -> Screening:
        network, kept, y = self._network(sample, seed), np.flatnonzero(~flagged), sample.y
        if not network.is_large:
            network.fit(kept, _FIT_ITERATIONS, share_of(progress, 0.0, 0.25))
            df = network.project(kept)
            if df < _MEMORISING * len(kept) or not self._spec.hidden:
                return Screening.of(y, flagged, network.residual() * Scaling.of(y).scale, df)
        return super().without(sample, flagged, seed, share_of(progress, 0.25, 1.0))

    def deletion_search(
        self, sample: Sample, added: Added, start: Start, seed: int, progress: Progress
    ) -> DeletionCurve:
        network = self._network(sample, seed, added, progress)
        m = self._begin(network, sample, start, seed, share_of(progress, 0.0, 0.1))
        search = Search(network, m, robust=RobustSteps(added, m, robust_steps(m), with_f=True))
        search.run(share_of(progress, 0.1, 1.0))
        entries = moves_of(m, search.members).last_entries()
        skipped = int(np.searchsorted(m, sample.X.shape[1] + 3))
        m, series = m[skipped:], search.series_from(skipped)
        return DeletionCurve.of(added, m, entries, t_df=np.round(m - series["df"] - 1, 6), **series)

    def partial(self, sample: Sample, added: Added, seed: int, progress: Progress) -> Partial:
        network, rows = self._network(sample, seed, added, progress), np.arange(len(sample))
        network.fit(rows, _FIT_ITERATIONS, share_of(progress, 0.0, 0.9))
        df = network.project(rows)
        residuals = network.residuals(share_of(progress, 0.9, 1.0))
        residuals[:, 0] *= Scaling.of(sample.y).scale
        return Partial(residuals, df)

    def fit(self, sample: Sample, seed: int, progress: Progress) -> NeuralFit:
        network = self._network(sample, seed)
        network.fit(np.arange(len(sample)), _FIT_ITERATIONS, progress)
        return NeuralFit(
            network.architecture, network.weights, Scaling.of(sample.X), Scaling.of(sample.y)
        )

    def rows_needed(self, columns: int) -> int:
        if not self._spec.hidden:
            return columns + 6
        architecture = self.architecture(columns)
        # With fewer rows than controls, no step would have a degree of freedom left for a test.
        return max(30, 2 * (architecture.output_weights + 4), architecture.controls(0) + 6)

    def architecture(self, columns: int) -> Architecture:
        hidden = tuple(self._spec.hidden) if columns else ()
        return Architecture(columns, hidden, self._spec.activation)

    def sizes(self, rows: int, columns: int, first: int | None = None) -> Ints:
        """By default from well above the degrees of freedom, where there are rows enough."""
        first = first or min(rows // 2, max(2 * self.architecture(columns).weights, rows // 10))
        if rows <= MAX_ROWS_FOR_EVERY_STEP:
            return np.arange(first, rows + 1)
        return grid(first, rows, _GRID_STEPS)

    def _network(
        self,
        sample: Sample,
        seed: int,
        added: Added | None = None,
        progress: Progress = no_progress,
    ) -> Network:
        X, y, random = standardised(sample.X), standardised(sample.y), np.random.default_rng(seed)
        architecture, tested, guards = self.architecture(X.shape[1]), None, None
        if added:
            tested = added.columns
            guards = smooth_predictions(sample.X, tested, progress) if architecture.hidden else None
        return Network(
            architecture,
            self._spec.weight_decay,
            X,
            y,
            random,
            tested,
            guards,
            sample_weight=sample.weights,
        )

    def _begin(
        self, network: Network, sample: Sample, start: Start, seed: int, progress: Progress
    ) -> Ints:
        """Leave a residual in the network that ranks the start first. Returns the subset sizes."""
        (n, columns), (inputs, target, *_, residual) = sample.X.shape, network.data

        def refit(subset: Flags, stage: Progress) -> Floats:
            network.fit(np.flatnonzero(subset), _START_ITERATIONS, stage)
            return network.residual()

        rows = start.rows
        if rows is None and not self._spec.hidden and n <= MAX_ROWS_FOR_EVERY_STEP:
            rows = start_rows(sample.columns(), start.method, seed, progress).tolist()
        if rows is None:
            residual[:] = robust_residuals(inputs, target, refit, _START_SHARES, progress)
            return self.sizes(n, columns)
        given = mask_of(rows, n)
        refit(given, progress)
        residual[:] = ~given
        return self.sizes(n, columns, len(rows))
