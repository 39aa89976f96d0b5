"""A numeric response with a pile is searched in the blind order."""

import numpy as np
import pytest
import statsmodels.api as sm

from fs_engine import InputError, analyse, deletion_t, forward_search

ROWS = 300
SPEC = {"response": "y", "predictors": ["a", "b"], "distribution": "normal"}
MODELS = {
    "linear": {"kind": "linear"},
    "network": {"kind": "neural", "hidden": [3], "restarts": 1},
    "ridge": {"kind": "estimator", "estimator": "Ridge"},
    "fixed": {"kind": "fixed", "prediction": "score"},
}
SHAPES = {
    "zero for most, and of either sign": lambda y, chance: y * (chance > 0.78),
    "a floor": lambda y, chance: np.maximum(y, np.quantile(y, 0.45)),
    "both ends": lambda y, chance: y.clip(*np.quantile(y, [0.3, 0.7])),
    "small whole numbers": lambda y, chance: np.round(y / 2) * (chance > 0.6),
    "few rows off it": lambda y, chance: y * (chance > 0.96),
}


def firms(shape="zero for most, and of either sign", seed=0):
    random = np.random.default_rng(seed)
    a, b, noise = random.normal(size=(3, ROWS))
    y = SHAPES[shape](2 + 2 * a + b + noise, random.random(ROWS))
    return {"a": a, "b": b, "y": y, "score": 0.4 + 0.4 * a + 0.2 * b}


def mistyped(columns):
    y = columns["y"]
    row = int(np.argmax((y > 1) & (y < y.max()) & (y > y.min())))
    y[row] *= 1000
    return row


@pytest.mark.parametrize("shape", SHAPES)
def test_only_a_mistyped_response_is_an_outlier(shape):
    columns = firms(shape)
    X = np.column_stack([columns["a"], columns["b"]])
    assert not len(forward_search(X, columns["y"], distribution="normal").outliers)
    row = mistyped(columns)
    assert forward_search(X, columns["y"], distribution="normal").outliers.tolist() == [row]


def test_the_tests_are_those_of_least_squares_at_every_step():
    columns = firms()
    X, y = np.column_stack([columns["a"], columns["b"]]), columns["y"]
    search = forward_search(X, y)
    for step in (0, 70, -1):
        rows = search.subset(search.m[step])
        assert search.t[step] == pytest.approx(
            sm.OLS(y[rows], sm.add_constant(X[rows])).fit().tvalues
        )
    result, expected = analyse(columns, SPEC), sm.OLS(y, sm.add_constant(X)).fit().tvalues[1]
    [model] = result.models
    assert model.blind_order
    assert "response_piled" in [note.code for note in result.data.notes]
    last = model.predictors["a"].all_rows.t, model.deletion_t["a"].t[-1], deletion_t(X, y, 0).t[-1]
    assert last == pytest.approx([expected] * 3)
    weights = np.arange(ROWS) % 4 + 1.0
    weighted = sm.WLS(y, sm.add_constant(X), weights).fit().tvalues[1]
    assert deletion_t(X, y, 0, weights=weights).t[-1] == pytest.approx(weighted)


@pytest.mark.parametrize("kind", MODELS)
def test_every_kind_of_model_finds_it(kind):
    columns = firms()
    row = mistyped(columns)
    [model] = analyse(columns, SPEC | {"models": [MODELS[kind]]}).models
    assert (model.blind_order, model.outliers.rows) == (True, [row])
    assert kind == "fixed" or model.predictors["a"].verdict == "masked"


def test_a_mistyped_response_is_named_before_the_remote_rows():
    random = np.random.default_rng(1)
    a, b, noise, chance = random.normal(size=(4, 2 * ROWS))
    columns = {"a": a, "b": b, "y": (2 + 2 * a + b + noise) * (a + chance > 1)}
    row = mistyped(columns)
    [model] = analyse(columns, SPEC).models
    assert [group.predictor for group in model.remote] == ["a"]
    assert model.predictors["a"].rows[0] == row


def test_a_level_may_lie_wholly_on_the_pile():
    columns = firms()
    row = mistyped(columns)
    columns["dormant"] = (columns["y"] == 0) & (np.arange(ROWS) % 2 == 0)
    spec = SPEC | {"predictors": ["a", "b", "dormant"], "transform": {"lambda": 0.75}}
    [model] = analyse(columns, spec).models
    assert (model.blind_order, model.outliers.rows) == (True, [row])


@pytest.mark.parametrize("option", [{"fan": {}}, {"robust_trace": {}}, {"test_from": 200}])
def test_what_follows_the_best_fitting_half_is_refused_where_that_is_the_pile(option):
    with pytest.raises(InputError, match=r"'y' is 0 in 7\d% of the rows"):
        analyse(firms(), SPEC | option)
