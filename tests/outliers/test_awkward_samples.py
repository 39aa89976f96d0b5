"""The default outliers where the envelopes do not hold: few rows, rounding, ties, wild cells."""

import numpy as np
import pytest

from fs_engine import forward_search
from tests.samples import sample


def outliers(X, y):
    return forward_search(X, y).outliers.tolist()


@pytest.mark.parametrize(("n", "k"), [(7, 1), (8, 2), (10, 4)])
def test_few_clean_rows_seldom_have_an_outlier(n, k):
    assert sum(bool(outliers(*sample("normal", n, k, seed))) for seed in range(100)) <= 3


@pytest.mark.parametrize(("n", "cells"), [(7, 1), (8, 1), (12, 2), (20, 3)])
def test_mistyped_cells_among_few_rows_are_flagged(n, cells):
    for seed in range(5):
        X, y = sample("normal", n, 1, seed)
        X[:cells] = 1e15
        assert set(range(cells)) <= set(outliers(X, y))


@pytest.mark.parametrize("planted", [1, 8])
def test_a_row_of_high_leverage_hides_no_outlier(planted):
    for seed in range(10):
        weak, noise = np.random.default_rng(seed).normal(size=(2, 100))
        y = 0.15 * weak + noise + 10 * (np.arange(100) < planted)
        weak[-1] = 120
        assert set(range(planted)) <= set(outliers(weak, y))


def test_one_small_value_in_a_sparse_column_does_not_make_the_others_wild():
    X, y = sample("normal", 1_000, 1)
    fee = np.r_[0.01, np.linspace(5, 50, 29), np.zeros(970)]
    assert outliers(np.column_stack([X, fee]), y + fee) == []


def test_a_few_rows_repeated_are_not_condemned():
    for seed in range(5):
        X, y = sample("normal", 7, 2, seed)
        assert outliers(np.tile(X, (3, 1)), np.tile(y, 3)) == []


@pytest.mark.parametrize("seed", range(5))
def test_rounding_makes_no_outlier_and_hides_none(seed):
    random = np.random.default_rng(seed)
    amount = 10.0 * random.integers(1, 1_000, 200)
    assert outliers(amount, (amount + 0.4 * random.normal(size=200)).round()) == []
    fee = (0.03125 * amount).round(2)
    assert outliers(amount, fee) == []
    fee[7] += 0.1
    assert outliers(amount, fee) == [7]


def test_rows_one_unit_above_an_exact_line_are_flagged():
    x = np.arange(20)
    assert outliers(x, 2 * x + (x % 5 == 0)) == [0, 5, 10, 15]


def test_of_two_lines_through_half_the_rows_the_one_with_more_rows_wins():
    x = np.array([3, 4, 4, 2, 4, 4, 4, 0, 2, 3])
    assert outliers(x, x + 2 + (np.arange(10) == 0)) == [0]
