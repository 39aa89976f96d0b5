"""How often an error planted in real data is named, and how often one is named in sound data.

python -m benchmarks.data_errors [--sets other]
"""

import argparse

import pandas as pd

from benchmarks import corpus
from benchmarks.fragility import LEAST_T, MOST_ROWS, SLIPS, corrupted_samples, model_of


def planted(sets, seed):
    lines = []
    for entry, name, slip, frame, spec, *_ in corrupted_samples(sets, seed):
        errors = model_of(frame, spec | {"distribution": entry.distribution}).data_errors
        errors = [error for error in errors if error.column == name]
        named = [error.factor or error.value for error in errors if error.kind != "far"]
        is_right = SLIPS[slip] in named
        lines.append({"slip": slip, "named": is_right, "wrongly": len(named) > is_right})
        lines[-1]["only as far"] = bool(errors) and not named
        lines[-1]["only as a pile"] = {error.kind for error in errors} == {"pile"}
    figures = pd.DataFrame(lines)
    groups = pd.concat([figures, figures.assign(slip="all")]).groupby("slip")
    print(groups.mean().round(3).assign(samples=groups.size()))


def unaltered(sets):
    for entry in sets:
        frame, spec = entry.load(MOST_ROWS)
        for error in model_of(frame, spec | {"distribution": entry.distribution}).data_errors:
            what, others = error.factor or error.value, error.others or ()
            print(entry.name, error.column, error.kind, what, f"in {len(error.rows)} rows", *others)
    print(f"Those are all that are named in {len(sets)} unaltered sets.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", choices=("corpus", "other"), default="corpus")
    parser.add_argument("--seed", type=int, default=1)
    asked = parser.parse_args()
    chosen = corpus.entries() if asked.sets == "corpus" else corpus.FURTHER + corpus.HELD_OUT
    unaltered(chosen)
    planted([entry for entry in chosen if entry.distribution in LEAST_T], asked.seed)
