"""How often the fan recommends the true lambda, and how often a transformation is suggested."""

import argparse
from functools import partial
from typing import Any

import numpy as np
from scipy import special, stats

from benchmarks.simulation import simulate
from fs_engine.numerics.arrays import Floats
from fs_engine.numerics.progress import no_progress
from fs_engine.pipeline.parts import Outputs, Part
from fs_engine.pipeline.plan import prepare
from fs_engine.pipeline.running import run_part
from fs_engine.tables import as_table

LAMBDAS = (-1.0, -0.5, 0.0, 0.5, 1.0)
RANGES = {"box_cox": (0.3, 3.0), "yeo_johnson": (-1.0, 3.0)}
SETTINGS = ((50, 0.15), (200, 0.3), (200, 0.6))
"""Rows, and the errors' standard deviation beside a signal's of 1."""
OUTLIERS = ("none", "high", "low", "shrunk")
TARGET = 0.9


def monitored(key: str, X: Floats, y: Floats, **spec: object) -> Any:
    """The output of one part of an analysis, with no more work than it needs."""
    table = as_table({**{f"x{j}": column for j, column in enumerate(X.T)}, "y": y})
    outputs = Outputs()

    def run(part: Part[Any]) -> None:
        for need in part.needs:
            run(need)
        if part.key not in outputs:
            outputs[part.key] = run_part(part, outputs, no_progress)

    run(next(part for part in prepare(table, {"response": "y", **spec}).parts if part.key == key))
    return outputs[key]


def sample(
    seed: int, family: str, power: float, rows: int, noise: float, outliers: str
) -> tuple[Floats, Floats]:
    """Linear on the scale `power`. 5% of rows are moved by 5 sd there, or shrunk to 0.3 times."""
    random = np.random.default_rng(seed)
    X, bad = random.uniform(-1, 1, (rows, 3)), slice(round(rows / 20 + 0.01))
    z = X.sum(axis=1) + noise * random.normal(size=rows)
    z[bad] += {"high": 5, "low": -5}.get(outliers, 0) * noise
    forward = stats.boxcox if family == "box_cox" else stats.yeojohnson
    z = np.interp(z, (z.min(), z.max()), forward(np.array(RANGES[family]), power))
    if family == "box_cox":
        y = special.inv_boxcox(z, power)
    else:
        y = np.sign(z) * special.inv_boxcox1p(np.abs(z), np.where(z >= 0, power, 2 - power))
    y[bad] *= 0.3 if outliers == "shrunk" else 1.0
    return X, y


def recommendation(
    family: str, rows: int, noise: float, outliers: str, seed: int
) -> dict[str, float]:
    index = seed % len(LAMBDAS)
    X, y = sample(seed, family, LAMBDAS[index], rows, noise, outliers)
    fan = monitored("fan", X, y, fan={"family": family})
    later = slice(len(fan.m) // 2, None)
    score = np.array(fan.score, np.float64)[later, index]
    return {
        "right": fan.recommended == LAMBDAS[index],
        "right on all rows": fan.best_on_all_rows == LAMBDAS[index],
        "supported": LAMBDAS[index] in fan.supported,
        "steps outside the envelope": np.mean(np.abs(score) > np.array(fan.envelope)[later]),
    }


def suggestion(kind: str, seed: int) -> dict[str, float]:
    random = np.random.default_rng(seed)
    X = random.uniform(-1, 1, (500, 3))
    z = X.sum(axis=1) + 0.3 * random.normal(size=500)
    z[:25] += {"high": 1.8, "low": -1.8}.get(kind, 0.0)
    found = monitored("suggestion", X, np.exp(z) if kind == "skewed" else z + 6)
    return {"noted": bool(found.notes)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=100)
    parser.add_argument("--fresh", action="store_true")
    options = parser.parse_args()
    run = partial(simulate, count=options.samples, fresh=options.fresh)
    for family in RANGES:
        rates = []
        for rows, noise in SETTINGS:
            for outliers in OUTLIERS:
                name = f"fan-{family}-{rows}-{noise}-{outliers}"
                found = run(name, partial(recommendation, family, rows, noise, outliers))
                print(name, ", ".join(f"{key} {x.mean():.1%}" for key, x in found.items()))
                rates += [found["right"].mean()] * (outliers != "none")
        print(f"{family}: right in {np.mean(rates):.1%} with outliers; the target is {TARGET:.0%}")
    for kind in ("skewed", "high", "low"):
        noted = run(f"fan-suggestion-{kind}", partial(suggestion, kind))["noted"]
        print(f"A transformation is suggested in {noted.mean():.0%} of samples: {kind}")


if __name__ == "__main__":
    main()
