"""Seeded credit samples with a known truth."""

import numpy as np
from scipy import optimize, special

from benchmarks.findings_samples import Sample, correlated, named
from tests.families.glm.samples import response

SLOPE = 0.9
PLANTED = {
    "clump": ("binomial", "outlier_driven"),
    "reversed": ("binomial", "masked"),
    "wild": ("binomial", "masked"),
    "enormous": ("poisson", "masked"),
}


def intercept_for(rate, predictor):
    return optimize.brentq(lambda own: special.expit(own + predictor).mean() - rate, -30, 30)


def clean(name, level, seed, n=2_000):
    """`level` is the event rate, or else about the mean. `noise` has no effect."""
    random = np.random.default_rng([seed, *name.encode(), round(100 * level)])
    X, noise = correlated(random, n, 3), random.normal(size=n)
    predictor = np.array([SLOPE, -0.5, 0.3]) @ X
    predictor += intercept_for(level, predictor) if name == "binomial" else np.log(level)
    return Sample(
        {"y": response(name, predictor, random), **named(X), "noise": noise}, np.empty(0, np.int64)
    )


def planted(kind, seed):
    """1 to 2% of the rows earn `w` the verdict in `PLANTED`. No sample is discarded."""
    random = np.random.default_rng([seed, *kind.encode()])
    n = int(random.choice([1_000, 2_000, 5_000]))
    X, w = correlated(random, n, int(random.integers(2, 6))), random.normal(size=n)
    rows = np.sort(random.choice(n, round(n * random.uniform(0.01, 0.02)), replace=False))
    rate, count = random.choice([0.1, 0.2, 0.3]), len(rows)
    # A real effect has a z of about 6 on the clean rows.
    slope = (
        0.0
        if kind == "clump"
        else 7 / np.sqrt(n * (rate * (1 - rate) if kind != "enormous" else 0.5))
    )
    predictor = random.uniform(0.2, 0.5, len(X)) * random.choice([-1, 1], len(X)) @ X + slope * w
    if kind == "enormous":
        y = response("poisson", predictor + random.choice([0.0, 0.7, 2.0]), random)
        y[rows] = np.round(y.mean() * random.uniform(100, 1_000, count))
        return Sample({"y": y, "w": w, **named(X)}, rows)
    y = response("binomial", predictor + intercept_for(rate, predictor), random)
    side = random.choice([-1, 1], count)
    if kind == "clump":
        w[rows], y[rows] = random.uniform(5, 8) + 0.5 * random.normal(size=count), 1
    elif kind == "reversed":  # So far out that their pull cancels the slope.
        far = max(2 * slope * n * rate * (1 - rate) / count, 5)
        w[rows], y[rows] = side * far * random.uniform(0.8, 1.2, count), side < 0
    else:
        w[rows] = side * 10 ** random.uniform(1.5, 4, count)
    return Sample({"y": y, "w": w, **named(X)}, rows)
