"""The CPU time of a default analysis with an ensemble of trees, in single fits of that ensemble.

    python -m benchmarks.learner_speed [--release PYTHON] [--estimators NAME ...] [--clean]

The data have 3,000 rows and six correlated predictors, of which three matter, and 2% of the rows
are outliers. Everything runs on one thread. To save time, all the ensembles but the first have
fewer trees than their default of 100. That raises the ratio, since the work between fits stays.
"""

import argparse
import sys

import numpy as np
from sklearn import ensemble
from threadpoolctl import threadpool_limits

from benchmarks.beside import timer_in
from benchmarks.nonlinear_surfaces import table_of
from benchmarks.timing import timed

ROWS, COLUMNS = 3_000, 6
PARAMETERS = {
    "HistGradientBoostingRegressor": {},
    "RandomForestRegressor": {"n_estimators": 30},
    "ExtraTreesRegressor": {"n_estimators": 60},
    "GradientBoostingRegressor": {"n_estimators": 60},
}


def draw(is_clean):
    random = np.random.default_rng(2_001)
    X = random.standard_t(8, (ROWS, COLUMNS)) + random.uniform(-1, 1, (ROWS, 1))
    a, b, c = X.T[:3]
    y = np.sqrt(1 + a * a) + 1.5 * (b > 0.4) + np.arctan(b + c) + 0.6 * random.normal(size=ROWS)
    if not is_clean:
        y[random.choice(ROWS, ROWS // 50, replace=False)] += 6
    return X, y


def measure(python, name, is_clean):
    """The seconds of the analysis, and the median of single fits made before and after it."""
    X, y = draw(is_clean)

    def spec(**model):
        return {"response": "y", "models": [{"kind": "estimator", **model}]}

    def fits():
        estimator = getattr(ensemble, name)(**PARAMETERS[name])
        return [timed(lambda: estimator.fit(X, y))[0] for _ in range(4)]

    with threadpool_limits(1), timer_in(python) as seconds:
        seconds(table_of(X[:100], y[:100]), spec(estimator="Ridge", steps=5))
        before = fits()
        whole = seconds(table_of(X, y), spec(estimator=name, params=PARAMETERS[name]))
        return whole, float(np.median(before + fits()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", help="the Python of another installation, to time beside")
    parser.add_argument("--estimators", nargs="+", choices=PARAMETERS, default=list(PARAMETERS))
    parser.add_argument("--clean", action="store_true", help="plant no outliers")
    asked = parser.parse_args()
    for name in asked.estimators:
        found = {"now": measure(sys.executable, name, asked.clean)}
        if asked.release:
            found["release"] = measure(asked.release, name, asked.clean)
        figures = (
            f"{label} {whole / one:.0f} fits ({whole:.1f} s, {one:.3f} s a fit)"
            for label, (whole, one) in found.items()
        )
        trees = PARAMETERS[name].get("n_estimators", 100)
        print(f"{name}, {trees} trees: {'; '.join(figures)}", flush=True)


if __name__ == "__main__":
    main()
