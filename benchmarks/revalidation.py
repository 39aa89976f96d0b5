"""Error rates of `compare`, between random halves of the corpus's real data sets.

python -m benchmarks.revalidation [SPLITS] [FIRST_SEED]
"""

import sys
from collections import defaultdict

import numpy as np

from benchmarks.corpus import entries
from fs_engine import InputError, analyse, compare
from fs_engine.report.revalidation import coefficients_of, drifts_of

ROWS = 2_000
PLANTED_SPLITS = 2
QUICK = {"findings": {"importance": False, "selection": False, "scorecard": False}}


def false_alarms(changes):
    shifts = {own.shift for own in coefficients_of(changes.models[0]).values()}
    shift = bool(shifts & {"shifted", "outlier_driven"})
    drift = any(own.drifted for _, own in drifts_of(changes))
    found = {"false shift": shift, "false drift": drift, "either": shift or drift}
    return found | {"inconclusive": "inconclusive" in shifts}


def planted(earlier, later, frame, spec, random):
    """A numeric predictor's slope is moved for all rows, and then by 4% of them alone."""
    y, names = spec["response"], [own for own in spec["predictors"] if own in later.data.summary]
    names = [own for own in names if frame[own].nunique() > 2]
    if later.data.distribution != "normal" or not names:
        return {}
    name = names[random.integers(len(names))]
    errors = [
        own.models[0].regression.all_rows.terms[name].standard_error for own in (earlier, later)
    ]
    x = frame[name] - frame[name].mean()

    def change(altered):
        return compare(earlier, analyse(altered, spec)).models[0].predictors[name]

    found = {
        f"found, 6 errors of {what}": bool(change(frame.assign(**{y: frame[y] + step * x})).shifted)
        for what, step in (("the slope", 6 * errors[1]), ("the difference", 6 * np.hypot(*errors)))
    }
    rows = random.choice(len(frame), max(len(frame) // 25, 2), replace=False)
    spoilt = frame.astype({y: float, name: float})
    spoilt.loc[rows, name] += 5 * x.std()
    spoilt.loc[rows, y] += 15 * frame[y].std()
    shift = change(spoilt).shift
    found["planted rows called a real shift"] = shift == "shifted"
    if shift != "none":
        found["a difference from planted rows put down to them"] = shift == "outlier_driven"
    return found


def main(splits=6, first_seed=10):
    tally = defaultdict(list)
    for seed in range(first_seed, first_seed + splits):
        for number, entry in enumerate(entries()):
            random = np.random.default_rng([seed, number])
            frame, spec = entry.load(ROWS, seed)
            spec |= QUICK | {"distribution": entry.distribution}
            order = random.permutation(len(frame))
            halves = [
                frame.iloc[np.sort(own)].reset_index(drop=True) for own in np.array_split(order, 2)
            ]
            try:
                earlier, later = (analyse(half, spec) for half in halves)
                found = false_alarms(compare(earlier, later))
                if found["either"]:
                    print("alarm:", entry.name, seed, found, flush=True)
                if seed < first_seed + PLANTED_SPLITS:
                    found |= planted(earlier, later, halves[1], spec, random)
            except InputError as error:
                print("refused:", entry.name, seed, error)
                continue
            for key, value in found.items():
                tally[key].append(value)
    for key, values in tally.items():
        print(f"{key}: {sum(values)} of {len(values)} ({np.mean(values):.1%})")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
