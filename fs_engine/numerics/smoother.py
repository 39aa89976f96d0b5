"""A Bayesian smoother: a spline in each predictor, and a surface in each of a few pairs.

Each term's size is estimated from the data, so a term that is not needed costs no degrees of
freedom. Where the truth has few interactions this predicts better than a network, and it knows
how little it can say beyond the rows that it has seen.
"""

from collections.abc import Callable, Iterator
from itertools import combinations

import numpy as np
from scipy.linalg import blas, lapack

from fs_engine.numerics.arrays import Flags, Floats, Ints
from fs_engine.numerics.progress import Progress
from fs_engine.numerics.splines import cubes_past

ROWS_TO_FIT = 5_000
"""More rows than this add cost and little else."""

_MOST_KNOTS = 16  # For one predictor. The penalty, not this, sets how smooth its curve is.
_SPLINE_COLUMNS = 200  # Shared by all predictors, since a fit costs the cube of its columns.
_SKEWED_TAIL_RATIO = 4.0  # Of the two ends' distances from the median. Above it, take logs.
_HEAVY_TAIL_DISTANCE = 8.0  # In standard deviations: further than any normal sample reaches.
_NEW_PAIRS = 6  # Interactions tried in one fit, which bounds its columns.
_PAIR_WEIGHTS = np.array([1.0, 0.6, 0.25, 0.1])  # Prior spreads: wigglier shapes get less.
_PENALTY_UPDATES = 8  # Rounds of MacKay's update in a fit. The next fit goes on from them.
_NO_PENALTY = 1e-8  # On the linear terms: just enough to keep the system positive definite.
_LEAST_ONE_MINUS_LEVERAGE = 1e-8  # A row fitted exactly would otherwise divide by 0.
_PENALTY_RANGE = (1e-7, 1e7)  # From a term left free to one switched off.
_SLAB_ROWS = 10_000  # Rows whose design is in memory at once.

_Terms = dict[object, Floats]


def left_out(residual: Floats, leverage: Floats, rows: Ints) -> None:
    """Change both, for the rows that were fitted, to what leaving each row out would give."""
    free = np.maximum(1.0 - leverage[..., rows], _LEAST_ONE_MINUS_LEVERAGE)
    residual[..., rows] /= free
    leverage[..., rows] /= free


def _symmetrising(values: Floats) -> Callable[[Floats], Floats] | None:
    """For a skewed or heavy-tailed predictor, a scale on which its rows lie more evenly."""
    low, middle, high = np.quantile(values, [0.0, 0.5, 1.0])
    near, far = sorted([middle - low, high - middle])
    if near > 0 and far > _SKEWED_TAIL_RATIO * near:
        # The logarithm from this origin puts the median midway between the ends.
        side = 1.0 if high - middle == far else -1.0
        origin = near + near * near / (far - near)
        return lambda x: np.log(np.maximum(side * (x - middle) + origin, 1e-12 * origin))
    return np.arcsinh if far > _HEAVY_TAIL_DISTANCE else None


class _Spline:
    """A cubic spline's nonlinear principal components, each scaled by its prior spread."""

    def __init__(self, values: Floats, count: int) -> None:
        self._even, levels = _symmetrising(values), np.linspace(0.0, 1.0, count + 2)
        even = self._even(values) if self._even else values
        self._low, self._width = even.min(), np.ptp(even)
        # Between quantiles and even spacing, so that the tails have knots too.
        self._knots = 0.6 * (np.quantile(even, levels) - self._low) / self._width + 0.4 * levels
        straight = np.column_stack([np.ones(count + 2), self._knots])
        curved = np.linalg.qr(straight, mode="complete")[0][:, 2:]
        cubes = cubes_past(self._knots, self._knots)
        roughness, shapes = np.linalg.eigh(curved.T @ (cubes + cubes.T) @ curved)
        self._bends = curved @ shapes / np.sqrt(np.maximum(roughness, 1e-12 * roughness[-1]))
        basis = self._basis(values)
        line, sample = basis[:, :2], basis[:, 2:]
        trend = np.linalg.lstsq(line, sample, rcond=None)[0]
        sample -= line @ trend
        variances, axes = np.linalg.eigh(sample.T @ sample / len(values))
        self.spreads = np.sqrt(np.maximum(variances[::-1] / variances[-1], 1e-12))
        self._map = np.vstack([-trend @ axes, axes])[:, ::-1] / np.sqrt(variances[-1])

    def _basis(self, values: Floats) -> Floats:
        even = ((self._even(values) if self._even else values) - self._low) / self._width
        bends = (cubes_past(even, self._knots) + cubes_past(-even, -self._knots)) @ self._bends
        return np.column_stack([np.ones(len(values)), values, bends, *[even] * bool(self._even)])

    def bends(self, values: Floats) -> Floats:
        return np.asarray(self._basis(values) @ self._map)


class Smoother:
    """On standardised data. Only the first `curved` columns of `X` get more than a line.

    Further columns are other models' predictions. `tame` marks the rows with no wild cell.
    `updates` is how often each fit revises the terms' sizes.
    """

    def __init__(
        self, X: Floats, y: Floats, curved: int, tame: Flags, updates: int = _PENALTY_UPDATES
    ) -> None:
        self._X, self._y, some = X, y, X[tame]
        self._range = some.min(axis=0), some.max(axis=0)
        if len(some) > _SLAB_ROWS:
            some = np.vstack([np.random.default_rng(0).choice(some, _SLAB_ROWS), *self._range])
        distinct = {j: len(np.unique(some[:, j])) for j in range(curved)}
        bendable = [j for j, count in distinct.items() if count > 2]
        knots = min(_MOST_KNOTS, max(_SPLINE_COLUMNS // max(len(bendable), 1), 2))
        self._splines = {j: _Spline(some[:, j], min(knots, distinct[j] - 2)) for j in bendable}
        self._curved, self._updates = curved, updates
        self._pairs: list[tuple[int, int]] = []
        self._penalties: dict[object, float] = {}

    def _main_effects(self, rows: Ints) -> tuple[_Terms, list[Floats]]:
        """The columns of each predictor's terms, and the shapes that its pairs are made of."""
        X = self._X[rows]
        tame = np.clip(X, *self._range)
        terms: _Terms = {"line": np.column_stack([np.ones(len(X)), X[:, : self._curved]])}
        if X.shape[1] > self._curved:
            terms["predicted"] = X[:, self._curved :]
        shapes = [tame[:, [j]] for j in range(self._curved)]
        for j, spline in self._splines.items():
            bends = spline.bends(tame[:, j])
            terms[j, "square"], terms[j, "spline"] = tame[:, [j]] ** 2, bends
            first = bends[:, : len(_PAIR_WEIGHTS) - 1] / spline.spreads[: len(_PAIR_WEIGHTS) - 1]
            shapes[j] = np.hstack([shapes[j], first]) * _PAIR_WEIGHTS[: 1 + first.shape[1]]
        return terms, shapes

    def _with_pairs(self, main_effects: _Terms, shapes: list[Floats]) -> _Terms:
        terms = dict(main_effects)
        for i, j in self._pairs:
            products = np.einsum("ri,rj->rij", shapes[i], shapes[j]).reshape(len(shapes[i]), -1)
            terms[i, j, "product"] = products[:, :1]
            if products.shape[1] > 1:
                terms[i, j, "surface"] = products[:, 1:]
        return terms

    def fit(self, rows: Ints, progress: Progress) -> float:
        """Returns the degrees of freedom. Pairs are chosen by what the terms so far leave."""
        (main_effects, shapes), y = self._main_effects(rows), self._y[rows]
        if not self._penalties:
            self._solve(main_effects, y)
        progress(0.5)
        design = np.hstack(list(self._with_pairs(main_effects, shapes).values()))
        residual = y - design @ self._coefficients
        sizes = np.array([shape.shape[1] for shape in shapes], np.int64)
        if len(shapes) > 1:
            stacked, starts = np.hstack(shapes), np.cumsum(sizes) - sizes
            squares = stacked * stacked
            # Score tests with a variance that one large residual cannot inflate.
            scores = (stacked.T @ (stacked * residual[:, None])) ** 2
            scores /= squares.T @ (squares * residual[:, None] ** 2) + 1e-300
            best = np.maximum.reduceat(np.maximum.reduceat(scores, starts, 0), starts, 1)
            wanted = [pair for pair in self._pairs if self._is_used(pair)]
            others = set(combinations(range(len(shapes)), 2)) - set(wanted)
            ranked = sorted(others, key=lambda pair: (-best[pair], pair))
            self._pairs = (
                wanted + ranked[: min(_NEW_PAIRS - len(wanted) // 2, 2 * _NEW_PAIRS - len(wanted))]
            )
        return self._solve(self._with_pairs(main_effects, shapes), y)

    def _is_used(self, pair: tuple[int, int]) -> bool:
        return sum(self._used.get((*pair, part), 0.0) for part in ("product", "surface")) > 0.9

    def _solve(self, terms: _Terms, y: Floats) -> float:
        """MacKay's updates: a term's penalty is the noise's variance over its coefficients'."""
        design = np.hstack(list(terms.values()))
        term = np.repeat(np.arange(len(terms)), [columns.shape[1] for columns in terms.values()])
        gram, moments = design.T @ design, design.T @ y
        penalties = np.array([min(self._penalties.get(name, 1.0), 1e3) for name in terms])
        for _ in range(self._updates):
            penalties[0] = _NO_PENALTY
            ridge = penalties[term] + 1e-11 * np.diag(gram)
            self._whiten = lapack.dtrtri(np.linalg.cholesky(gram + np.diag(ridge)), lower=1)[0]
            self._coefficients = self._whiten.T @ (self._whiten @ moments)
            used = np.bincount(term, 1.0 - ridge * np.sum(self._whiten**2, axis=0))
            noise = np.sum((y - design @ self._coefficients) ** 2) / max(len(y) - used.sum(), 1.0)
            sizes = np.bincount(term, self._coefficients**2)
            penalties = np.clip(noise * (used + 1e-9) / (sizes + 1e-300), *_PENALTY_RANGE)
        self._penalties = dict(zip(terms, penalties.tolist(), strict=True))
        self._used = dict(zip(terms, used.tolist(), strict=True))
        return float(used.sum())

    def _slabs(self) -> Iterator[tuple[Ints, Floats]]:
        """Every row and its design, a few at a time."""
        for first in range(0, len(self._y), _SLAB_ROWS):
            rows = np.arange(first, min(first + _SLAB_ROWS, len(self._y)))
            yield rows, np.hstack(list(self._with_pairs(*self._main_effects(rows)).values()))

    def predicted(self, progress: Progress) -> Floats:
        """Of every row."""
        predicted = np.empty(len(self._y))
        for rows, design in self._slabs():
            predicted[rows] = design @ self._coefficients
            progress((rows[-1] + 1) / len(predicted))
        return predicted

    def residual_and_leverage(self, progress: Progress) -> tuple[Floats, Floats]:
        """Of every row."""
        n = len(self._y)
        residual, leverage = np.empty(n), np.empty(n)
        for rows, design in self._slabs():
            residual[rows] = self._y[rows] - design @ self._coefficients
            whitened = blas.dtrmm(1.0, self._whiten, design.T, lower=1, overwrite_b=1)
            leverage[rows] = np.einsum("ij,ij->j", whitened, whitened)
            progress((rows[-1] + 1) / n)
        return residual, leverage
