"""Recall and false alarms on a masked cluster, beside other ways to find outliers.

    python -m benchmarks.nonlinear_masking [--methods NAME ...] [--fresh]

A tenth of the rows sit in a tight clump around one row's predictors, shifted by 8 sd. The other
methods run with their usual settings on a cubic spline of each predictor plus all products.
cleanlab is no dependency: install it in an environment of its own, with pydantic, and run
`--methods cleanlab` from there.
"""

import argparse
from functools import partial
from importlib.util import find_spec

import numpy as np
from sklearn.linear_model import LinearRegression, RANSACRegressor
from sklearn.preprocessing import PolynomialFeatures, SplineTransformer

import fs_engine
from benchmarks.nonlinear_surfaces import MODELS, ROWS, surface_for
from benchmarks.simulation import simulate
from fs_engine.numerics.arrays import Flags, Floats

CLUSTER = ROWS // 10


def features(X: Floats) -> Floats:
    splines = SplineTransformer(n_knots=4, knots="quantile", include_bias=False).fit_transform(X)
    products = PolynomialFeatures(interaction_only=True).fit_transform(X)[:, 1 + X.shape[1] :]
    return np.hstack([splines, products])


def search(name: str, X: Floats, y: Floats, seed: int) -> Flags:
    outliers = fs_engine.forward_search(X, y, MODELS[name] | {"restarts": 1}, seed=seed).outliers
    return np.isin(np.arange(len(y)), outliers)


def cook(X: Floats, y: Floats, seed: int) -> Flags:
    from statsmodels.api import OLS, add_constant

    distances = OLS(y, add_constant(features(X))).fit().get_influence().cooks_distance[0]
    return np.asarray(distances > 4 / len(y))


def ransac(X: Floats, y: Floats, seed: int) -> Flags:
    return np.asarray(~RANSACRegressor(random_state=seed).fit(features(X), y).inlier_mask_)


def cleanlab(X: Floats, y: Floats, seed: int) -> Flags:
    from cleanlab.regression.learn import CleanLearning

    issues = CleanLearning(LinearRegression(), seed=seed).find_label_issues(features(X), y)
    return np.asarray(issues["is_label_issue"])


METHODS = {
    "network": partial(search, "network"),
    "forest": partial(search, "forest"),
    "cook": cook,
    "ransac": ransac,
    "cleanlab": cleanlab,
}


def sample(method: str, seed: int) -> dict[str, float]:
    random, surface = np.random.default_rng([3, seed]), surface_for(seed)
    X = surface.predictors(random)
    X[:CLUSTER] = X[0] + 0.1 * X.std(axis=0) * random.normal(size=(CLUSTER, X.shape[1]))
    y = surface.response(X, random)
    y[:CLUSTER] += 8 * surface.noise * random.choice([-1, 1])
    flagged = METHODS[method](X, y, seed)
    return {
        "cluster found": flagged[:CLUSTER].mean(),
        "good rows flagged": flagged[CLUSTER:].mean(),
        "samples with a good row flagged": flagged[CLUSTER:].any(),
    }


def main() -> None:
    present = [name for name in METHODS if name != "cleanlab" or find_spec(name)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=present)
    parser.add_argument("--fresh", action="store_true")
    arguments = parser.parse_args()
    for method in arguments.methods:
        count = 100 if method == "forest" else 200
        run = f"nonlinear_masking_{method}"
        figures = simulate(run, partial(sample, method), count, arguments.fresh)
        rates = ", ".join(f"{label} {values.mean():.2%}" for label, values in figures.items())
        print(f"{method}, {count} samples: {rates}")


if __name__ == "__main__":
    main()
