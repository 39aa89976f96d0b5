"""The Forward Search for a neural network, refitted from the last step's weights."""

from dataclasses import dataclass

import numpy as np

from fs_engine.families.base import Family, Screening, Trace
from fs_engine.families.linear.start import start_rows
from fs_engine.families.neural.search import Search
from fs_engine.inference.added_variable import Added, DeletionCurve
from fs_engine.inference.controls import smooth_predictions
from fs_engine.inference.folds import Folds
from fs_engine.numerics.arrays import Flags, Floats, Ints, mask_of
from fs_engine.numerics.columns import Columns
from fs_engine.numerics.network.model import Architecture, Network
from fs_engine.numerics.progress import Progress, no_progress, share_of
from fs_engine.numerics.scaling import Scaling, standardised
from fs_engine.outliers.confirmation import confirmation_seconds, confirmed_outliers, screening
from fs_engine.search.steps import serial_steps, trajectory_steps
from fs_engine.search.subsets import concentrate, grid, moves_of, trace_of
from fs_engine.spec import Start
from fs_engine.spec.models import NeuralSpec

MAX_ROWS_FOR_EVERY_STEP = 2_000
_GRID_STEPS = 60
_FIT_ITERATIONS = 60
_START_ITERATIONS = 20
_START_SHARES = (0.75, 0.75, 0.75, 0.6)
_FOLDS = 5
# A fit that spends more than this share of its rows' degrees of freedom is judged out of fold.
_MEMORISING = 0.25


@dataclass(frozen=True)
class NeuralFit:
    architecture: Architecture
    weights: Floats
    inputs: Scaling
    response: Scaling

    def predict(self, X: Floats) -> Floats:
        zeros, rows = np.zeros(len(X)), np.arange(len(X))
        scaled = self.architecture.misfit(self.weights, self.inputs.apply(X), zeros, rows)
        return self.response.undo(-scaled)


class NeuralFamily(Family):
    def __init__(self, spec: NeuralSpec) -> None:
        self._spec = spec
        self.restarts = spec.restarts if spec.hidden else 1

    def search(self, X: Floats, y: Floats, start: Start, seed: int, progress: Progress) -> Trace:
        network = self._network(X, y, seed)
        m = self._begin(network, X, y, start, seed, share_of(progress, 0.0, 0.1))
        skipped = int(np.searchsorted(m, X.shape[1] + 2))  # Steps that leave no residual.
        search = Search(network, m, keep_weights_at=skipped + trajectory_steps(m[skipped:]))
        search.run(share_of(progress, 0.1, 1.0))
        unit, series = float(Scaling.of(y).scale), search.series_from(skipped)
        architecture, (inputs, target, *_) = network.architecture, network.sample
        weights_at = search.weights_at

        def misfit_at(step: int, rows: Ints) -> Floats:
            return unit * architecture.misfit(weights_at[skipped + step], inputs, target, rows)

        return trace_of(
            moves_of(m, search.members),
            m[skipped:],
            squares=series["squares"] * unit**2,
            squares_outside=series["squares_outside"] * unit**2,
            spread=series["spread"] * unit**2,
            mdr=series["mdr"],
            misfit_at=misfit_at,
            df=series["df"],
            converged=series["converged"] > 0,
        )

    def screen(
        self,
        X: Floats,
        y: Floats,
        trace: Trace,
        test_from: int | None,
        seed: int,
        progress: Progress,
    ) -> Screening:
        folds = Folds.of(self.fit, X, y, _FOLDS, seed)
        flagged = confirmed_outliers(
            X, y, trace, test_from, folds, seed, share_of(progress, 0.0, 0.8)
        )
        network, kept = self._network(X, y, seed), np.flatnonzero(~flagged)
        if not network.is_large:
            network.fit(kept, _FIT_ITERATIONS, share_of(progress, 0.8, 0.85))
            df = network.project(kept)
            if df < _MEMORISING * len(kept) or not self._spec.hidden:
                return screening(y, flagged, network.misfit() * Scaling.of(y).scale, df)
        return screening(y, flagged, y - folds.predict(y, ~flagged, share_of(progress, 0.85, 1.0)))

    def deletion_search(
        self, X: Floats, y: Floats, added: Added, start: Start, seed: int, progress: Progress
    ) -> DeletionCurve:
        network = self._network(X, y, seed, added, progress)
        m = self._begin(network, X, y, start, seed, share_of(progress, 0.0, 0.1))
        serial = added.in_time_order and added.signed
        search = Search(network, m, hac_at=np.flatnonzero(serial_steps(m) & serial))
        search.run(share_of(progress, 0.1, 1.0))
        moves, skipped = moves_of(m, search.members), int(np.searchsorted(m, X.shape[1] + 3))
        m, series = m[skipped:], search.series_from(skipped)
        return DeletionCurve(
            m=m,
            t=series["t"] if added.signed else np.full(len(m), np.nan),
            t_df=np.round(m - series["df"] - 1, 6),
            f=series["f"],
            f_columns=series["f_columns"],
            t_hac=series["t_hac"] if serial else None,
            t_restated=series["t_restated"] if added.signed else np.full(len(m), np.nan),
            f_restated=series["f_restated"],
            **moves.last_entries(),
        )

    def added_residuals(
        self, X: Floats, y: Floats, added: Added, seed: int, progress: Progress
    ) -> tuple[Floats, float]:
        network, rows = self._network(X, y, seed, added, progress), np.arange(len(y))
        network.fit(rows, _FIT_ITERATIONS, share_of(progress, 0.0, 0.9))
        df = network.project(rows)
        residuals = network.residuals(share_of(progress, 0.9, 1.0))
        residuals[:, 0] *= Scaling.of(y).scale
        return residuals, df

    def fit(self, X: Floats, y: Floats, seed: int, progress: Progress) -> NeuralFit:
        inputs, response = Scaling.of(X), Scaling.of(y)
        architecture, random = self._architecture(X.shape[1]), np.random.default_rng(seed)
        decay = self._spec.weight_decay
        network = Network(architecture, decay, inputs.apply(X), response.apply(y), random)
        network.fit(np.arange(len(y)), _FIT_ITERATIONS, progress)
        return NeuralFit(architecture, network.weights, inputs, response)

    def weights(self, columns: int) -> int:
        return self._architecture(columns).weights

    def rows_needed(self, columns: int) -> int:
        if not self._spec.hidden:
            return columns + 6
        architecture = self._architecture(columns)
        # With fewer rows than controls, no step would have a degree of freedom left for a test.
        return max(30, 2 * (architecture.output_weights + 4), architecture.controls(0) + 6)

    def search_seconds(self, rows: int, columns: int) -> float:
        steps = len(self._sizes(self._first_size(rows, columns), rows))
        iterations = 2 if rows <= MAX_ROWS_FOR_EVERY_STEP else 4
        walk = (0.6 * steps * iterations + 300 / iterations) * self._iteration_seconds(
            rows, columns
        )
        screen = confirmation_seconds(rows, columns, _FOLDS * self.fit_seconds(rows, columns))
        return walk + screen / (columns + 2)  # Spread over the searches of an analysis.

    def fit_seconds(self, rows: int, columns: int) -> float:
        cold = 70 * self._iteration_seconds(min(rows, MAX_ROWS_FOR_EVERY_STEP), columns)
        return cold + 6 * self._iteration_seconds(rows, columns)

    def search_bytes(self, rows: int, columns: int) -> int:
        steps = len(self._sizes(self._first_size(rows, columns), rows))
        architecture = self._architecture(columns)
        kept = 8 * (250 * architecture.weights + 4 * architecture.controls(rows) ** 2)
        return super().search_bytes(rows, columns) + 2 * steps * rows + kept

    def _iteration_seconds(self, rows: int, columns: int) -> float:
        architecture = self._architecture(columns)
        weights = architecture.weights
        if architecture.is_large(rows):
            return 5 * (1e-4 + 2e-10 * rows * weights)
        return 1e-5 + rows * weights * (1e-9 + 2e-11 * weights) + 1e-10 * weights**3

    def _architecture(self, columns: int) -> Architecture:
        hidden = tuple(self._spec.hidden) if columns else ()
        return Architecture(columns, hidden, self._spec.activation)

    def _network(
        self,
        X: Floats,
        y: Floats,
        seed: int,
        added: Added | None = None,
        progress: Progress = no_progress,
    ) -> Network:
        architecture = self._architecture(X.shape[1])
        return Network(
            architecture,
            self._spec.weight_decay,
            standardised(X),
            standardised(y),
            np.random.default_rng(seed),
            added.columns if added else None,
            smooth_predictions(X, added.columns, progress)
            if added and architecture.hidden
            else None,
        )

    def _first_size(self, rows: int, columns: int) -> int:
        """Well above the degrees of freedom, where there are rows enough."""
        return min(rows // 2, max(2 * self.weights(columns), rows // 10))

    def _sizes(self, first: int, rows: int) -> Ints:
        if rows <= MAX_ROWS_FOR_EVERY_STEP:
            return np.arange(first, rows + 1)
        return grid(first, rows, _GRID_STEPS)

    def _begin(
        self, network: Network, X: Floats, y: Floats, start: Start, seed: int, progress: Progress
    ) -> Ints:
        """Leave a misfit in the network that ranks the start first. Returns the subset sizes."""
        n, (inputs, target, *_, misfit) = len(y), network.sample

        def refit(subset: Flags, stage: Progress) -> Floats:
            network.fit(np.flatnonzero(subset), _START_ITERATIONS, stage)
            return network.misfit()

        rows = start.rows
        if rows is None and not self._spec.hidden and n <= MAX_ROWS_FOR_EVERY_STEP:
            rows = start_rows(Columns.of(X, y), start.method, seed, progress).tolist()
        if rows is None:
            first = self._first_size(n, X.shape[1])
            misfit[:] = concentrate(inputs, target, refit, _START_SHARES, progress)
            return self._sizes(first, n)
        given = mask_of(rows, n)
        refit(given, progress)
        misfit[:] = ~given
        return self._sizes(int(given.sum()), n)
