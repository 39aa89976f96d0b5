"""The banded search picks the subsets of a plain one, and reports the same numbers."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fs_engine import deletion_t, forward_search
from fs_engine.design.sample import Sample
from fs_engine.families.linear.bands import empty_bands
from fs_engine.families.linear.family import LinearFamily
from fs_engine.numerics.columns import Columns
from fs_engine.numerics.vectors import kth_smallest
from fs_engine.spec import Start
from tests.plain import plain_step, plain_subsets, with_constant
from tests.samples import SHAPES, sample


def by_value(X, y, rows):
    return sorted(map(tuple, np.column_stack([X, y])[rows].tolist()))


def assert_steps_are_plain(X, y, search, steps):
    """Each step is checked from the search's own subset, so a tie does not end the comparison."""
    A, checked = with_constant(X), 0
    for step in steps:
        m = search.m[step]
        plain = plain_step(A, y, search.subset(m))
        assert (plain is None) == (m in search.rank_deficient)
        if plain is None or not plain["s2"] > 1e-18:
            continue
        np.testing.assert_allclose(search.coefficients[step], plain["coefficients"], 1e-6, 1e-8)
        assert search.s2[step] == pytest.approx(plain["s2"], rel=1e-6)
        assert search.msr[step] == pytest.approx(plain["msr"], rel=1e-6)
        assert search.mdr[step] == pytest.approx(plain["mdr"], rel=1e-6, abs=1e-9)
        ours, size = search.subset(m + 1), plain["size"]
        if not np.array_equal(ours, plain["next"]):
            at_the_cut = np.flatnonzero(np.abs(size - size[plain["next"]].max()) < 1e-11)
            assert set(ours) ^ set(plain["next"]) <= set(at_the_cut)
            assert len(set(by_value(X, y, at_the_cut))) > 1, "among equal rows the lower must win"
        checked += 1
    assert checked > 0.5 * len(steps)


@pytest.mark.parametrize("shape", SHAPES)
@given(seed=st.integers(0, 10**6), n=st.integers(350, 600), k=st.integers(2, 5))
@settings(max_examples=3)
def test_every_step_is_the_plain_one(shape, seed, n, k):
    X, y = sample(shape, n, k, seed)
    assert len(empty_bands(Columns.of(X, y)).filled) > 1, "no band is in use"
    search = forward_search(X, y, seed=seed)
    assert_steps_are_plain(X, y, search, range(len(search.m) - 1))


@pytest.mark.parametrize("shape", SHAPES)
def test_steps_through_three_nested_bands_are_the_plain_ones(shape):
    X, y = sample(shape, 20_000, 3, seed=5)
    assert len(empty_bands(Columns.of(X, y)).filled) == 4
    search = forward_search(X, y)
    busiest = np.argsort(np.bincount(search.moves.m))[-10:] - 1 - search.m[0]
    steps = np.union1d(np.random.default_rng(1).integers(4_000, len(search.m) - 1, 30), busiest)
    assert_steps_are_plain(X, y, search, steps[(steps >= 0) & (steps < len(search.m) - 1)])


@pytest.mark.parametrize("kinds", [12, 60])
def test_bands_that_leave_out_twins_change_nothing(kinds, monkeypatch):
    X, y = sample("heavy_tails", kinds, 2, seed=kinds)
    rows = np.random.default_rng(0).integers(0, kinds, 4_000)
    X, y = X[rows], y[rows]
    assert len(empty_bands(Columns.of(X, y)).twins.order) == 4_000
    banded = LinearFamily().search(Sample(X, y), Start(), 0, lambda done: None)
    monkeypatch.setattr("fs_engine.families.linear.bands._ROWS_OVER_NEXT_BAND", 1e30)
    assert len(empty_bands(Columns.of(X, y)).filled) == 1
    whole = LinearFamily().search(Sample(X, y), Start(), 0, lambda done: None)
    assert np.array_equal(banded.moves.m, whole.moves.m)
    assert np.array_equal(banded.moves.row, whole.moves.row)
    np.testing.assert_allclose(banded.mdr, whole.mdr, rtol=1e-9)


@pytest.mark.parametrize("shape", ["heavy_tails", "leverage"])
def test_the_whole_path_from_a_poor_start_is_the_plain_one(shape):
    X, y = sample(shape, 2_500, 3, seed=2)
    search = forward_search(X, y, start=[0, 1, 2, 3])
    for m, subset in zip(search.m, plain_subsets(X, y, [0, 1, 2, 3]), strict=True):
        assert np.array_equal(search.subset(m), np.sort(subset)), m


@pytest.mark.parametrize("shape", ["normal", "heavy_tails", "leverage"])
def test_the_deletion_t_is_the_ordinary_t_on_the_search_without_the_predictor(shape):
    import statsmodels.api as sm

    X, y = sample(shape, 900, 3, seed=3)
    curve, others = deletion_t(X, y, 2, start=[500, 600, 700]), X[:, :2]
    subsets = {len(rows): rows for rows in plain_subsets(others, y, [500, 600, 700])}
    for step in range(5, len(curve.m), 37):
        rows = subsets[curve.m[step]]
        expected = sm.OLS(y[rows], with_constant(X[rows])).fit().tvalues[-1]
        assert curve.t[step] == pytest.approx(expected, rel=1e-7)


def test_the_numbers_do_not_depend_on_where_blocks_end(monkeypatch):
    X, y = sample("leverage", 1_500, 3)
    whole = LinearFamily().search(Sample(X, y), Start(), 0, lambda done: None)
    monkeypatch.setattr(
        "fs_engine.families.linear.search.run_steps",
        lambda advance, count, *_: [advance(step, step + 1) for step in range(count)],
    )
    stepwise = LinearFamily().search(Sample(X, y), Start(), 0, lambda done: None)
    assert np.array_equal(whole.coefficients, stepwise.coefficients)
    assert np.array_equal(whole.mdr, stepwise.mdr, equal_nan=True)


def test_a_subset_that_loses_a_level_is_recorded_and_the_search_goes_on():
    X, y = sample("normal", 60, 2)
    X[:, 1], y[:2] = 0.0, [40.0, -40.0]
    X[:2, 1] = 1.0
    search = forward_search(X, y, start=range(10))
    assert search.rank_deficient.tolist() == list(range(11, 59))
    assert np.isnan(search.coefficients[np.isin(search.m, search.rank_deficient)]).all()
    np.testing.assert_allclose(search.coefficients[-1], np.linalg.lstsq(with_constant(X), y)[0])


@given(st.lists(st.integers(0, 9), min_size=1, max_size=60), st.data())
def test_kth_smallest_agrees_with_sorting(numbers, data):
    k, values = data.draw(st.integers(0, len(numbers) - 1)), np.array(numbers, float)
    assert kth_smallest(values, k) == sorted(numbers)[k]
    assert sorted(values[:k]) == sorted(numbers)[:k]
