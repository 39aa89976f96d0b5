"""The size of deletion tests that take strides: 1,000 rows and 32 predictors, 16 of them noise.

Each figure is the share of noise predictors that a 5% test rejects at that subset size, or whose
verdict at the 1% level claims an effect. With outliers, 10% of the responses are shifted by 8.
"""

from functools import partial

import numpy as np

from benchmarks.simulation import run_studies
from fs_engine import analyse
from fs_engine.numerics.student import t_bound
from tests.samples import frame

ROWS, COLUMNS = 1_000, 32
SPEC = {"response": "y", "findings": {"overturn": False, "selection": False, "segments": False}}


def rejections(kind, seed):
    random = np.random.default_rng(seed)
    X = 0.8 * random.normal(size=(ROWS, COLUMNS)) + 0.6 * random.normal(size=(ROWS, 1))
    errors = random.standard_t(3, ROWS) if kind == "heavy tails" else random.normal(size=ROWS)
    errors[: ROWS // 10] += 8 * (kind == "outliers")
    model = analyse(frame(X, X[:, 1::2].sum(axis=1) + errors), SPEC, threads=1).models[0]
    noise = [f"x{j}" for j in range(0, COLUMNS, 2)]
    figures = {}
    for m in (ROWS // 4, ROWS // 2, 3 * ROWS // 4, ROWS - 50):
        t = [own.t[own.m.index(m)] for own in map(model.deletion_t.get, noise)]
        figures[f"at {m}"] = np.mean(np.abs(t) > t_bound(0.95, m - COLUMNS - 1))
    claims = [model.predictors[name].verdict != "not_significant" for name in noise]
    return figures | {"verdicts": np.mean(claims)}


def size():
    for kind in ("normal", "heavy tails", "outliers"):
        yield kind, partial(rejections, kind)


if __name__ == "__main__":
    run_studies("wide", __doc__, size)
