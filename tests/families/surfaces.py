"""Seeded nonlinear data, and the models that the tests run on it."""

import numpy as np

NETWORK = {"kind": "neural", "restarts": 1}
FOREST = {
    "kind": "estimator",
    "estimator": "RandomForestRegressor",
    "params": {"n_estimators": 8},
    "folds": 3,
    "steps": 5,
}
MODELS = {"network": NETWORK, "forest": FOREST}
NOISE = 0.3
WEIGHTS_ARE_NO_COUNTS = {
    "check_sample_weight_equivalence_on_dense_data": "To an outlier test a row is one observation."
}


def curved(n=200, seed=0):
    random = np.random.default_rng(seed)
    X = random.uniform(-2, 2, (n, 3))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] ** 2 + X[:, 2] + NOISE * random.normal(size=n)
