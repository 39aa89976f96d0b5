"""The Forward Search for any regressor, on residuals out of fold and a grid of subset sizes."""

from collections.abc import Callable

import numpy as np

from fs_engine.families.base import Family, Fit, Screening, Trace
from fs_engine.families.estimator.learners import Learner
from fs_engine.inference.added_variable import Added, DeletionCurve, deletion_tests
from fs_engine.inference.controls import (
    PREDICTED_COLUMNS,
    control_count,
    fixed_controls,
    informative,
    less_controls,
)
from fs_engine.inference.covariance import hac_t
from fs_engine.inference.folds import Folds
from fs_engine.numerics.arrays import Flags, Floats, Ints, mask_of
from fs_engine.numerics.progress import Progress, run_steps, share_of, stages_of
from fs_engine.numerics.sampling import some_of
from fs_engine.numerics.scaling import Scaling, is_wild, standardised
from fs_engine.numerics.smoother import ROWS_TO_FIT, Smoother
from fs_engine.outliers.confirmation import (
    EXACT,
    confirmation_seconds,
    confirmed_outliers,
    screening,
)
from fs_engine.search.subsets import (
    concentrate,
    grid,
    moves_of,
    smallest,
    trace_of,
)
from fs_engine.spec import Start
from fs_engine.spec.models import RegressorOptions

_START_SHARES = (0.85,)


class _Tester:
    """Takes the controls out of the response and the added columns, on any subset."""

    def __init__(
        self, learner: Learner, folds: Folds, y: Floats, added: Added, progress: Progress
    ) -> None:
        X, self.response = folds.X, Scaling.of(y)
        target = self.response.apply(y)
        self.targets = np.column_stack([target, added.columns])
        self._wild, self._random = is_wild(X), np.random.default_rng(folds.seeds)
        self._smoother = None
        self._controls, self._added_predictions = fixed_controls(X), []
        if X.shape[1]:
            self._smoother = Smoother(standardised(X), target, X.shape[1], ~self._wild)
            modelled = added.columns.T[: 1 if added.signed else PREDICTED_COLUMNS]
            for column, stage in zip(modelled, stages_of(progress, len(modelled)), strict=True):
                # A mistyped cell would otherwise spoil the predictions of its neighbours.
                tame = ~is_wild(column[:, None])
                goal = np.zeros(len(y))
                goal[tame] = learner.as_target(column[tame], y)
                self._added_predictions.append(standardised(folds.predict(goal, tame, stage)))

    def residuals(self, subset: Flags, predicted: Floats, progress: Progress) -> tuple[Floats, int]:
        """`predicted` is the regressor's, out of fold, from this subset."""
        controls, targets = self._controls[subset], self.targets[subset]
        if self._smoother:
            rows = some_of(np.flatnonzero(subset & ~self._wild), ROWS_TO_FIT, self._random)
            self._smoother.fit(rows, share_of(progress, 0.0, 0.5))
            misfit, _ = self._smoother.misfit_and_leverage(share_of(progress, 0.5, 1.0))
            controls = np.column_stack([controls, targets[:, 0] - misfit[subset]])
            own = np.column_stack([self.response.apply(predicted), *self._added_predictions])
            pairs = np.hstack([own[subset], targets[:, : own.shape[1]]])
            used = informative(*np.hsplit(less_controls(controls, pairs)[0], 2))
            controls = np.hstack([controls, own[subset][:, used]])
        return less_controls(controls, targets)


class EstimatorFamily(Family):
    def __init__(self, learner: Learner, options: RegressorOptions) -> None:
        self._learner, self._options = learner, options
        self.restarts = options.restarts

    def search(self, X: Floats, y: Floats, start: Start, seed: int, progress: Progress) -> Trace:
        subsets: list[Flags] = []
        misfits: list[Floats] = []

        def record(subset: Flags, predicted: Floats, _: Progress) -> None:
            subsets.append(subset)
            misfits.append(y - predicted)

        m = self._walk(self._folds(X, y, seed), y, start, record, progress)
        members, losses = np.array(subsets), np.array(misfits) ** 2
        squares = losses.sum(axis=1, where=members)
        with np.errstate(divide="ignore", invalid="ignore"):
            mdr = np.sqrt(losses.min(axis=1, where=~members, initial=np.inf) * m / squares)
        return trace_of(
            moves_of(m, members),
            m,
            squares=squares,
            squares_outside=losses.sum(axis=1, where=~members),
            spread=m * np.array([y[subset].var() for subset in subsets]),
            mdr=mdr,
            misfit_at=lambda step, rows: misfits[step][rows],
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
        folds = self._folds(X, y, seed)
        flagged = confirmed_outliers(
            X, y, trace, test_from, folds, seed, share_of(progress, 0.0, 0.8)
        )
        return screening(y, flagged, y - folds.predict(y, ~flagged, share_of(progress, 0.8, 1.0)))

    def deletion_search(
        self, X: Floats, y: Floats, added: Added, start: Start, seed: int, progress: Progress
    ) -> DeletionCurve:
        folds, serial = self._folds(X, y, seed), added.in_time_order and added.signed
        tester = _Tester(self._learner, folds, y, added, share_of(progress, 0.0, 0.1))
        steps: list[tuple[float, ...]] = []
        subsets: list[Flags] = []

        def test(subset: Flags, predicted: Floats, stage: Progress) -> None:
            residuals, df = tester.residuals(subset, predicted, stage)
            m, cross = len(residuals), residuals.T @ residuals
            if cross[0, 0] <= m * EXACT**2:
                cross[0, 0] = 0.0
            sizes = np.sum(tester.targets[subset] ** 2, axis=0)
            t, f, tested = deletion_tests(cross, sizes, float(m - df))
            t_hac = t
            if serial and np.isfinite(t):
                in_order = np.zeros((2, len(y)))
                in_order[:, subset] = residuals[:, :2].T
                t_hac = hac_t(in_order[0], in_order[1], m, float(m - df))
            subsets.append(subset)
            steps.append((t if added.signed else np.nan, m - df - 1, f, tested, t_hac))

        m = self._walk(folds, y, start, test, share_of(progress, 0.1, 1.0))
        t, t_df, f, f_columns, t_hac = np.array(steps).T.copy()
        return DeletionCurve(
            m=m,
            t=t,
            t_df=t_df,
            f=f,
            f_columns=f_columns,
            t_hac=t_hac if serial else None,
            **moves_of(m, np.array(subsets)).last_entries(),
        )

    def added_residuals(
        self, X: Floats, y: Floats, added: Added, seed: int, progress: Progress
    ) -> tuple[Floats, float]:
        folds, everything = self._folds(X, y, seed), np.ones(len(y), np.bool_)
        tester = _Tester(self._learner, folds, y, added, share_of(progress, 0.0, 0.5))
        predicted = folds.predict(y, everything, share_of(progress, 0.5, 0.9))
        residuals, df = tester.residuals(everything, predicted, share_of(progress, 0.9, 1.0))
        residuals[:, 0] *= tester.response.scale
        return residuals, float(df)

    def fit(self, X: Floats, y: Floats, seed: int, progress: Progress) -> Fit:
        return self._learner.fit(X, y, seed, progress)

    def rows_needed(self, columns: int) -> int:
        """Half the rows must feed the controls, and those of them in other folds the learner."""
        return max(30, 4 * (columns + 4), 6 * self._learner.least_rows, 2 * self._options.folds)

    def search_seconds(self, rows: int, columns: int) -> float:
        rounds = self._options.steps + len(_START_SHARES) + 1
        fits = self._options.folds * self.fit_seconds(int(0.7 * rows), columns)
        screen = confirmation_seconds(rows, columns, fits) / (columns + 2)
        return screen + rounds * (
            fits + 0.01 + 2e-6 * rows + 1e-10 * rows * control_count(rows, columns) ** 2
        )

    def fit_seconds(self, rows: int, columns: int) -> float:
        return self._learner.seconds(rows, columns)

    def added_seconds(self, rows: int, columns: int) -> float:
        return 0.02 + 2 * self._options.folds * self.fit_seconds(rows, columns)

    def search_bytes(self, rows: int, columns: int) -> int:
        held = 8 * rows * (4 * control_count(rows, columns) + 3 * self._options.steps)
        return super().search_bytes(rows, columns) + held + self._learner.memory(rows, columns)

    def weights(self, columns: int) -> int:
        return self._learner.weights(columns)

    def _folds(self, X: Floats, y: Floats, seed: int) -> Folds:
        return Folds.of(self.fit, X, y, self._options.folds, seed)

    def _walk(
        self,
        folds: Folds,
        y: Floats,
        start: Start,
        visit: Callable[[Flags, Floats, Progress], None],
        progress: Progress,
    ) -> Ints:
        """Visit each step's subset with the predictions from it. Returns the subset sizes.

        A learner cannot work from a handful of rows, so a given start is made up to half the rows.
        """
        n, inputs = len(y), standardised(folds.X)
        given = mask_of(start.rows or [], n)
        m, wild = grid(max(n // 2, int(given.sum())), n, self._options.steps), is_wild(inputs)
        begun = len(_START_SHARES) / (len(_START_SHARES) + len(m))
        stepping = share_of(progress, begun, 1.0)

        def refit(subset: Flags, stage: Progress) -> Floats:
            return y - folds.predict(y, subset, stage)

        def advance(first: int, stop: int) -> None:
            for step in range(first, stop):
                subset = smallest(order, m[step])
                stage = share_of(stepping, step / len(m), (step + 1) / len(m))
                predicted = folds.predict(y, subset, share_of(stage, 0.0, 0.9))
                visit(subset, predicted, share_of(stage, 0.9, 1.0))
                # A tree does not notice a wild predictor, so such rows are held to the end.
                order[:] = np.where(wild, np.inf, y - predicted)

        starting = share_of(progress, 0.0, begun)
        order = concentrate(inputs, standardised(y), refit, _START_SHARES, starting)
        order = np.where(given, 0.0, np.abs(order) + np.finfo(float).tiny)
        run_steps(advance, len(m), stepping)
        return m
