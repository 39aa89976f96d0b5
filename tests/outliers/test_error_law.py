"""The error law: its parts against independent fits, and what it flags and takes back."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy import optimize, stats

from benchmarks.corpus import FURTHER, entry
from benchmarks.real_data import arrays, plantings
from fs_engine import ForwardSearchRegressor, InputError, analyse, forward_search
from fs_engine.outliers.spread import Spread, normal_scores
from fs_engine.outliers.tails import NORMAL_TAIL_DF, Tail
from tests.samples import with_errors


def matrix(columns):
    return np.column_stack([columns[name] for name in "abc"]), columns["y"]


@pytest.mark.parametrize(("df", "cut"), [(4, 2.5), (4, np.inf), (6, 4.0), (NORMAL_TAIL_DF, 2.0)])
def test_a_tail_is_the_likeliest_truncated_half_t(df, cut):
    sizes = 3 * np.abs(np.random.default_rng(0).standard_t(df, 20_000))
    sizes = sizes[sizes < 3 * cut]
    tail = Tail.of(sizes, 3 * cut)

    def loss(scale):
        law = stats.t(tail.df, scale=scale)
        return np.log(law.cdf(3 * cut) - 0.5) - law.logpdf(sizes).mean()

    assert tail.scale == pytest.approx(optimize.minimize_scalar(loss, bounds=(1, 9)).x, rel=0.005)
    assert 1 / tail.df == pytest.approx(1 / df, abs=0.06)


def test_the_spread_is_a_gamma_regression_on_the_terms_that_matter():
    scores = np.random.default_rng(0).normal(size=(5, 3_000))
    sizes = np.abs(scores[4]) * np.exp(1 + 0.6 * scores[1] + 0.2 * scores[2] ** 2)
    spread = Spread.of(sizes, scores[:4])
    assert list(spread.terms) == [(1, 1), (2, 2)]
    terms = sm.add_constant(np.column_stack([scores[1], scores[2] ** 2]))
    expected = sm.GLM(sizes, terms, sm.families.Gamma(sm.families.links.Log())).fit().params
    assert [spread.constant, *spread.terms.values()] == pytest.approx(expected, abs=0.005)


def test_normal_scores_are_those_of_the_mid_ranks():
    values = np.random.default_rng(0).poisson(3, 300).astype(float)
    expected = stats.norm.ppf((stats.rankdata(values) - 0.5) / 300)
    assert normal_scores(values, values) == pytest.approx(expected)


@pytest.mark.parametrize("law", ["t3", "lognormal", "spread"])
def test_errors_that_are_not_normal_return_and_a_far_group_does_not(law):
    X, y = matrix(with_errors(law, 3_000))
    assert len(forward_search(X, y, errors="normal").outliers) > 150
    assert len(forward_search(X, y).outliers) <= 6
    y[:90] += 40 * np.std(y - X @ [1, 2, -1])
    found = forward_search(X, y).outliers
    assert found[:90].tolist() == list(range(90))
    assert len(found) <= 120


@pytest.mark.parametrize("model", [{"kind": "neural", "hidden": [3], "restarts": 1}, "ridge"])
def test_the_law_serves_the_other_families(model):
    X, y = matrix(with_errors("lognormal", 600))
    y[:3] += 150
    if model == "ridge":
        model = {"kind": "estimator", "estimator": "Ridge", "restarts": 1}
    search = forward_search(X, y, model)
    assert search.outliers[:3].tolist() == [0, 1, 2]
    assert len(search.outliers) <= 9 < 20 <= len(search.screening.candidates)


def test_the_normal_law_and_the_published_rule_take_nothing_back():
    X, y = matrix(with_errors("t3", 1_000))
    normal = ForwardSearchRegressor(errors="normal").fit(X, y).outliers_
    assert normal.tolist() == forward_search(X, y).screening.candidates.tolist()
    assert len(forward_search(X, y, test_from=600).outliers) > 30
    with pytest.raises(InputError, match="'fitted' or 'normal'"):
        forward_search(X, y, errors="t")


@pytest.mark.parametrize("are_precisions", [True, False])
def test_weights_of_either_kind_make_no_outlier_and_hide_none(are_precisions):
    x, noise, log_weight = np.random.default_rng(0).normal(size=(3, 2_000))
    sd = np.exp(-0.75 * log_weight) if are_precisions else 1.0
    columns = {"y": x + sd * (noise + 30 * (np.arange(2_000) < 5)), "x": x}
    spec = {"response": "y", "weights": "w"}
    model = analyse(columns | {"w": np.exp(1.5 * log_weight)}, spec).models[0]
    assert model.outliers.rows == [0, 1, 2, 3, 4]
    kinds = [driver.kind for driver in model.errors.spread_follows]
    assert kinds == ([] if are_precisions else ["weight"])


def test_errors_that_drift_make_no_run_of_outliers_and_hide_no_jump():
    spec, normal = {"response": "y", "time": "time", "findings": {"verdicts": False}}, 0
    for seed in range(6):
        columns = with_errors("random_walk", 1_000, seed)
        model = analyse(columns, spec).models[0]
        assert model.outliers.rows == []
        normal += model.errors.normal_outliers
        columns["y"][400:420] += 200
        assert analyse(columns, spec).models[0].outliers.rows == list(range(400, 420))
    assert normal > 300


def test_the_trade_data_have_the_outliers_of_a_test_that_is_told_their_spread(reference):
    trade = pl.read_csv(reference / "hetero" / "tradeH.csv")
    model = analyse(trade, {"response": "value", "predictors": ["quantity"]}).models[0]
    assert model.outliers.rows == [224, 659]
    assert model.errors.spread_follows


def test_a_missing_curve_at_the_edge_is_no_clump():
    firms = next(own for own in FURTHER if own.item == "Electricity1970")
    search = forward_search(*arrays(*firms.load()))
    assert len(search.outliers) <= 1 < 20 < len(search.screening.candidates)


@pytest.mark.parametrize("name", ["ISLR/Wage", "MASS/Boston", "modeldata/ames"])
def test_real_data_keep_their_rows_and_lose_those_planted(name, reference):
    X, y = arrays(*entry(name).load())
    search = forward_search(X, y)
    uncapped = np.sum(y[search.outliers] < y.max())  # Boston's capped prices decide a coefficient.
    assert uncapped < 0.01 * len(y) < 0.05 * len(y) < len(search.screening.candidates)
    for kind, *data, rows in plantings(X, y, np.random.default_rng(0)):
        assert np.isin(rows, forward_search(*data).set_aside).mean() >= 0.8, kind


def test_copies_of_one_row_do_not_mislead_the_normal_test():
    X, y = matrix(with_errors("normal", 100))
    X[60:], y[60:] = X[60], y[60]
    y[17] += 40
    distinct = forward_search(X[:61], y[:61], errors="normal").outliers.tolist()
    assert 17 in distinct
    assert forward_search(X, y, errors="normal").outliers.tolist() == distinct


def test_rounding_in_equal_fitted_values_is_no_spread():
    for seed in range(5):
        random = np.random.default_rng(seed)
        group = 1.0 * (random.random(1_000) < 0.3)
        columns = {"group": group, "y": 0.1 + 0.3 * group + 5 * random.normal(size=1_000)}
        assert analyse(columns, {"response": "y"}).models[0].errors.spread_follows == []


def test_far_candidates_do_not_hold_back_the_tail_that_leads_to_them():
    cities = next(own for own in FURTHER if own.item == "txhousing")
    X, y = arrays(*cities.load())
    search = forward_search(X, y)
    assert len(search.outliers) < 0.01 * len(y) < 0.15 * len(y) < len(search.screening.candidates)


@pytest.mark.parametrize("name", ["ISLR/Carseats", "datasets/quakes", "modeldata/concrete"])
def test_a_clump_that_tilts_the_fit_is_found(name, reference):
    *_, (_, X, y, rows) = plantings(*arrays(*entry(name).load()), np.random.default_rng(0))
    search = forward_search(X, y)
    assert np.isin(rows, search.set_aside).mean() >= 0.9
    assert len(search.outliers) < len(rows) + 0.01 * len(y)
