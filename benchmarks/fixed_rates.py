"""Error rates of fixed models: `python -m benchmarks.fixed_rates [SAMPLES]`.

The predictions are the true means, or lack one predictor whose t is 6 on average.
"""

import sys
from functools import partial

import numpy as np
from scipy import special

from benchmarks.findings_samples import correlated, named
from benchmarks.simulation import simulate
from fs_engine import analyse

ROWS, FIRST_SEED = 1_000, 10_000
LAWS = {
    "normal": (lambda own: own, np.ones_like, lambda random, mean: random.normal(mean)),
    "binomial": (
        special.expit,
        lambda mean: mean * (1 - mean),
        lambda random, mean: random.binomial(1, mean),
    ),
    "poisson": (np.exp, lambda mean: mean, lambda random, mean: random.poisson(mean)),
    "gamma": (
        np.exp,
        lambda mean: np.full_like(mean, 2.0),
        lambda random, mean: random.gamma(2, mean / 2),
    ),
}
"""The mean from the predictor, the information in a row, and a draw."""


def case(name, seed):
    random = np.random.default_rng([FIRST_SEED + seed, *name.encode()])
    mean_of, information, draw = LAWS[name]
    X, w = correlated(random, ROWS, 3), random.normal(size=ROWS)
    predictor = np.array([0.7, -0.5, 0.3]) @ X - 1 * (name == "binomial")
    score = mean_of(predictor)

    def judged(slope):
        y = draw(random, mean_of(predictor + slope * w))
        models = [{"kind": "fixed", "prediction": "score"}]
        spec = {"response": "y", "distribution": name, "models": models}
        return analyse({"y": y, "score": score, "w": w, **named(X)}, spec, threads=1)

    right, wrong = judged(0.0), judged(6 / np.sqrt(information(score).sum()))
    return {
        "false finding": any(
            finding.severity == "high" or finding.code == "missed" for finding in right.findings
        ),
        "omission found": wrong.models[0].predictors["w"].verdict == "stable",
    }


if __name__ == "__main__":
    for name in LAWS:
        count = int(sys.argv[1]) if len(sys.argv) > 1 else 200
        figures = simulate(f"fixed-{name}", partial(case, name), count)
        print(name, *(f"{what} {own.mean():.1%}," for what, own in figures.items()), flush=True)
