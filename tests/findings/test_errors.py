"""What a result says is wrong with a model's errors."""

import numpy as np
import pytest

from fs_engine import analyse, forward_search, read_table
from tests.samples import frame, sample, with_errors

QUICK = dict.fromkeys(["verdicts", "importance", "selection", "scorecard"], False)


def run(columns, **spec):
    return analyse(columns, {"response": "y", "time": "time", "findings": QUICK, **spec})


def errors_of(law, n=1_000, seed=0):
    return run(with_errors(law, n, seed)).models[0].errors


def codes(errors):
    return [note.code for note in errors.notes]


@pytest.mark.parametrize("law", ["normal", "ar_0.9", "random_walk"])
def test_sound_errors_are_seldom_faulted(law):
    assert sum(bool(errors_of(law, 200, seed).notes) for seed in range(25)) <= 1


def test_a_fault_too_small_to_matter_is_not_named_however_sure():
    columns = with_errors("normal", 20_000)
    a, noise = columns["a"], np.random.default_rng(1).standard_t(20, 20_000)
    errors = run(columns | {"y": a + 0.05 * a * a + np.exp(0.09 * a) * noise}).models[0].errors
    assert errors.spread_ratio > 1.1
    assert errors.notes == []


def test_heavy_tails_and_skew_are_told_apart():
    heavy, skewed = errors_of("t3"), errors_of("lognormal")
    assert codes(heavy) == ["tails"]
    assert heavy.lower_tail.heavy
    assert heavy.upper_tail.heavy
    assert codes(skewed) == ["skew", "tails"]
    assert not skewed.lower_tail.heavy
    assert skewed.skew == pytest.approx(0.676, abs=0.08)
    assert "as far above their median" in skewed.sentence


def test_a_spread_is_named_with_its_predictor_and_size():
    errors = errors_of("spread")
    assert [driver.predictor for driver in errors.spread_follows] == ["a"]
    assert errors.spread_ratio == pytest.approx(np.exp(0.6 * 2 * 1.645), rel=0.2)
    assert f"flags {errors.normal_outliers} rows" in errors.sentence


def test_a_missing_curve_is_named_until_the_model_has_it():
    columns = with_errors("curve", 1_000)
    curve = run(columns).models[0].errors.curve
    assert (curve.predictor, curve.share) == ("a", pytest.approx(1 / 3, abs=0.08))
    assert run(columns | {"square": columns["a"] ** 2}).models[0].errors.notes == []


def test_a_skewed_response_is_told_its_transformation():
    columns = with_errors("normal", 500)
    result = run(columns | {"y": np.exp(columns["y"] / 3)})
    assert 'with "transform": 0.' in result.models[0].errors.sentence
    [scale] = [finding for finding in result.findings if finding.code == "scale"]
    assert "spread follows" in scale.sentence


@pytest.mark.parametrize(
    ("kind", "later"),
    [
        ("relation", lambda a, noise: 3 * a + noise),
        ("relation", lambda a, noise: 12 + noise),
        ("spread", lambda a, noise: 4 * noise),
    ],
)
@pytest.mark.parametrize("rows_a_period", [1, 4])
def test_a_change_of_regime_is_dated(kind, later, rows_a_period):
    a, noise = np.random.default_rng(0).normal(size=(2, 800))
    time = np.arange(800) // rows_a_period
    y = a + np.where(np.arange(800) < 600, noise, later(a, noise))
    regime = run({"y": y, "a": a, "time": time}).models[0].errors.regime
    assert (regime.kind, regime.row) == (kind, pytest.approx(600, abs=12))
    assert regime.time == str(time[regime.row])
    assert regime.scale_before == pytest.approx(1, abs=0.1)


def test_the_bitcoin_relation_breaks_in_2017(reference):
    table = read_table(reference / "bitcoin" / "bitcoin.csv")
    result = analyse(table, {"response": "bitcoin", "time": "date"})
    [regime] = [finding for finding in result.findings if finding.code == "regime"]
    assert regime.sentence.startswith("The relation breaks around 2017-0")


def test_an_exact_fit_has_no_errors_to_describe():
    columns = with_errors("normal", 100)
    errors = run(columns | {"y": 2 * columns["a"]}).models[0].errors
    assert (errors.notes, errors.skew, errors.spread_ratio) == ([], None, None)


def test_clean_wide_data_stays_under_the_envelope_that_is_drawn():
    for seed in range(4):
        spec = {"response": "y", "findings": QUICK, "start": {"count": 1}}
        model = analyse(frame(*sample("normal", 300, 30, seed)), spec).models[0]
        steps, tested = model.steps, model.steps.m.index(model.outliers.test_from)
        assert np.less(steps.mdr[tested:-1], steps.mdr_envelopes["0.9999"][tested:-1]).all()


def test_a_search_in_python_has_the_envelopes_of_the_result():
    X, y = sample("normal", 300, 30, 0)
    steps = analyse(frame(X, y), {"response": "y", "findings": QUICK}).models[0].steps
    drawn = np.array(steps.mdr_envelopes["0.99"], float)
    np.testing.assert_allclose(forward_search(X, y).envelopes[0.99], drawn)
    published = forward_search(X, y, test_from=165).envelopes[0.99]
    assert np.all(published[:-1] < drawn[:-1])


def test_a_second_population_is_placed_in_the_responses_units_whatever_its_weights():
    (a, noise), apart = np.random.default_rng(0).normal(size=(2, 400)), np.arange(400) % 13 == 0
    columns = {"y": a + noise + 20 * apart, "a": a, "w": np.where(apart, 0.25, 1.0)}
    cluster = run(columns, weights="w", time=None).models[0].outliers.cluster
    assert cluster.residual == pytest.approx(20, abs=0.5)


def test_weights_that_drift_neither_make_a_regime_nor_scale_its_errors():
    (a, noise), is_late = np.random.default_rng(0).normal(size=(2, 800)), np.arange(800) >= 500
    columns = {"a": a, "time": np.arange(800), "w": np.where(is_late, 9.0, 1.0)}
    assert run(columns | {"y": a + noise}, weights="w").models[0].errors.regime is None
    wider = a + noise * np.where(is_late, 3, 1)
    regime = run(columns | {"y": wider}, weights="w").models[0].errors.regime
    assert (regime.scale_before, regime.scale_after) == pytest.approx((1, 3), rel=0.15)
