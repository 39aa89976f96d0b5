"""The response surfaces on which the nonlinear families' rates are measured.

None was used in developing the method. Each has one predictor with a nonlinear term of its own.
"""

from dataclasses import dataclass

import numpy as np

from fs_engine.numerics.arrays import Floats

ROWS = 300
MODELS: dict[str, dict[str, object]] = {
    "network": {"kind": "neural"},
    "forest": {
        "kind": "estimator",
        "estimator": "RandomForestRegressor",
        "params": {"n_estimators": 20},
        # The subsets at n/2 and at n, and so the outliers, are the same on any grid.
        "steps": 5,
    },
}


@dataclass(frozen=True)
class Surface:
    name: str
    noise: float

    def predictors(self, random: np.random.Generator, rows: int = ROWS) -> Floats:
        if self.name == "wave":
            return random.uniform(-3, 3, (rows, 3))
        if self.name == "ripple":
            return random.uniform(0, 1, (rows, 5))
        X = random.normal(size=(rows, 4))
        if self.name == "credit":
            X[:, 0] = np.exp(0.7 * X[:, 0])
        return X

    def terms(self, X: Floats) -> tuple[Floats, Floats]:
        """The first predictor's term, and the rest."""
        a, b, c, d = (X[:, column % X.shape[1]] for column in range(4))
        if self.name == "wave":
            return 2 * np.cos(1.5 * a), 0.5 * b * c
        if self.name == "ripple":
            return 32 * (a - 0.5) ** 3, 3 * b * np.exp(c) + np.sin(2 * np.pi * d)
        if self.name == "credit":
            return np.log(np.abs(a)), 2 / (1 + np.exp(2 * (c - b))) + (d > 0.5)
        return a**2, np.tanh(2 * b) + c - 0.5 * d

    def response(self, X: Floats, random: np.random.Generator) -> Floats:
        first, rest = self.terms(X)
        return first + rest + self.noise * random.normal(size=len(X))


SURFACES = (
    Surface("wave", 0.5),
    Surface("bowl", 0.5),
    Surface("ripple", 0.4),
    Surface("credit", 0.25),
)


def surface_for(seed: int) -> Surface:
    """The samples take the surfaces in turn."""
    return SURFACES[seed % len(SURFACES)]


def table_of(X: Floats, y: Floats) -> dict[str, Floats]:
    return {f"x{j}": column for j, column in enumerate(X.T)} | {"y": y}
