"""Error rates and power of the network's and the forest's tests.

python -m benchmarks.nonlinear_rates [--models network forest] [--samples N] [--rows N] [--fresh]

With `--rows`, only the false alarms are measured, on clean samples of that size.
"""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import stats

from benchmarks.nonlinear_surfaces import MODELS, ROWS, SURFACES, surface_for
from benchmarks.simulation import simulate
from fs_engine import deletion_t, forward_search
from fs_engine.design.sample import Sample
from fs_engine.families import family_of
from fs_engine.inference.added_variable import Added, deletion_tests
from fs_engine.numerics.arrays import Floats

SAMPLES = {"network": 200, "forest": 100}
STEPS = {"n/2": ROWS // 2, "3n/4": 3 * ROWS // 4, "n": ROWS}


def last_step(
    model: dict[str, object], X: Floats, y: Floats, w: Floats, seed: int
) -> tuple[float, float]:
    """The upper tails of t and F at m = n. A regressor's fit there owes nothing to the search."""
    if model["kind"] == "neural":
        curve = deletion_t(np.column_stack([w, X]), y, 0, model, seed=seed)
        t, f, columns, df = curve.t[-1], curve.f[-1], curve.f_columns[-1], curve.t_df[-1] + 1
    else:
        added = Added.of(w[:, None])
        found = family_of(model).fitted(Sample(X, y), seed).adding(added)
        left, df = found.residuals, float(ROWS - found.df)
        t, f, columns = deletion_tests(left.T @ left, np.sum(left**2, axis=0), df)
    return stats.t.sf(t, df - 1), stats.f.sf(f, columns, df - columns)


def deletion_sample(model: dict[str, object], seed: int) -> dict[str, float]:
    """Whether each test rejects at the 5% level."""
    random, surface = np.random.default_rng([1, seed]), surface_for(seed)
    X = surface.predictors(random)
    y, term = surface.response(X, random), surface.terms(X)[0]
    noise, jitter, w = random.normal(size=(3, ROWS))
    rejected: dict[str, float] = {}
    for name, added in (("noise", noise), ("proxy", term + 0.3 * term.std() * jitter)):
        curve = deletion_t(np.column_stack([added, X]), y, 0, model, seed=seed)
        rejects = np.abs(curve.t) > stats.t.isf(0.025, curve.t_df)
        rejected |= {f"t, {name}, m = {at}": rejects[curve.m == m][0] for at, m in STEPS.items()}
        limit = stats.f.isf(0.05, curve.f_columns, curve.t_df + 1 - curve.f_columns)
        rejected[f"F, {name}, m = n"] = curve.f[-1] > limit[-1]

    effect = 6 * surface.noise * w / np.linalg.norm(w - w.mean())
    rejected["t, effect with a true t of 6"] = last_step(model, X, y + effect, w, seed)[0] < 0.025
    rejected["F, effect w squared"] = last_step(model, X, y + w**2, w, seed)[1] < 0.05
    return rejected


def outlier_sample(model: dict[str, object], seed: int) -> dict[str, float]:
    """The shifts are all upwards in half the samples, and of random sign in the rest."""
    random, surface = np.random.default_rng([2, seed]), surface_for(seed)
    X = surface.predictors(random)
    y = surface.response(X, random)
    clean = forward_search(X, y, model, seed=seed).outliers
    shifted = random.choice(ROWS, ROWS // 20, replace=False)
    signs = random.choice([-1, 1], len(shifted)) if seed // len(SURFACES) % 2 else 1
    y[shifted] += 8 * surface.noise * signs
    flagged = forward_search(X, y, model, seed=seed).outliers
    return {
        "clean samples with any outlier": len(clean) > 0,
        "rows shifted by 8 sd that are found": np.isin(shifted, flagged).mean(),
        "such samples with a good row flagged": not np.isin(flagged, shifted).all(),
    }


def clean_sample(model: dict[str, object], seed: int, rows: int) -> dict[str, float]:
    random, surface = np.random.default_rng([3, seed]), surface_for(seed)
    X = surface.predictors(random, rows)
    flagged = forward_search(X, surface.response(X, random), model, seed=seed).outliers
    return {"clean samples with any outlier": len(flagged) > 0}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--samples", type=int)
    parser.add_argument("--rows", type=int)
    parser.add_argument("--fresh", action="store_true")
    arguments = parser.parse_args()
    samples: dict[str, Callable[..., dict[str, float]]] = (
        {f"clean_{arguments.rows}": partial(clean_sample, rows=arguments.rows)}
        if arguments.rows
        else {"outlier_sample": outlier_sample, "deletion_sample": deletion_sample}
    )
    for name in arguments.models:
        count = arguments.samples or SAMPLES[name]
        heading = "".join(f"{label:>8}" for label in ("all", *(each.name for each in SURFACES)))
        print(f"{f'{name}, {count} samples, %':40}{heading}")
        for kind, sample in samples.items():
            run = f"nonlinear_{name}_{kind}"
            figures = simulate(run, partial(sample, MODELS[name]), count, arguments.fresh)
            for label, values in figures.items():
                groups = [values, *(values[i :: len(SURFACES)] for i in range(len(SURFACES)))]
                print(f"{label:40}" + "".join(f"{100 * group.mean():8.1f}" for group in groups))


if __name__ == "__main__":
    main()
