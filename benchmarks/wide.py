"""Linear analyses with many predictors: CPU time on one thread, in seconds and in `lstsq` calls.

    python -m benchmarks.wide [--release PYTHON]

In the plain data half the predictors are noise. In the weak data every t is between 5 and 40, so
each has overturning sets to find. The rough data have correlated, skewed predictors, t(4) errors
and 3% outliers. The release is timed on the plain data alone.
"""

import argparse
import sys
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.beside import timer_in
from benchmarks.nonlinear_surfaces import table_of
from benchmarks.timing import timed

SIZES = ((10_000, 100), (2_000, 200))
SPEC = {"response": "y"}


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


def analysis_seconds(python, X, y):
    with timer_in(python) as seconds:
        seconds(table_of(X[:300, :3], y[:300]), SPEC)
        return seconds(table_of(X, y), SPEC)


def lstsq_seconds(X, y):
    call = partial(np.linalg.lstsq, np.column_stack([np.ones(len(y)), X]), y, rcond=None)
    with threadpool_limits(1):
        return np.median([timed(call)[0] for _ in range(9)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", help="the Python of another installation, to time beside")
    release = parser.parse_args().release
    for n, k in SIZES:
        for kind in ("plain", "weak", "rough"):
            X, y = draw(kind, n, k)
            whole, call = analysis_seconds(sys.executable, X, y), lstsq_seconds(X, y)
            line = f"{n:,} x {k}, {kind}: {whole:.1f} s, or {whole / call:.0f} calls"
            if release and kind == "plain":
                before = analysis_seconds(release, X, y)
                line += f"; release {before:.1f} s, or {before / whole:.1f} times as long"
            print(line, flush=True)


if __name__ == "__main__":
    main()
