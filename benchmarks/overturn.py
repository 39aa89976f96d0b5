"""Overturning sets: `python -m benchmarks.overturn [PART]...`, with the parts named below."""

import sys
import time
from collections import Counter, defaultdict

import numpy as np

import fs_engine
from benchmarks import corpus
from benchmarks.overturn_peers import Plain, target_of
from fs_engine.api.analysis import warm_up
from fs_engine.findings.overturn.movers import movers
from fs_engine.findings.overturn.search import SIGN
from fs_engine.numerics.blas import one_blas_thread
from fs_engine.pipeline.plan import prepare
from fs_engine.tables import as_table

CORPUS_ROWS = 5_000
"""Larger data are sampled down, since the plain methods refit at every step."""


def least(samples=200):
    """Against every set of up to 3 of 30 rows, with t(4) predictors and errors."""
    for alpha, slope in ((SIGN, 0.25), (0.01, 0.8)):
        same, seed = [], 1_000
        while len(same) < samples:
            random, seed = np.random.default_rng(seed), seed + 1
            X = random.standard_t(4, (30, 3))
            y = X @ [slope, 1, 0] + random.standard_t(4, 30)
            target = target_of(X, y, 0)
            if target.whole.p < alpha and (true := Plain(X, y, 0, alpha).least(3)):
                found = target.fewest_rows(alpha)
                same.append(bool(found) and len(found.units) == true)
        print(f"alpha {alpha}: the true minimum in {np.mean(same):.1%} of {samples}")


def on_the_corpus(distributions=("normal", "binomial")):
    """The default analysis's counts against the plain methods', where any of them finds a set."""
    tallies = defaultdict(Counter)
    for entry in corpus.entries(*distributions):
        frame, spec = entry.load(CORPUS_ROWS)
        spec["distribution"] = entry.distribution
        design = prepare(as_table(frame), spec).design
        model = fs_engine.analyse(frame, spec, threads=1).models[0]
        for term in design.terms:
            if not (own := model.predictors[term.name].overturn):
                continue
            for kind, alpha in (("sign", SIGN), ("significance", 0.01))[: 1 + own.significant]:
                is_logistic, hc3 = entry.distribution == "binomial", own.covariance == "hc3"
                plain = Plain(design.X, design.sample.y, term.columns[0], alpha, is_logistic, hc3)
                ours = getattr(own, kind).count if getattr(own, kind) else np.inf
                for method in ("first_order", "greedy"):
                    theirs = getattr(plain, method)(min(own.limit, ours)) or np.inf
                    if min(ours, theirs) < np.inf:
                        outcome = "smaller" if ours < theirs else "same"
                        if ours > theirs:
                            outcome = "larger"
                            print(entry.name, term.name, kind, own.covariance, ours, method, theirs)
                        tallies[entry.distribution, kind, method][outcome] += 1
        print(entry.name, len(frame), "rows", file=sys.stderr)
    for key, tally in sorted(tallies.items()):
        print(*key, dict(tally))


def false_handfuls(samples=500):
    """How often a handful moves a coefficient by two standard errors in clean normal data."""
    for n in (30, 50, 100, 150, 300):
        draws = (np.random.default_rng(seed).normal(size=(n, 4)) for seed in range(samples))
        targets = (target_of(own[:, :3], own[:, 0] + own[:, 3], 0) for own in draws)
        found = [any(movers(own, sign).handful for sign in (1.0, -1.0)) for own in targets]
        print(f"{n} rows: {np.mean(found):.1%}")


def clean_counts(samples=30):
    """Our count over `clean_count`, in clean data of 2,000 rows and 3 predictors."""
    for name, intercept, slope in (("linear", None, 0.15), ("even", 0, 0.3), ("rare", -3.5, 0.7)):
        ratios = []
        for seed in range(samples):
            random = np.random.default_rng(seed)
            X = random.normal(size=(2_000, 3))
            y = X @ [slope, 0.5, 0] + random.normal(size=2_000)
            if intercept is not None:
                y = 1.0 * (random.logistic(size=2_000) < intercept + X @ [slope, 0.5, 0])
            target = target_of(X, y, 0, intercept is not None)
            ratios += [
                len(found.units) / target.clean_count(alpha)
                for alpha in (SIGN, 0.01)
                if target.whole.p < alpha and (found := target.fewest_rows(alpha))
            ]
        print(name, "5%, 50% and 95%:", np.quantile(ratios, [0.05, 0.5, 0.95]).round(2))


def _timed(n, k, kind, repeats):
    """The slow case: t runs from 0 to 0.25 √n, so that nearly every coefficient has both sets."""
    random = np.random.default_rng(0)
    X, noise = random.normal(size=(n, k)), random.normal(size=n)
    signal, spec = X @ np.linspace(0, 0.25, k), {"response": "y"}
    data = {f"x{j}": X[:, j] for j in range(k)} | {"y": signal + noise}
    if kind == "logistic":
        data["y"] = (random.logistic(size=n) < 2 * signal).astype(float)
    elif kind == "hc3":
        data["y"] = signal + noise * np.sqrt(0.5 + 0.5 * X[:, 0] ** 2)
    elif kind == "cluster":
        data["firm"], spec["cluster"] = random.integers(n // 10, size=n), "firm"
    seconds = {False: np.inf, True: np.inf}
    for _ in range(repeats):
        for wanted in seconds:
            began = time.process_time()
            result = fs_engine.analyse(data, spec | {"findings": {"overturn": wanted}}, threads=1)
            seconds[wanted] = min(seconds[wanted], time.process_time() - began)
    records = [own.overturn for own in result.models[0].predictors.values()]
    print(
        f"{kind} {n:,} x {k}: {seconds[False]:.3f} s without, {seconds[True]:.3f} s with, ratio "
        f"{seconds[True] / seconds[False]:.2f}; {sum(len(own.sets()) for own in records)} sets in "
        f"{sum(len(own.model_dump_json()) for own in records) / 1e6:.2f} MB",
        flush=True,
    )


def speed():
    for n, k, repeats in (
        (500, 5, 5),
        (1_000, 10, 3),
        (1_000, 40, 2),
        (5_000, 10, 2),
        (50_000, 10, 1),
    ):
        for kind in ("linear", "hc3", "cluster", "logistic"):
            _timed(n, k, kind, repeats)


if __name__ == "__main__":
    parts = {
        "least": least,
        "corpus": on_the_corpus,
        "movers": false_handfuls,
        "clean": clean_counts,
        "speed": speed,
        "million": lambda: _timed(1_000_000, 10, "linear", 1),
    }
    warm_up()
    with one_blas_thread():
        for name in sys.argv[1:] or parts:
            parts[name]()
