"""Deletion searches of models with many terms, and the updated fits that they rest on."""

from itertools import pairwise

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.linalg import solve_triangular

from fs_engine import analyse, deletion_t
from fs_engine.design.sample import Sample
from fs_engine.families.linear.deletion import SINGLE_STEPS, stride_sizes, strides
from fs_engine.families.linear.family import LinearFamily
from fs_engine.inference.added_variable import Added
from fs_engine.inference.covariance import Covariance
from fs_engine.numerics.columns import Columns
from fs_engine.numerics.least_squares import LeastSquares, factor_of
from fs_engine.numerics.progress import no_progress
from fs_engine.spec import Start
from tests.plain import with_constant
from tests.samples import SHAPES, frame, sample

N, K = 900, 32


def strided(X, y, w, weights=None, covariance=None):
    added = Added.of(w.reshape(len(y), -1), covariance)
    own = Sample(X, y, weights)
    return LinearFamily().among(K).deletion_search(own, added, Start(), 0, no_progress)


def subsets(X, y, weights=None):
    """Found with no knowledge of the term under test."""
    columns = Columns.of(X, y, weights=weights)
    return [inside for inside, *_ in strides(columns, stride_sizes(columns.n, columns.p), 0, 1)]


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_each_stride_has_the_t_of_its_subset(shape, is_weighted):
    X, y = sample(shape, N, K, 1)
    weights = np.random.default_rng(2).uniform(0.5, 2, N) if is_weighted else np.ones(N)
    curve = strided(X[:, 1:], y, X[:, 0], weights)
    found = [*subsets(X[:, 1:], y, weights), np.ones(N, bool)]
    assert len(found) > 10
    for inside in found:
        fit = sm.WLS(y[inside], with_constant(X)[inside], weights[inside]).fit()
        assert fit.df_model == K
        assert curve.t[curve.m == inside.sum()] == pytest.approx([fit.tvalues[1]], rel=1e-7)
    assert curve.m[-SINGLE_STEPS:].tolist() == list(range(N - SINGLE_STEPS + 1, N + 1))


def test_each_subset_is_the_closest_to_the_fit_before():
    X, y = sample("heavy_tails", N, K, 3)
    A, found = with_constant(X), subsets(X, y)
    for before, after in pairwise(found):
        size = np.abs(y - A @ np.linalg.lstsq(A[before], y[before])[0])
        assert size[after].max() < size[~after].min()


def test_a_category_has_the_f_of_its_subset_and_robust_tests():
    X, y = sample("normal", N, K, 4)
    dummies = (np.arange(N)[:, None] % 4 == np.arange(1, 4)).astype(float)
    curve = strided(X, y, dummies, covariance=Covariance.robust(Sample(X, y)))
    inside = subsets(X, y)[5]
    smaller, larger = (
        sm.OLS(y[inside], with_constant(own)[inside]).fit() for own in (X, np.hstack([X, dummies]))
    )
    assert curve.f[5] == pytest.approx(larger.compare_f_test(smaller)[0], rel=1e-7)
    tested = np.isfinite(curve.f_hac)
    assert tested.sum() >= 10
    assert curve.f_hac[tested] == pytest.approx(curve.f[tested], rel=0.3)


@pytest.mark.parametrize("shape", ["contaminated", "leverage"])
def test_outliers_enter_last(shape):
    X, y = sample(shape, N, K, 5)
    planted = 3 * N // 10 if shape == "contaminated" else N // 5
    early = [inside for inside in subsets(X, y) if N // 2 <= inside.sum() <= 0.95 * (N - planted)]
    assert early
    assert not any(inside[:planted].any() for inside in early)


def test_an_exact_fit_is_searched_at_every_step():
    X, y = sample("normal", N, K, 6)
    y[100:] = 1 + X[100:, 1:].sum(axis=1)
    curve, every = strided(X[:, 1:], y, X[:, 0]), deletion_t(X, y, 0)
    assert np.array_equal(curve.m, every.m)
    assert np.isnan(curve.t[curve.m <= N - 100]).all()


def test_an_analysis_strides_from_31_terms_and_names_the_row_that_makes_a_jump():
    X, y = sample("normal", 400, 31, 7)
    X[:, 0] = np.random.default_rng(8).normal(size=400)
    y = X[:, 1:].sum(axis=1) + np.random.default_rng(9).normal(size=400)
    X[17, 0], y[17] = 12.0, y[17] + 14
    spec = {"response": "y", "findings": {"selection": False, "overturn": False}}
    wide, narrow = (analyse(frame(own, y), spec).models[0] for own in (X, X[:, :30]))
    assert len(wide.deletion_t["x0"].m) < SINGLE_STEPS + 20 < len(narrow.deletion_t["x0"].m)
    assert wide.predictors["x0"].verdict == "outlier_driven"
    assert [17] in [jump.rows for jump in wide.predictors["x0"].jumps]


@pytest.mark.parametrize("strain", ["none", "collinear", "wild", "lost level", "exact"])
@pytest.mark.parametrize("leaving", [False, True])
def test_a_moved_fit_is_the_fit_to_its_rows(strain, leaving):
    X, y = sample("normal", 300, 6, 10)
    if strain == "collinear":
        X[:, 1] = X[:, 0] + 1e-6 * X[:, 1]
    elif strain == "wild":
        X[3, 2], y[4] = 1e12, 1e10
    elif strain == "lost level":
        X[:, 5] = np.arange(300) < 3
    elif strain == "exact":
        y[20:] = X[20:].sum(axis=1)
    columns, rows = Columns.of(X, y), np.arange(300)
    before, after = (rows < 290, rows >= 20)[:: 1 if leaving else -1]
    moved = LeastSquares.of(columns, before).moved(before, after)
    fresh = LeastSquares.of(columns, after)
    assert (moved.rows, moved.rank) == (fresh.rows, fresh.rank)
    assert moved.coefficients() == pytest.approx(fresh.coefficients(), rel=1e-7, abs=1e-12)
    assert moved.scale() == pytest.approx(fresh.scale(), rel=1e-9, abs=1e-12)


@pytest.mark.parametrize("gap", [1.0, 0.04, 0.02, 1e-3, 1e-7])
@pytest.mark.parametrize("wild", [1.0, 1e9, 1e170])
def test_a_fit_to_many_rows_is_as_accurate_as_qr(gap, wild):
    X, y = sample("normal", 5_000, 6, 11)
    X[:, 1:] = X[:, :1] + gap * X[:, 1:]
    X[7, 5] *= wild
    columns = Columns.of(X, y)
    upper = np.linalg.qr(columns.values.T, mode="r")
    factor = factor_of(columns.values, np.arange(5_000))
    assert np.abs(factor.diagonal()) == pytest.approx(np.abs(upper.diagonal()), rel=1e-8)
    fits = (solve_triangular(own[:-1, :-1], own[:-1, -1]) for own in (factor, upper))
    assert next(fits) == pytest.approx(next(fits), rel=1e-9 if gap > 1e-7 else 1e-5)


@pytest.mark.parametrize("is_moved", [False, True])
@pytest.mark.parametrize(("columns", "gap"), [(6, 0.04), (8, 0.1)])
def test_a_chain_of_nearly_dependent_columns_has_the_standard_errors_of_qr(columns, gap, is_moved):
    """No column is close to those before it, and yet the first all but follows from the rest."""
    random = np.random.default_rng(12)
    X = random.normal(size=(3_000, columns))
    X[:, 1:] = X[:, :-1] + gap * X[:, 1:]
    y = X.sum(axis=1) + random.normal(size=3_000)
    broken = np.vstack([X, random.normal(size=(50, columns))])
    every, rows = Columns.of(broken, np.append(y, np.zeros(50))), np.arange(3_050) < 3_000
    fit = LeastSquares.of(every, rows)
    if is_moved:
        fit = LeastSquares.of(every).moved(np.ones(3_050, bool), rows)
    plain = sm.OLS(y, with_constant(X)).fit(method="qr")
    errors = np.linalg.norm(fit.columns.to_data_units(fit.inverse.T), axis=0)
    expected = np.linalg.norm(np.linalg.inv(np.linalg.qr(with_constant(X), mode="r")), axis=1)
    assert errors / fit.columns.scales[-1] == pytest.approx(expected, rel=1e-6)
    assert fit.coefficients() == pytest.approx(plain.params, rel=1e-5)
