"""Outliers in real regressions: how many, how steady, and whether planted rows are found.

`python -m benchmarks.real_data [shares] [halves] [planted] [flexible] [sentences]`
measures the corpus, or with `--further` or `--held-out` those sets.
"""

import sys

import numpy as np

from benchmarks.corpus import FURTHER, HELD_OUT, entries
from fs_engine import InputError, analyse, forward_search
from fs_engine.pipeline.plan import prepare
from fs_engine.tables import as_table

SPLITS = 4
REPEATS = 2
ROWS_FOR_PLANTING = 5_000
ROWS_FOR_FLEXIBLE = 500
FLEXIBLE = {
    "network": {"kind": "neural", "restarts": 1},
    "forest": {
        "kind": "estimator",
        "estimator": "RandomForestRegressor",
        "params": {"n_estimators": 15},
        "restarts": 1,
        "steps": 5,
    },
}


def arrays(frame, spec):
    design = prepare(as_table(frame), spec).design
    return design.X, design.y


def share(frame, spec, **options):
    X, y = arrays(frame, spec)
    return len(forward_search(X, y, **options).outliers) / len(y)


def summary(shares):
    over = sum(own > 0.05 for own in shares)
    return f"median {np.median(shares):.2%}, most {max(shares):.1%}, {over}/{len(shares)} over 5%"


def shares(sets):
    found = {"normal": [], "fitted": []}
    for entry in sets:
        frame, spec = entry.load()
        for errors, own in found.items():
            own.append(share(frame, spec, errors=errors))
        print(f"  {entry.name:50}{len(frame):7,}", *(f"{v[-1]:7.1%}" for v in found.values()))
    for errors, own in found.items():
        print(f"Flagged, with errors {errors}: {summary(own)}")


def halves(sets):
    gaps = []
    for entry in sets:
        frame, spec = entry.load()
        for seed in range(SPLITS):
            first = np.random.default_rng(seed).permutation(len(frame)) < len(frame) / 2
            try:
                gaps.append(abs(share(frame[first], spec) - share(frame[~first], spec)))
            except InputError as error:
                print(f"  {entry.name}: {error}")
    print(f"Halves within 2 points: {np.mean(np.array(gaps) <= 0.02):.1%} of {len(gaps)} splits")


def plantings(X, y, random):
    """Each has its name, the data and the rows planted."""
    n, A = len(y), np.column_stack([np.ones(len(y)), X])
    residual = y - A @ np.linalg.lstsq(A, y, rcond=None)[0]
    sd = np.sqrt(residual @ residual / (n - A.shape[1]))
    # A response near 0 is no further out for being multiplied.
    sizeable = np.flatnonzero(np.abs(y) >= 0.1 * sd)
    for name, count in [("one row", 1), ("1%", max(n // 100, 2)), ("3%", 3 * n // 100)]:
        rows = random.choice(sizeable, count, replace=False)
        yield f"times 100, {name}", X, np.where(np.isin(np.arange(n), rows), 100 * y, y), rows
    rows = random.choice(n, n // 20, replace=False)
    group = np.isin(np.arange(n), rows)
    for shift in (15, 8):
        yield f"5% shifted by {shift} sd", X, y + shift * sd * group, rows
    # Far out in one numeric predictor or in all, and 10 sd below where the fit would put them.
    numeric = np.flatnonzero([len(np.unique(column)) > 2 for column in X.T])
    for name, moved in [("one predictor", random.choice(numeric, 1)), ("all predictors", numeric)]:
        clump, far = X.copy(), 5 + 0.1 * random.normal(size=(len(rows), len(moved)))
        clump[np.ix_(rows, moved)] = X.mean(axis=0)[moved] + far * X.std(axis=0)[moved]
        on_the_fit = np.column_stack([np.ones(n), clump]) @ np.linalg.lstsq(A, y, rcond=None)[0]
        below = on_the_fit - sd * (10 + 0.3 * random.normal(size=n))
        yield f"5% in a leverage clump, {name}", clump, np.where(group, below, y), rows


def planted(sets):
    recalls = {}
    for entry in sets:
        X, y = arrays(*entry.load(ROWS_FOR_PLANTING))
        for seed in range(REPEATS):
            for name, *data, rows in plantings(X, y, np.random.default_rng(seed)):
                found = np.isin(rows, forward_search(*data, seed=seed).set_aside).mean()
                recalls.setdefault(name, {}).setdefault(entry.item, []).append(found)
    for name, by_set in recalls.items():
        means = {item: np.mean(own) for item, own in by_set.items()}
        low = ", ".join(f"{item} {own:.0%}" for item, own in means.items() if own < 0.9)
        print(f"Found, {name}: {np.mean(list(means.values())):.1%}", f"({low})" * bool(low))


def flexible(sets):
    for name, model in FLEXIBLE.items():
        found = []
        for entry in sets:
            try:
                found.append(share(*entry.load(ROWS_FOR_FLEXIBLE), model=model))
            except InputError as error:
                print(f"  {entry.name}: {error}")
        print(f"Flagged by the {name}: {summary(found)}")


def sentences(sets):
    for entry in sets:
        print(f"{entry.name}: {analyse(*entry.load()).models[0].errors.sentence}\n")


if __name__ == "__main__":
    others = FURTHER * ("--further" in sys.argv) + HELD_OUT * ("--held-out" in sys.argv)
    chosen = others or entries("normal")
    named = [
        own for own in (shares, halves, planted, flexible, sentences) if own.__name__ in sys.argv
    ]
    for measure in named or (shares, halves, planted, flexible):
        measure(chosen)
