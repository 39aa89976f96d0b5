"""Times `forward_search` beside a plain NumPy search, warm and on one thread.

`forward_search` includes its default start, all monitoring and the outlier test. The plain search
is one `lstsq` and one `argpartition` a step, from a given start. Sizes count the intercept.
"""

import resource
from functools import partial

import numpy as np

from benchmarks.timing import best_seconds, plain_seconds
from fs_engine import forward_search
from fs_engine.numerics.blas import one_blas_thread
from tests.plain import plain_subsets
from tests.samples import SHAPES, sample

SEED = 2027


def against_plain(shape, n, p):
    X, y = sample(shape, n, p - 1, SEED)
    forward_search(X, y)
    ours = best_seconds(partial(forward_search, X, y))
    plain = plain_seconds(X, y)
    print(f"{shape:14}{n:>9,} x {p:<3}{ours:9.4f} s   plain {plain:7.3f} s {plain / ours:7.1f}x")


def growth():
    before = None
    for n in (10_000, 100_000, 1_000_000):
        seconds = best_seconds(partial(forward_search, *sample("normal", n, 9, SEED)), budget=12)
        print(f"{n:>23,} x 10 {seconds:9.4f} s", f"{seconds / before:5.1f}x" if before else "")
        before = seconds
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")


def steps_that_differ(n=20_000):
    X, y = sample("normal", n, 9, SEED)
    search = forward_search(X, y)
    pairs = zip(search.m, plain_subsets(X, y, search.start), strict=True)
    differing = sum(not np.array_equal(search.subset(m), np.sort(rows)) for m, rows in pairs)
    print(f"Subsets that differ from the plain search's at {n:,} rows: {differing}")


if __name__ == "__main__":
    with one_blas_thread():
        for n, p in [(713, 6), (2_000, 10)]:
            against_plain("normal", n, p)
        for shape in SHAPES:
            against_plain(shape, 10_000, 10)
        against_plain("normal", 10_000, 50)
        growth()
        steps_that_differ()
