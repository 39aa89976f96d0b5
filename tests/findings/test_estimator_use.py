"""An estimator's verdicts and gate respect its own fit."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from fs_engine import analyse

OFF = ("importance", "selection", "scorecard", "segments")
A, B, NOISE = np.random.default_rng(0).normal(size=(3, 200))
STUMPS = {"max_depth": 1, "n_estimators": 2}
SIGNAL = 3 * A + B + NOISE


def run(columns, estimator, params, signs):
    model = {"kind": "estimator", "estimator": estimator, "params": params, "steps": 5}
    spec = {"response": "y", "models": [model], "gate": {"signs": signs, "stable": list(signs)}}
    return analyse(columns, spec | {"findings": dict.fromkeys(OFF, False)})


@pytest.mark.parametrize(
    ("y", "estimator", "params", "unused"),
    [
        (SIGNAL, "Lasso", {"alpha": 0.01}, []),
        (SIGNAL, "Lasso", {"alpha": 0.5}, ["b"]),
        (SIGNAL, "Lasso", {"alpha": 10}, ["a", "b"]),
        (SIGNAL, "RandomForestRegressor", STUMPS, ["b"]),
        (SIGNAL + 2 * NOISE[::-1] > 0, "GradientBoostingClassifier", STUMPS, ["b"]),
    ],
)
def test_a_predictor_that_the_estimator_leaves_out_is_not_stable(y, estimator, params, unused):
    result = run({"y": y, "a": A, "b": B}, estimator, params, dict.fromkeys("ab", "positive"))
    for name, finding in result.models[0].predictors.items():
        assert finding.without_outliers.sign == "positive"
        assert finding.verdict == ("inconclusive" if name in unused else "stable")
        assert ("the estimator's own fit does not use it" in finding.sentence) == (name in unused)
    for rule in result.gate.rules:
        assert rule.outcome == ("fail" if rule.predictor in unused else "pass")


def test_a_sign_that_a_penalty_turns_round_is_not_stable():
    columns = {"y": 3 * A - (A + 0.5 * B) + 0.3 * NOISE, "a": A, "b": A + 0.5 * B}
    X = np.column_stack([columns["a"], columns["b"]])
    assert Ridge(alpha=200).fit(X / X.std(axis=0), columns["y"]).coef_[1] > 0
    result = run(columns, "Ridge", {"alpha": 200}, {"b": "negative"})
    finding = result.models[0].predictors["b"]
    assert (finding.all_rows.sign, finding.estimator_use) == ("negative", "positive")
    assert (finding.verdict, result.gate.outcome) == ("inconclusive", "fail")
    [told] = [finding for finding in result.findings if finding.code == "inconclusive"]
    assert told.sentence.endswith("the estimator's own fit gives it a positive effect.")
