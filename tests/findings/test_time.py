import numpy as np
import pytest
import statsmodels.api as sm
from statsmodels.stats.stattools import durbin_watson

from benchmarks import findings_samples as samples
from fs_engine import analyse, read_table
from fs_engine.inference.serial import persistence, whitened

NETWORK = {"kind": "neural", "hidden": [4], "restarts": 1}
QUICK = {"importance": False, "selection": False}


def run(columns, **spec):
    return analyse(columns, {"response": "y", "findings": QUICK, **spec})


def test_the_filter_is_generalised_least_squares():
    x, error = samples.autoregressive(np.random.default_rng(0), 0.7, 2, 80)
    filtered = whitened(np.column_stack([x, x + error]), 0.7, np.arange(80))
    covariance = 0.7 ** np.abs(np.subtract.outer(np.arange(80), np.arange(80)))
    expected = sm.GLS(x + error - np.mean(x + error), x - x.mean(), sigma=covariance).fit()
    assert sm.OLS(filtered[:, 1], filtered[:, 0]).fit().tvalues == pytest.approx(expected.tvalues)


@pytest.mark.parametrize("coefficient", [-0.5, 0.0, 0.8, 0.97])
def test_persistence_matches_the_process(coefficient):
    n = 50_000
    x, error = samples.autoregressive(np.random.default_rng(1), coefficient, 2, n)
    estimate = persistence(x[:, None], error + 3 * x, np.arange(n))
    assert estimate == pytest.approx(coefficient, abs=0.01)


@pytest.mark.parametrize("coefficient", [0.8, 0.97, 1.0])
def test_persistent_noise_is_not_taken_for_an_effect(coefficient):
    models = [
        run(samples.persistent(seed, coefficient, slope=3).columns, time="day").models[0]
        for seed in range(10)
    ]
    assert {model.predictors["noise"].verdict for model in models} <= {
        "not_significant",
        "inconclusive",
    }
    assert all(model.predictors["real"].verdict == "stable" for model in models)
    assert sum(abs(model.deletion_t["noise"].t[-1]) > 2.6 for model in models) >= 2


def test_a_run_of_outliers_is_dated_and_named():
    w, error = np.random.default_rng(2).normal(size=(2, 200))
    rows = np.r_[50:54, 55:61]
    y, days = w + error, np.datetime64("2020-01-01") + np.arange(200)
    w[rows], y[rows], y[150] = w[rows] + 6, y[rows] - 25, 30
    model = run({"y": y[::-1], "w": w[::-1], "day": days[::-1].astype(str)}, time="day").models[0]
    assert model.predictors["w"].verdict == "masked"
    assert set(model.predictors["w"].rows) >= set(199 - rows)
    first, second = model.model_dump()["time_order"]["runs"]
    dates = {"from": "2020-02-20", "to": "2020-03-01"}
    assert first == {"first_row": 149, "last_row": 139, **dates, "row_count": 10}
    assert (second["first_row"], second["row_count"]) == (49, 1)


def test_autocorrelation_in_file_order_is_pointed_out():
    columns = samples.persistent(0, 0.8).columns
    model = run(columns, predictors=["real"]).models[0]
    residuals = sm.OLS(columns["y"], sm.add_constant(columns["real"])).fit().resid
    assert model.time_order.durbin_watson == pytest.approx(durbin_watson(residuals))
    assert [note.code for note in model.notes] == ["autocorrelated_without_time"]
    assert run(samples.persistent(0, 0.0).columns, predictors=["real"]).models[0].notes == []


def test_bitcoin_owes_its_significance_to_persistence(reference):
    table = read_table(reference / "bitcoin" / "bitcoin.csv")
    model = run(table, response="bitcoin", time="date").models[0]
    assert {found.verdict for found in model.predictors.values()} == {
        "not_significant",
        "inconclusive",
    }
    assert "significant in levels, but not once" in model.predictors["sp500"].sentence


@pytest.mark.parametrize("kind", ["square", "range", "none", "noisy", "shifted"])
def test_only_a_nonlinear_stretch_is_a_period(kind):
    sample = samples.stretch(0, kind)
    findings = {**QUICK, "verdicts": False}
    result = run(
        sample.columns, time="day", models=[NETWORK, {"kind": "linear"}], findings=findings
    )
    (comparison,) = result.comparisons
    assert (comparison.baseline, comparison.challenger) == ("linear", "neural")
    found = {row for own in comparison.periods for row in range(own.first_row, own.last_row + 1)}
    if kind in ("square", "range"):
        assert len(found & set(sample.planted)) >= 0.7 * len(found | set(sample.planted))
    else:
        assert not found


def test_wandering_errors_do_not_cost_a_real_predictor_its_selection():
    for seed in range(6):
        random = np.random.default_rng(seed)
        (noise, error), real = samples.autoregressive(random, 0.97, 2, 500), random.normal(size=500)
        columns = {"y": real / 2 + error, "real": real, "noise": noise, "day": np.arange(500)}
        model = run(columns, time="day", findings={}).models[0]
        assert "real" in model.selected
        assert ("noise" in model.selected) == ("'noise' may be chance" in model.reduction.sentence)
        assert model.reduction.reduced.rmse <= 1.01 * model.reduction.full.rmse
