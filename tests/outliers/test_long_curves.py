"""A long curve is tested against drawn envelopes, and a short one by its exact chances."""

import pytest

from fs_engine import forward_search
from fs_engine.outliers.sequential import sequential_test
from tests.samples import sample


@pytest.mark.parametrize(("shift", "every"), [(0, 1), (4, 20), (5, 4), (30, 10_000)])
def test_both_ways_give_the_same_signal(monkeypatch, shift, every):
    X, y = sample("normal", 8_000, 2, seed=every)
    y[::every] += shift
    search, signals = forward_search(X, y), []
    for many_steps in (200, 10**9):
        monkeypatch.setattr("fs_engine.outliers.sequential._MANY_STEPS", many_steps)
        signals.append(sequential_test(search.m, search.mdr, 8_000, 3, 4_002))
    assert signals[0] == signals[1]
    assert (signals[0] is None) == (shift == 0)
