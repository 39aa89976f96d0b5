"""False alarms of the robust trace in clean data: its t statistics, outliers and switches."""

import argparse
from functools import partial

import numpy as np
from scipy import special

from benchmarks.fan import monitored
from benchmarks.simulation import simulate

LEVELS = {"breakdown_points": [0.5, 0.25], "efficiencies": [0.5, 0.95]}
COLUMNS = 4


def false_alarms(rows: int, seed: int) -> dict[str, float]:
    """No predictor has an effect, so each t should pass its 5% bound in 5% of samples."""
    random = np.random.default_rng(seed)
    X, y = random.normal(size=(rows, COLUMNS)), random.normal(size=rows)
    trace = monitored("robust-trace", X, y, robust_trace=LEVELS)
    bound = special.stdtrit(rows - COLUMNS - 1, 0.975)
    figures = {
        f"t of {name} at {fit.level}": np.mean(np.abs(np.array([*fit.t.values()][1:])) > bound)
        for name, fits in (("LTS", trace.lts), ("S", trace.s), ("MM", trace.mm))
        for fit in fits
    }
    return figures | {
        "S flags a row": trace.agreement.robust_count > 0,
        "disagreement": not trace.agreement.agree,
        "a switch": any(level is not None for _, level in trace.switches),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=300)
    parser.add_argument("--fresh", action="store_true")
    options = parser.parse_args()
    for rows in (50, 200, 1_000):
        sample = partial(false_alarms, rows)
        found = simulate(f"robust-trace-{rows}", sample, options.samples, options.fresh)
        print(f"{rows} rows:", ", ".join(f"{key} {x.mean():.1%}" for key, x in found.items()))


if __name__ == "__main__":
    main()
