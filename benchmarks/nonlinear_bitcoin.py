"""The deletion t curves on the Bitcoin data, as the numbers that docs/measurements.md quotes.

    python -m benchmarks.nonlinear_bitcoin [FILE]

FILE is a name in the `bitcoin` folder of the reference results, by default the paper's data.
"""

import sys

import numpy as np

from fs_engine import analyse
from fs_engine.numerics.arrays import Floats
from fs_engine.result.search import DeletionSeries
from tests.reference import REFERENCE

SEEDS = range(5)
FINDINGS = ("verdicts", "importance", "selection", "scorecard", "comparisons")


def bitcoin(file: str = "bitcoin.csv") -> tuple[list[str], Floats, Floats]:
    """The predictors' names, X and y."""
    header, *lines = (REFERENCE / "bitcoin" / file).read_text().splitlines()
    values = np.array([line.split(",")[1:] for line in lines], np.float64)
    return header.split(",")[2:], values[:, 1:], values[:, 0]


def describe(curve: DeletionSeries) -> str:
    t, hac, bound = (np.array(each, np.float64) for each in (curve.t, curve.t_hac, curve.envelope))
    early, middle, late = (np.nanmean(third) for third in np.array_split(t, 3))
    last = len(t) // 3
    return (
        f"mean t by thirds {early:5.1f} {middle:5.1f} {late:5.1f}, at n {t[-1]:5.1f}; "
        f"steps above {np.mean(t > bound):4.0%}, below {np.mean(t < -bound):4.0%} "
        f"(last third {np.mean((t > bound)[-last:]):4.0%}, {np.mean((t < -bound)[-last:]):4.0%}); "
        f"HAC t, last third {np.nanmean(hac[-last:]):5.1f}, at n {hac[-1]:5.1f}"
    )


def main() -> None:
    names, X, y = bitcoin(*sys.argv[1:])
    table = {"day": np.arange(len(y)), "bitcoin": y, **dict(zip(names, X.T, strict=True))}
    for kind, seed in [("linear", 0), *(("neural", seed) for seed in SEEDS)]:
        spec = {"response": "bitcoin", "time": "day", "models": [{"kind": kind}], "seed": seed}
        model = analyse(table, spec | {"findings": dict.fromkeys(FINDINGS, False)}).models[0]
        flagged = model.outliers.rows
        print(f"{kind}, seed {seed}: {len(flagged)} outliers, rows {flagged[:1]} to {flagged[-1:]}")
        for name, curve in model.deletion_t.items():
            print(f"  {name:9}{describe(curve)}")


if __name__ == "__main__":
    main()
