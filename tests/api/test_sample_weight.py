"""The estimators' `sample_weight`, against statsmodels and scikit-learn's conventions."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fs_engine import ForwardSearchClassifier, ForwardSearchRegressor, InputError


def precise_and_noisy(n=200):
    """Row 50 is wrong by ten of its own errors, which is one error of a noisy row."""
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(n, 2)), np.where(np.arange(n) % 2, 1.0, 100.0)
    y = X @ [1.0, -2.0] + random.normal(size=n) / np.sqrt(weights)
    y[50] += 1.0
    return X, y, weights


def events(n=300):
    random = np.random.default_rng(1)
    X = random.normal(size=(n, 2))
    return X, random.random(n) < 1 / (1 + np.exp(-X @ [1.0, 0.5])), random.uniform(0.5, 4, n)


BOTH = pytest.mark.parametrize(
    ("estimator", "data"),
    [(ForwardSearchRegressor, precise_and_noisy), (ForwardSearchClassifier, events)],
)


def test_the_regressor_is_weighted_least_squares_without_the_weighted_outliers():
    X, y, weights = precise_and_noisy()
    assert len(ForwardSearchRegressor().fit(X, y).outliers_) > 10  # Noisy rows, unweighted.
    regressor = ForwardSearchRegressor().fit(X, y, sample_weight=weights)
    assert regressor.outliers_.tolist() == [50]
    kept = regressor.inlier_mask_
    expected = sm.WLS(y[kept], sm.add_constant(X[kept]), weights[kept]).fit().params
    assert [regressor.intercept_, *regressor.coef_] == pytest.approx(expected, rel=1e-10)


def test_the_classifier_is_a_weighted_logistic_regression():
    X, y, weights = events()
    classifier = ForwardSearchClassifier().fit(X, y, sample_weight=weights)
    assert classifier.inlier_mask_.all()
    model = sm.GLM(y * 1.0, sm.add_constant(X), sm.families.Binomial(), var_weights=weights)
    actual = [*classifier.intercept_, *classifier.coef_[0]]
    assert actual == pytest.approx(model.fit().params, rel=1e-6)


@BOTH
def test_a_weight_of_zero_removes_the_row_and_only_ratios_matter(estimator, data):
    X, y, weights = data()
    removed = estimator(start=list(range(20))).fit(X[10:], y[10:], weights[10:])
    X[:10], weights[:10] = 1e6, 0
    zeroed = estimator(start=list(range(10, 30))).fit(pd.DataFrame(X), y, 7 * weights)
    assert zeroed.coef_ == pytest.approx(removed.coef_)
    assert zeroed.outliers_.tolist() == (removed.outliers_ + 10).tolist()
    assert zeroed.inlier_mask_.tolist() == [False] * 10 + removed.inlier_mask_.tolist()
    with pytest.raises(InputError, match="row 9, which is no row of positive weight"):
        estimator(start=list(range(9, 30))).fit(X, y, weights)


@BOTH
def test_equal_weights_are_no_weights(estimator, data):
    X, y, _ = data()
    assert estimator().fit(X, y, 3.0).coef_ == pytest.approx(estimator().fit(X, y).coef_)


@BOTH
@pytest.mark.parametrize("bad", [-1.0, np.nan, np.inf])
def test_a_bad_weight_is_refused(estimator, data, bad):
    X, y, weights = data()
    weights[3] = bad
    with pytest.raises(InputError, match="sample_weight"):
        estimator().fit(X, y, weights)


def test_weights_pass_through_a_pipeline_and_on_to_the_callers_model():
    X, y, weights = precise_and_noisy(60)
    pipeline = make_pipeline(StandardScaler(), ForwardSearchRegressor(Ridge(alpha=1e-9)))
    kept = pipeline.fit(X, y, forwardsearchregressor__sample_weight=weights)[-1].inlier_mask_
    expected = sm.WLS(y[kept], sm.add_constant(X[kept]), weights[kept]).fit()
    assert pipeline.predict(X[kept]) == pytest.approx(expected.fittedvalues, abs=1e-6)


def test_a_model_that_takes_no_weights_is_refused():
    with pytest.raises(InputError, match="cannot be fitted with weights"):
        ForwardSearchRegressor(KNeighborsRegressor()).fit(*precise_and_noisy())
