"""The error law on simulated errors: the rows that it flags, and the faults that it names."""

from collections import Counter

import numpy as np

from fs_engine import analyse
from tests.samples import ERROR_LAWS, with_errors

SAMPLES = [(50, 300), (200, 300), (3_000, 100)]
FEWER = [(200, 100), (3_000, 20)]
QUICK = dict.fromkeys(["verdicts", "importance", "selection", "scorecard"], False)

if __name__ == "__main__":
    for law in ERROR_LAWS:
        for n, count in SAMPLES if law == "normal" else FEWER:
            faults, shares = Counter(), []
            for seed in range(1_000, 1_000 + count):
                spec = {"response": "y", "time": "time", "findings": QUICK, "start": {"count": 1}}
                model = analyse(with_errors(law, n, seed), spec).models[0]
                faults.update(note.code for note in model.errors.notes)
                shares.append([model.errors.normal_outliers / n, len(model.outliers.rows) / n])
            normal, fitted = np.mean(shares, axis=0)
            named = ", ".join(f"{code} {own / count:.0%}" for code, own in faults.most_common())
            print(f"{law}, {count} of {n:,}: normal {normal:.2%}, fitted {fitted:.2%}; {named}")
