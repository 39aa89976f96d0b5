"""Generalised linear models on one thread: `python -m benchmarks.glm_speed [--million]`."""

import resource
import sys
import time
from functools import partial

import numpy as np
import statsmodels.api as sm
from scipy import special

from fs_engine import analyse, forward_search
from fs_engine.numerics.blas import one_blas_thread
from tests.families.glm.samples import response


def sample(name, n, k, intercept):
    random = np.random.default_rng(0)
    X = random.normal(size=(n, k))
    predictor = intercept + X @ random.uniform(-0.3, 0.3, k)
    return X, response(name, predictor, random) if name == "binomial" else 1.0 * random.poisson(
        np.exp(predictor)
    )


def by_lstsq(X, weight, score):
    root = np.sqrt(weight)
    return np.linalg.lstsq((X.T * root).T, score / root, rcond=None)[0]


def by_normal_equations(X, weight, score):
    return np.linalg.solve((X.T * weight) @ X, X.T @ score)


def plain_search(X, y, name, solve):
    """Three IRLS iterations a step, from 10 rows a coefficient."""
    X, mean_of = sm.add_constant(X), special.expit if name == "binomial" else np.exp
    rows, coefficients = np.arange(10 * X.shape[1]), np.zeros(X.shape[1])
    coefficients[0] = 0.0 if name == "binomial" else np.log(y.mean())
    by_distance = np.argsort(np.sum(X * X, axis=1))
    for m in range(len(rows) + 1, len(y) + 1):
        own, response = X[rows], y[rows]
        for _ in range(3):
            mean = mean_of(own @ coefficients)
            weight = mean * (1 - mean) if name == "binomial" else mean
            coefficients += solve(own, weight, response - mean)
        mean = mean_of(X @ coefficients)
        loss = special.xlogy(y, y / mean) - y + mean
        rows = by_distance[:m] if name == "binomial" else np.argpartition(loss, m - 1)[:m]


def seconds(work, repeats):
    times = []
    for _ in range(repeats):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times)


def whole_analysis(n):
    X, y = sample("binomial", n, 20, -2.0)
    columns = {"y": y, **{f"x{j}": X[:, j] for j in range(20)}}
    return X, y, seconds(lambda: analyse(columns, {"response": "y"}, threads=1), 1)


@one_blas_thread()
def main():
    for name, intercept in (("binomial", -1.0), ("poisson", 0.5), ("poisson", 2.5)):
        X, y = sample(name, 2_000, 10, intercept)
        ours = seconds(partial(forward_search, X, y, distribution=name), 5)
        print(f"{name}, mean {y.mean():.2g}: {1e3 * ours:.0f} ms")
        for solve in (by_lstsq, by_normal_equations):
            plain = seconds(partial(plain_search, X, y, name, solve), 1)
            print(f"  plain, {solve.__name__}: {plain:.2f} s, or {plain / ours:.1f} times as long")
    X, y, ours = whole_analysis(100_000)
    fit = seconds(lambda: sm.GLM(y, sm.add_constant(X), sm.families.Binomial()).fit(), 2)
    print(f"100,000 x 20: {ours:.2f} s, or {ours / fit:.1f} statsmodels fits of {fit:.2f} s")
    if "--million" in sys.argv:
        large = whole_analysis(1_000_000)[2]
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(f"a million rows: {large:.1f} s, {large / ours:.1f} times as long, {peak:.2f} GB")


if __name__ == "__main__":
    main()
