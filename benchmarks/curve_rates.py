"""How often a curve is named, rightly and wrongly: `python -m benchmarks.curve_rates`."""

from functools import partial

import numpy as np
from scipy import signal

from benchmarks.simulation import run_studies
from fs_engine.findings.missing_curves import missing_curve
from fs_engine.fits.linear import linear_fit
from fs_engine.outliers.screening import Screening
from fs_engine.pipeline.plan import prepare
from fs_engine.tables import as_table
from tests.families.glm.samples import response

NORMAL = ("normal", "t3", "lognormal", "spread", "skewed spread", "ar 0.9", "walk", "clusters")
OTHERS = ("binomial", "rare events", "poisson", "negative_binomial", "gamma", "tweedie")


def named(columns, **spec):
    """On all the rows: no search is run."""
    design = prepare(as_table(columns), {"response": "y", **spec}).design
    fit = linear_fit(design.outcome.likelihood, design.sample)
    return missing_curve(design, Screening.of(fit, fit.residuals()))


def figures(curve_with, x):
    square, end = curve_with(0.5 * x * x), curve_with(3 * np.maximum(x - 1.28, 0) ** 2)
    return {
        "a false curve": bool(curve_with(0 * x)),
        "a square": bool(square) and square.predictor == "x",
        "one end": bool(end) and end.predictor == "x",
    }


def normal():
    def case(errors, seed):
        random, spec = np.random.default_rng(seed), {}
        n = random.choice([200, 1_000])
        draws = random.normal(size=(4, n))
        if errors in ("ar 0.9", "walk"):
            draws = signal.lfilter([1], [1, -1 if errors == "walk" else -0.9], draws)
            draws, spec = draws / draws.std(axis=1, keepdims=True), {"time": "key"}
        if errors == "clusters":
            draws = 0.5 * draws + 0.87 * random.normal(size=(4, 40)).repeat(n // 40, axis=1)
            spec = {"cluster": "key"}
        x, a, b, noise = draws
        skewed = np.exp(b)
        noise = {
            "t3": random.standard_t(3, n),
            "lognormal": np.exp(noise),
            "spread": np.exp(0.6 * x) * noise,
            "skewed spread": (0.5 + 0.3 * skewed) * noise,
        }.get(errors, noise)
        columns = {"x": x, "a": a, "skewed": skewed}
        if spec:
            columns["key"] = np.arange(n) // (n // 40 if errors == "clusters" else 1)
        y = x + a + 0.5 * skewed + noise
        return figures(lambda curve: named(columns | {"y": y + curve}, **spec), x)

    for errors in NORMAL:
        yield errors, partial(case, errors)


def others():
    def case(kind, seed):
        random = np.random.default_rng([seed, *kind.encode()])
        a, x, b = random.normal(size=(3, random.choice([500, 1_500, 5_000])))
        columns = {"a": a, "x": x, "skewed": np.exp(0.5 * b), "grade": random.poisson(1, len(a))}
        name, intercept = ("binomial", -4) if kind == "rare events" else (kind, -1)
        line = intercept + 0.4 * a + 0.2 * columns["skewed"] + 0.1 * columns["grade"]
        false, square = (
            named(columns | {"y": response(name, predictor, random)}, distribution=name)
            for predictor in (line, line + 0.3 * x * x)
        )
        return {"a false curve": bool(false), "a square": bool(square) and square.predictor == "x"}

    for kind in OTHERS:
        yield kind, partial(case, kind)


if __name__ == "__main__":
    run_studies("curve", __doc__, normal, others)
