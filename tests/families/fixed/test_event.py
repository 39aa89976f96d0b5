"""The event of a fixed model, and its coefficients for levels that a period lacks."""

import numpy as np
import pytest
from scipy import special
from sklearn.metrics import roc_auc_score

from fs_engine import InputError, analyse, compare
from fs_engine.report import render_report

N = 800
X, W = np.random.default_rng(0).normal(size=(2, N))
DRAW = np.random.default_rng(1).random(N)
SCORE = {"kind": "fixed", "prediction": "pd"}


def loans(log_odds, values=("bad", "good")):
    chance = special.expit(log_odds + 1.2 * X)
    return {"y": np.where(chance > DRAW, *values), "x": X, "pd": chance}


def judged(columns, **spec):
    return analyse(columns, {"response": "y", "models": [SCORE], **spec})


def auc_of(result):
    return result.scorecard[0].accuracy_all_rows.auc


def codes_of(result):
    return [note.code for note in result.data.notes]


@pytest.mark.parametrize("values", [("bad", "good"), ("lapsed", "kept"), (1, 2)])
@pytest.mark.parametrize("log_odds", [-2.5, -0.3, 0.3, 2.5])
def test_the_event_is_what_the_predictions_mean_however_common_it_is(values, log_odds):
    columns = loans(log_odds, values)
    result = judged(columns)
    assert result.data.event == result.provenance.spec.event == str(values[0])
    assert auc_of(result) == pytest.approx(roc_auc_score(columns["y"] == values[0], columns["pd"]))
    assert codes_of(result) == ["event_from_predictions"]


def test_coefficients_tell_the_event_too_and_a_replay_keeps_it():
    given = {"kind": "fixed", "coefficients": {"intercept": 0.4, "x": 1.2}}
    result = judged(loans(0.4), models=[given], predictors=["x"])
    assert (result.data.event, result.population.non_event) == ("bad", "good")
    assert not result.models[0].deployed.bias.is_shown
    again = analyse(loans(0.4), result.provenance.spec)
    assert again.provenance.result_sha256 == result.provenance.result_sha256


def test_a_sample_enriched_with_events_keeps_the_event():
    columns = loans(0.3)
    assert judged(columns | {"pd": columns["pd"] / 10}).data.event == "bad"


@pytest.mark.parametrize(
    ("values", "spec"), [((1, 0), {}), ((True, False), {}), (("bad", "good"), {"event": "bad"})]
)
def test_an_inverted_score_is_not_flattered_where_the_event_is_stated(values, spec):
    columns = loans(-0.3, values)
    result = judged(columns | {"pd": 1 - columns["pd"]}, **spec)
    assert auc_of(result) == pytest.approx(1 - auc_of(judged(columns, **spec)))
    assert auc_of(result) < 0.3
    assert codes_of(result) == ["predictions_inverted"]


@pytest.mark.parametrize(
    ("log_odds", "chances"),
    [
        (0.1, [special.expit(W)]),  # No skill, and no level to go by.
        (-2, [special.expit(-2 - X)]),  # The level of one value, and the ranking of the other.
        (0.1, [special.expit(X), special.expit(-X)]),
    ],
)
def test_an_ambiguous_event_is_asked_for(log_odds, chances):
    columns = loans(log_odds) | {f"pd{at}": chance for at, chance in enumerate(chances)}
    models = [{"kind": "fixed", "prediction": f"pd{at}"} for at in range(len(chances))]
    with pytest.raises(InputError, match="Give the value that they mean") as refusal:
        judged(columns, models=models)
    assert refusal.value.field == "event"


def test_a_model_without_skill_is_judged_where_its_level_tells_the_event():
    assert auc_of(judged(loans(-2) | {"pd": special.expit(W / 2 - 2)})) < 0.6


def test_a_comparison_keeps_the_earlier_event():
    spec = {"response": "y", "predictors": ["x"]}
    earlier, later = analyse(loans(-0.3), spec), analyse(loans(0.4), spec)
    assert (earlier.data.event, later.data.event) == ("bad", "good")
    changes = compare(earlier, later)
    as_earlier = compare(earlier, analyse(loans(0.4), earlier.provenance.spec))
    change, expected = (both.models[0].predictors["x"] for both in (changes, as_earlier))
    assert change.earlier_sign == change.later_sign == "positive"
    assert change.coefficients["x"].all_rows.later == pytest.approx(
        expected.coefficients["x"].all_rows.later
    )
    assert changes.response_drift.later == pytest.approx(as_earlier.response_drift.later)


ZONE = np.array(["inner", "outer", "rural"])[np.arange(N) % 3]
PRICES = {"y": 50 + 2 * X - 20 * (ZONE == "outer") - 45 * (ZONE == "rural") + W, "x": X}
GIVEN = {"intercept": 50, "x": 2, "zone=outer": -20, "zone=rural": -45}


def priced(given, columns, **spec):
    models = [{"kind": "fixed", "coefficients": given}]
    return analyse(PRICES | columns, {"response": "y", "models": models, **spec})


@pytest.mark.parametrize(
    ("given", "columns", "spec", "unused"),
    [
        (GIVEN | {"zone=island": -60}, {"zone": ZONE}, {}, "'zone=island'"),
        (
            GIVEN | {"zone=island": -60, "x:zone=outer": 0, "x:zone=island": 1},
            {"zone": ZONE},
            {"response": None, "formula": "y ~ x * zone"},
            "'zone=island' and 'x:zone=island'",
        ),
        (GIVEN | {"use=shop": 9}, {"zone": ZONE, "use": ["home"] * N}, {}, "'use=shop'"),
        (GIVEN | {"intercept": 41, "use=shop": 9}, {"zone": ZONE, "use": ["shop"] * N}, {}, None),
        (GIVEN | {"is_shop": 9}, {"zone": ZONE, "is_shop": np.zeros(N, int)}, {}, None),
    ],
)
def test_a_coefficient_may_be_of_a_level_that_the_period_lacks(given, columns, spec, unused):
    result = priced(given, columns, **spec)
    np.testing.assert_allclose(result.models[0].rows.residual, W, atol=1e-12)
    notes = [note.text for note in result.data.notes if note.code == "coefficient_unused"]
    assert [unused in text for text in notes] == [True] * bool(unused)
    assert "Coefficients against" in render_report(result)


@pytest.mark.parametrize(
    ("levels", "cause"),
    [
        ({"zone=outter": -20, "zone=rural": -45}, "no coefficient for 'outer'"),
        ({"zone=2": -20, "zone=3": -45}, "no coefficient for 'inner', 'outer' and 'rural'"),
        ({"zoen=outer": -20}, "'zoen=outer' is not one coefficient"),
        ({"zone=outer:x": -20}, "'zone=outer:x' is not one coefficient"),
        ({"x=outer": -20}, "'x=outer' is not one coefficient"),
    ],
)
def test_a_misspelt_coefficient_is_still_refused(levels, cause):
    with pytest.raises(InputError, match=cause):
        priced({"intercept": 50, "x": 2} | levels, {"zone": ZONE})


def test_a_holdout_has_the_event_of_the_other_rows():
    columns = loans(0.4) | {"held": np.arange(N) < 200}
    columns["pd"][:200] = 1 - columns["pd"][:200]
    result = judged(columns, holdout={"column": "held", "value": True})
    assert (result.data.event, codes_of(result)) == ("bad", ["event_from_predictions"])
    assert result.models[0].holdout.accuracy.auc == pytest.approx(
        roc_auc_score(columns["y"][:200] == "bad", columns["pd"][:200])
    )


def test_an_event_that_was_inferred_or_looks_inverted_leads_its_severity():
    inferred, inverted = judged(loans(0.3)).findings, judged(loans(-2), event="good").findings
    assert next(one.code for one in inferred if one.severity != "high") == "event_from_predictions"
    assert (inverted[0].code, inverted[0].severity) == ("predictions_inverted", "high")


def test_a_response_may_be_spelt_in_two_cases():
    columns = loans(0.3)
    respelt = np.where(np.arange(N) % 9, columns["y"], np.char.upper(columns["y"]))
    assert auc_of(judged(columns | {"y": respelt})) == auc_of(judged(columns))


@pytest.mark.parametrize("others", [ZONE, "inner"])
def test_a_level_of_the_holdout_alone_is_told_of_and_the_advice_works(others):
    columns = {"zone": np.where(np.arange(N) < 50, "island", others), "held": np.arange(N) < 200}
    holdout, given = {"column": "held", "value": True}, GIVEN | {"zone=island": -60}
    if isinstance(others, str):
        with pytest.raises(InputError, match="varies in the holdout alone"):
            priced(given, columns, holdout=holdout)
    else:
        findings = priced(given, columns, holdout=holdout).findings
        [told] = [finding for finding in findings if finding.code == "holdout_levels_unjudged"]
        assert (told.severity, "on 50 rows" in told.sentence) == ("medium", True)
    assert judged(PRICES | columns | {"pd": 2 * X}, holdout=holdout).data.rows_held_out == 200


def test_a_national_number_is_no_default_predictor():
    result = judged(loans(0.3) | {"ssn": 900_171_259 + 97 * (np.arange(N) // 8)})
    assert "900171259" not in result.model_dump_json()
