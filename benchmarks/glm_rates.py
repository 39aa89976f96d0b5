"""Error rates of generalised linear models: `python -m benchmarks.glm_rates [STUDY ...]`."""

from functools import partial

import numpy as np

from benchmarks import corpus
from benchmarks import glm_samples as samples
from benchmarks.simulation import run_studies
from fs_engine import analyse, deletion_t, forward_search
from fs_engine.numerics.student import t_bound
from tests.plain import set_aside

FINDINGS = {"importance": False, "selection": False, "scorecard": False}
CLEAN = (
    *(("binomial", rate) for rate in (0.02, 0.1, 0.5)),
    *(("poisson", mean) for mean in (0.3, 2, 30)),
    ("negative_binomial", 2),
    ("gamma", 1),
    ("tweedie", 1),
)


def clean():
    def case(name, level, seed):
        columns = dict(samples.clean(name, level, seed).columns)
        y, X = columns.pop("y"), np.column_stack(list(columns.values()))
        search, curve = (
            forward_search(X, y, distribution=name),
            deletion_t(X, y, 3, distribution=name),
        )
        figures = {"any row set aside": len(search.set_aside) > 0}
        for label, share in (("n/2", 0.5), ("3n/4", 0.75), ("n", 1)):
            step = np.searchsorted(curve.m, share * len(y))
            figures[f"noise at {label}"] = abs(curve.t[step]) > t_bound(0.95, curve.t_df[step])
        half = search.coefficients[np.searchsorted(search.m, len(y) // 2), 1]
        return figures | {"median slope at n/2 over the truth": half / samples.SLOPE}

    for name, level in CLEAN:
        yield f"{name} {level}", partial(case, name, level)


def scores_of(named, planted):
    found = len(np.intersect1d(named, planted))
    return {
        "planted rows named": found / len(planted),
        "named rows planted": found / len(named) if len(named) else np.nan,
    }


def planted():
    def case(kind, seed):
        sample, (name, verdict) = samples.planted(kind, seed), samples.PLANTED[kind]
        spec = {"response": "y", "distribution": name, "findings": FINDINGS}
        model = analyse(sample.columns, spec, threads=1).models[0]
        found = model.predictors["w"]
        # A pull that should just cancel the slope can reverse it by chance.
        right = found.verdict == verdict or (verdict, found.verdict) == ("masked", "sign_change")
        return {"verdict right": right, **scores_of(set_aside(model), sample.planted)}

    for kind in samples.PLANTED:
        yield kind, partial(case, kind)


def real():
    shares = []
    for entry in corpus.entries("binomial", "fractional", "poisson", "tweedie"):
        frame, spec = entry.load()
        result = analyse(frame, {**spec, "distribution": entry.distribution, "findings": FINDINGS})
        model = result.models[0]
        shares.append(len(model.outliers.rows) / len(frame))
        curve = model.errors.curve and model.errors.curve.predictor
        fragile = [name for name, own in model.predictors.items() if own.rows]
        print(
            f"{entry.name}: {len(frame):,} rows, {shares[-1]:.1%} flagged, "
            f"curve in {curve}, fragile {fragile}"
        )
    print(f"real: median {np.median(shares):.2%}, largest {max(shares):.1%}")
    yield from ()


if __name__ == "__main__":
    run_studies("glm", __doc__, clean, planted, real)
