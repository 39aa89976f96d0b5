"""Two kinds of Shapley value for scikit-learn's network, of the size of our default one."""

import warnings
from collections.abc import Callable
from functools import cache
from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from benchmarks.timing import timed
from fs_engine.numerics.arrays import Floats
from fs_engine.numerics.blas import one_blas_thread

Worth = Callable[[frozenset[int]], float]

_MOST_COLUMNS_EXACT = 10
_PAIRS_OF_ORDERS = 10
_TRAINING = 0.7


class Importance(NamedTuple):
    seconds: float
    values: Floats
    """One for each predictor."""
    method: str


def fitted_network(X: Floats, y: Floats) -> MLPRegressor:
    """With the solver that scikit-learn's docs advise for small data."""
    network = MLPRegressor(hidden_layer_sizes=(8,), solver="lbfgs", random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return network.fit(X, y)


@one_blas_thread()
def shap_importance(X: Floats, y: Floats) -> Importance:
    """The mean size of the values over all rows. Neither the fit nor shap's compiling is timed."""
    import shap

    explainer = shap.Explainer(fitted_network(X, y).predict, X, seed=0)
    explainer(X[:2], silent=True)
    seconds, explanation = timed(lambda: explainer(X, silent=True))
    method = "exact" if isinstance(explainer, shap.ExactExplainer) else "sampled"
    return Importance(seconds, np.abs(explanation.values).mean(axis=0), method)


def exact_values(worth: Worth, columns: int) -> Floats:
    """Each predictor's gain on joining the others' subsets, with every size weighing the same."""
    values = np.zeros(columns)
    for size in range(columns):
        for subset in map(frozenset, combinations(range(columns), size)):
            for joining in set(range(columns)) - subset:
                values[joining] += (worth(subset | {joining}) - worth(subset)) / comb(
                    columns - 1, size
                )
    return values / columns


def sampled_values(worth: Worth, columns: int) -> Floats:
    """The mean gain on joining those before, over a few random orders and their reverses."""
    random, values = np.random.default_rng(0), np.zeros(columns)
    drawn = [random.permutation(columns).tolist() for _ in range(_PAIRS_OF_ORDERS)]
    for order in drawn + [order[::-1] for order in drawn]:
        values[order] += np.diff([worth(frozenset(order[:k])) for k in range(columns + 1)])
    return values / (2 * _PAIRS_OF_ORDERS)


@one_blas_thread()
def refit_importance(X: Floats, y: Floats) -> Importance:
    """Of the explained variance on held-out rows, with one fit for each subset of predictors."""
    columns, random = X.shape[1], np.random.default_rng(0)
    training, held = np.split(random.permutation(len(y)), [int(_TRAINING * len(y))])

    @cache
    def worth(subset: frozenset[int]) -> float:
        own, predicted = X[:, sorted(subset)], y[training].mean()
        if subset:
            predicted = fitted_network(own[training], y[training]).predict(own[held])
        return float(1 - np.mean((y[held] - predicted) ** 2) / y[held].var())

    method = "exact" if columns <= _MOST_COLUMNS_EXACT else "sampled"
    average = exact_values if method == "exact" else sampled_values
    seconds, values = timed(lambda: average(worth, columns))
    return Importance(seconds, values, f"{method}, {worth.cache_info().currsize - 1:,} fits")
