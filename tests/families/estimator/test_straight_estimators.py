"""An estimator that cannot bend is tested as the linear model is."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import Lasso, RANSACRegressor, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer, StandardScaler

from fs_engine import analyse
from fs_engine.families import family_of

A, B, Z, NOISE = np.random.default_rng(0).normal(size=(4, 600))


def model_of(y, estimator, formula):
    spec = {"formula": formula, "models": [{"kind": "estimator", "estimator": estimator}]}
    return analyse({"y": y, "a": A, "b": B, "z": Z}, spec).models[0]


def least_squares_t(frame):
    return smf.ols("y ~ a * b + z", frame).fit().tvalues["a:b"]


def logistic_z(frame):
    return smf.logit("y ~ a * b + z", frame).fit(disp=0).tvalues["a:b"]


@pytest.mark.parametrize(
    ("estimator", "y", "statistic"),
    [
        ("Ridge", 2 * A * B + NOISE, least_squares_t),
        ("Lasso", 2 * A * B + NOISE, least_squares_t),
        ("LogisticRegression", 1.0 * (A * B + 2 * NOISE > 0), logistic_z),
    ],
)
def test_a_product_that_the_model_needs_is_significant(estimator, y, statistic):
    model = model_of(y, estimator, "y ~ a * b + z")
    expected = statistic(pd.DataFrame({"y": y, "a": A, "b": B, "z": Z}))
    product = model.predictors["a:b"]
    assert (product.verdict, model.straight) == ("stable", True)
    assert product.all_rows.t == pytest.approx(expected, rel=1e-4)
    assert model.deletion_t["a:b"].t[-1] == pytest.approx(expected, rel=0.1)  # Or a score test.
    assert "on average" in model.predictors["a"].sentence


def test_a_bend_that_the_model_cannot_use_is_no_effect():
    model = model_of(A + 0.5 * Z * Z + NOISE, "Ridge", "y ~ a + z")
    found = model.predictors
    assert (model.errors.curve.predictor, model.regression) == ("z", None)
    assert (found["a"].verdict, found["z"].verdict) == ("stable", "not_significant")


def test_under_unequal_spread_the_tests_are_the_linear_models():
    models = [{"kind": "linear"}, {"kind": "estimator", "estimator": "Ridge"}]
    columns = {"y": A + np.exp(0.6 * B) * NOISE, "a": A, "b": B, "z": Z}
    linear, ridge = analyse(columns, {"response": "y", "models": models}).models
    for name, own in linear.predictors.items():
        assert own.strict.covariance == "hc2"
        assert ridge.predictors[name].strict == own.strict
        assert ridge.predictors[name].all_rows == own.all_rows


@pytest.mark.parametrize(
    ("estimator", "is_straight"),
    [
        (Ridge(), True),
        (make_pipeline(StandardScaler(), Lasso()), True),
        (make_pipeline(SplineTransformer(), Ridge()), False),
        (RANSACRegressor(ExtraTreesRegressor(), min_samples=20), False),
    ],
)
def test_which_estimators_are_straight(estimator, is_straight):
    assert family_of(estimator).is_straight == is_straight
