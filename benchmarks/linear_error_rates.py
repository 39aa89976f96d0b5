"""Error rates of the linear search's default outlier test and deletion t. Resumable."""

from functools import partial

import numpy as np

from benchmarks.simulation import simulate
from fs_engine import deletion_t, forward_search
from fs_engine.numerics.student import t_bound
from tests.samples import sample

FIRST_SEED = 1_000_000
CLEAN = [
    (100, 5, 2_000),
    (100, 11, 2_000),
    (1_000, 10, 2_000),
    (30, 3, 2_000),
    (500, 50, 300),
    (100_000, 10, 200),
]


def clean(n, k, seed):
    X, y = sample("normal", n, k, FIRST_SEED + seed)
    figures = {"flagged": len(forward_search(X, y, seed=seed).outliers)}
    if n <= 1_000:
        noise = np.random.default_rng(seed).normal(size=n)
        curve = deletion_t(np.column_stack([X[:, 1:], noise]), y, k - 1, seed=seed)
        rejects = np.abs(curve.t) > t_bound(0.95, curve.t_df)
        figures |= {f"t at {m}": rejects[curve.m == m][0] for m in (n // 2, 3 * n // 4, n)}
    return figures


def contaminated(shape, share, seed):
    X, y = sample(shape, 2_000, 20, FIRST_SEED + seed)
    planted = forward_search(X, y, seed=seed).outliers < share * len(y)
    return {"recall": planted.sum() / (share * len(y)), "others": np.sum(~planted)}


if __name__ == "__main__":
    for n, k, count in CLEAN:
        figures = simulate(f"linear-clean-{n}x{k}", partial(clean, n, k), count)
        flagged = figures.pop("flagged")
        print(
            f"{count} clean samples, {n} rows, {k} predictors:",
            f"any outlier {np.mean(flagged > 0):.2%},",
            f"more than three {np.mean(flagged > 3):.2%}",
            *(f"| {name}: {rejected.mean():.1%}" for name, rejected in figures.items()),
        )
    for shape, share in [("contaminated", 0.3), ("leverage", 0.2)]:
        figures = simulate(f"linear-{shape}", partial(contaminated, shape, share), 200)
        print(
            f"200 samples, {shape}, 2000 rows, 20 predictors: lowest recall",
            f"{figures['recall'].min():.1%}, other rows flagged {figures['others'].mean():.2f}",
        )
