"""Linear analyses with many predictors: CPU time on one thread, in seconds and in `lstsq` calls.

    python -m benchmarks.wide [--release PYTHON]

In the plain data half the predictors are noise. In the weak data every t is between 5 and 40, so
each has overturning sets to find. The rough data have correlated, skewed predictors, t(4) errors
and 3% outliers. The release is timed on the plain data alone.
"""

import argparse
import json
import subprocess
import sys
import time

import numpy as np
from threadpoolctl import threadpool_limits

import fs_engine

SIZES = ((10_000, 100), (2_000, 200))


def draw(kind, n, k):
    random = np.random.default_rng(2027)
    X, errors = random.normal(size=(n, k)), random.normal(size=n)
    slopes = random.normal(size=k) * (np.arange(k) % 2)
    if kind == "weak":
        slopes = random.uniform(5, 40, k) / np.sqrt(n)
    elif kind == "rough":
        X = 0.8 * X + 0.6 * random.normal(size=(n, 1))
        X[:, ::3] = np.exp(0.7 * X[:, ::3])
        errors = random.standard_t(4, n) + 15 * (random.random(n) < 0.03)
    return X, X @ slopes + errors


def cpu_seconds(work):
    began = time.process_time()
    work()
    return time.process_time() - began


def measure(kind, n, k):
    """The seconds of the default analysis, and of one `lstsq` call on the same data."""

    def analyse(X, y):
        table = {"y": y} | {f"x{j}": column for j, column in enumerate(X.T)}
        fs_engine.analyse(table, {"response": "y"}, threads=1)

    X, y = draw(kind, n, k)
    A = np.column_stack([np.ones(n), X])
    with threadpool_limits(1):
        analyse(X[:300, :3], y[:300])  # Loads the kernels.
        calls = [cpu_seconds(lambda: np.linalg.lstsq(A, y, rcond=None)) for _ in range(9)]
        return cpu_seconds(lambda: analyse(X, y)), float(np.median(calls))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", help="the Python of another installation, to time beside")
    parser.add_argument("--json", nargs=2, type=int, help=argparse.SUPPRESS)
    asked = parser.parse_args()
    if asked.json:
        json.dump(measure("plain", *asked.json), sys.stdout)
        return
    for n, k in SIZES:
        for kind in ("plain", "weak", "rough"):
            whole, call = measure(kind, n, k)
            line = f"{n:,} x {k}, {kind}: {whole:.1f} s, or {whole / call:.0f} calls"
            if asked.release and kind == "plain":
                command = [asked.release, "-P", __file__, "--json", str(n), str(k)]
                before = json.loads(subprocess.check_output(command))[0]
                line += f"; release {before:.1f} s, or {before / whole:.1f} times as long"
            print(line, flush=True)


if __name__ == "__main__":
    main()
