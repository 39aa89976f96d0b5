import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fs_engine import InputError
from fs_engine.design import checked_arrays
from fs_engine.design.response import piles_of


def test_arrays_come_back_as_contiguous_floats():
    X, y = checked_arrays(range(10), [[value**2] for value in range(10)])
    assert (X.shape, y.shape, X.dtype, y.dtype) == ((10, 1), (10,), float, float)
    assert checked_arrays(np.empty((10, 0)), y)[0].shape == (10, 0)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.ones((9, 2)), r"shapes are \(9, 2\) and \(10,\)"),
        ([*range(9), np.nan], r"X\[9, 0\] is nan"),
        ([*range(9), 1e200], "below 1e"),
        (np.ma.masked_equal(np.arange(10), 4), r"X\[4, 0\] is nan"),
        (["a"] * 10, "real numbers"),
        (np.arange(10) * 1j, "real numbers"),
        (np.ones((10, 5)), "11 are needed"),
        (np.ones(10), r"'X\[:, 0\]' is constant"),
    ],
)
def test_bad_arrays_are_refused(X, message):
    with pytest.raises(InputError, match=message):
        checked_arrays(X, np.arange(10.0))


def test_checking_large_arrays_takes_little_memory():
    X = np.random.default_rng(0).normal(size=(300_000, 10))
    X[:, 9] = np.arange(len(X)) == 77
    y = X.sum(axis=1)
    tracemalloc.start()
    checked, _ = checked_arrays(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert checked is X
    assert peak < X.nbytes / 2


@given(st.integers(0, 10**6), st.sampled_from([15, 80, 3_000]), st.sampled_from([0, 1, 4]))
def test_rank_is_judged_rightly_at_any_offset_scale_or_wild_value(seed, n, wild_cells):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, 4)) * [1e-9, 1e9, 1e4, 1] + [0, 0, 1.7e12, 0]
    X[random.integers(n), random.permutation(4)[:wild_cells]] = 1e15
    y = random.normal(size=n)
    checked_arrays(X, y)
    checked_arrays(np.column_stack([X, X[:, 3] + 1e-4 * random.normal(size=n)]), y)
    with pytest.raises(InputError, match=r"4\]' is a sum .* of 'X\[:, 2\]' and 'X\[:, 3\]'"):
        checked_arrays(np.column_stack([X, X[:, 2] + 3_000 * X[:, 3]]), y)


def responses_that_are_not_piles():
    random = np.random.default_rng(4)
    x = random.normal(size=200)
    mostly_zero = np.where(random.random(200) < 0.7, 0, x)
    planted = 1 + 2 * mostly_zero
    planted[np.flatnonzero(mostly_zero)[0]] += 9
    return {
        "rounded": (x, np.round(x + random.normal(size=200))),
        "five points": (x, random.choice([1, 2, 3, 4, 5], 200, p=[0.3, 0.1, 0.1, 0.1, 0.4])),
        "three points": (x, random.choice([1, 2, 3], 200)),
        "some zeros": (x, np.maximum(x + 1.3, 0)),
        "line on a piled predictor": (mostly_zero, 1 + 2 * mostly_zero),
        "the same with an outlier": (mostly_zero, planted),
        "line on a clipped predictor": (x.clip(-0.4, 0.4), 3 * x.clip(-0.4, 0.4)),
        "line on a flag": (x > 0, 2 + 3.0 * (x > 0)),
    }


@pytest.mark.parametrize("case", responses_that_are_not_piles())
def test_ties_ratings_and_exact_lines_are_not_taken_for_piles(case):
    x, y = responses_that_are_not_piles()[case]
    other = np.random.default_rng(5).normal(size=200)
    assert piles_of(np.column_stack([x, other]), y.astype(float)) == ()
