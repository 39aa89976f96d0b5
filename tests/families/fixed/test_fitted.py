"""Fitted scikit-learn and statsmodels models, passed in Python."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from fs_client import ValidMindProvider
from fs_engine import InputError, read_table
from fs_engine.api.fitted import with_fitted_models
from fs_engine.pipeline.plan import prepare

N = 500
RANDOM = np.random.default_rng(0)
A, NOISE = RANDOM.normal(size=(2, N))
GRADE, YEARS = RANDOM.integers(1, 5, N), RANDOM.uniform(0.1, 1, N)
LOANS = pd.DataFrame(
    {
        "y": A + 3 * (GRADE % 2) + NOISE,
        "a": A,
        "grade": pd.Categorical(GRADE),
        "term": np.where(GRADE % 2, " 36 months", " 60 months"),
        "late": np.where(GRADE % 2, -9999, GRADE + np.arange(N) % 7),
    },
    index=np.arange(N)[::-1] // 2,
)
CLAIMS = pd.DataFrame({"n": RANDOM.poisson(2 * YEARS * np.exp(A / 2)), "a": A, "years": YEARS})
CLAIMS["log_years"] = np.log(YEARS)
FLAGS = pd.DataFrame({"y": 1 * (A + NOISE > 0.5), "a": A})


def scores(data, fitted, **spec):
    """What the analysis takes for the model's predictions."""
    spec = {"response": "y", "predictors": ["a"], "models": [fitted], **spec}
    return prepare(*with_fitted_models(data, spec)).design.scores[:, 0]


def encoded(column):
    encoder = OneHotEncoder(handle_unknown="ignore")
    return make_pipeline(
        make_column_transformer((encoder, [column]), remainder="passthrough"), LinearRegression()
    )


@pytest.mark.parametrize("column", ["grade", "term", "late"])
@pytest.mark.parametrize("form", [pd.DataFrame, dict, lambda frame: frame.to_dict("records")])
def test_a_model_predicts_from_the_callers_own_values(column, form):
    inputs = LOANS[["a", column]]
    pipeline = encoded(column).fit(inputs, LOANS.y)
    formula = smf.ols(f"y ~ a + C({column})", LOANS).fit()
    np.testing.assert_allclose(scores(form(LOANS), pipeline), pipeline.predict(inputs))
    np.testing.assert_allclose(scores(form(LOANS), formula), formula.fittedvalues)


def test_categories_reach_a_model_in_the_callers_kind_of_frame():
    polars = pl.DataFrame({"y": LOANS.y.to_numpy(), "a": A, "term": LOANS.term.to_list()})
    for frame, column in ((LOANS, "grade"), (polars.cast({"term": pl.Categorical}), "term")):
        trees = HistGradientBoostingRegressor(max_iter=20).fit(frame[["a", column]], frame["y"])
        np.testing.assert_allclose(scores(frame, trees), trees.predict(frame[["a", column]]))


def test_the_readers_text_is_not_given_to_an_encoder():
    table = read_table(LOANS.to_csv(index=False).encode())
    with pytest.raises(InputError, match="levels of 'term' by other spellings"):
        scores(table, encoded("term").fit(LOANS[["a", "term"]], LOANS.y))
    line = LinearRegression().fit(LOANS[["a"]], LOANS.y)
    np.testing.assert_allclose(scores(table, line), line.predict(LOANS[["a"]]))


@pytest.mark.parametrize("event", [0, 1])
def test_a_chance_is_of_the_event_also_once_the_models_data_are_removed(event):
    binomial = sm.families.Binomial()
    of_ones = smf.logit("y ~ a", FLAGS).fit(disp=False)
    expected = np.abs(1 - event - of_ones.predict())
    for fitted in (
        of_ones,
        sm.GLM(FLAGS.y, sm.add_constant(FLAGS[["a"]]), binomial).fit(),
        smf.glm("y ~ a", FLAGS.astype({"y": bool}), family=binomial).fit(),
    ):
        assert len(fitted.params) == 2  # Reading them keeps their names.
        fitted.remove_data()
        np.testing.assert_allclose(scores(FLAGS, fitted, event=event), expected, atol=1e-6)


def test_a_classifier_that_ranks_backwards_is_judged_as_it_is():
    labels = FLAGS.assign(y=np.where(A + NOISE > 0.1, "bad", "good"))
    backwards = LogisticRegression().fit(-labels[["a"]], labels.y)
    expected = backwards.predict_proba(labels[["a"]])[:, 0]
    np.testing.assert_allclose(scores(labels, backwards), expected)


@pytest.mark.parametrize("spec", [{"exposure": "years"}, {"offset": "log_years"}])
def test_a_rate_is_multiplied_by_its_exposure_and_a_count_is_not(spec):
    spec = {"response": "n", "distribution": "poisson", **spec}
    X, rate, poisson = sm.add_constant(CLAIMS[["a"]]), CLAIMS.n / YEARS, sm.families.Poisson()
    expected = sm.GLM(CLAIMS.n, X, poisson, exposure=YEARS).fit().predict()
    weighted = sm.GLM(rate, X, poisson, var_weights=YEARS).fit()
    for fitted in (weighted, PoissonRegressor(alpha=0).fit(X[["a"]], rate, sample_weight=YEARS)):
        np.testing.assert_allclose(scores(CLAIMS, fitted, **spec), expected, rtol=1e-3)
    for inputs in (CLAIMS[["a", "years"]], CLAIMS[["a", "log_years"]]):
        counts = PoissonRegressor().fit(inputs, CLAIMS.n)
        np.testing.assert_allclose(scores(CLAIMS, counts, **spec), counts.predict(inputs))
    with pytest.raises(InputError, match="fitted with `var_weights`"):
        scores(CLAIMS, weighted, response="n")


@pytest.mark.parametrize("scale", [np.log, np.log1p, np.log10, np.sqrt])
@pytest.mark.parametrize(("level", "slope", "noise"), [(12, 0.5, 0.3), (3, 0.3, 1), (4, 0, 0.5)])
def test_predictions_of_a_function_of_the_response_are_refused(scale, level, slope, noise):
    prices = pd.DataFrame({"y": np.exp(level + slope * A + noise * NOISE), "a": A})
    earlier = scale(prices.y / 1.1)
    for fitted in (
        LinearRegression().fit(prices[["a"]], earlier),
        sm.OLS(earlier, sm.add_constant(prices[["a"]])).fit(),
    ):
        with pytest.raises(InputError, match=r"seems to predict '(log|sqrt)"):
            scores(prices, fitted)


@pytest.mark.parametrize("scale", [np.log2, np.cbrt, np.reciprocal, lambda y: y / y.std() - 1])
def test_predictions_on_any_far_scale_are_refused(scale):
    prices = pd.DataFrame({"y": np.exp(12 + A / 2 + NOISE / 3), "a": A})
    with pytest.raises(InputError, match="seems to predict"):
        scores(prices, LinearRegression().fit(prices[["a"]], scale(prices.y)))


def test_a_rate_is_not_judged_as_a_count_nor_a_count_as_a_rate():
    claims = CLAIMS.assign(months=12 * YEARS, rate=CLAIMS.n / (12 * YEARS))
    for fitted in (
        PoissonRegressor(alpha=0).fit(claims[["a"]], claims.n),
        PoissonRegressor(alpha=0).fit(claims[["a", "months"]], claims.rate),
        smf.glm("rate ~ a", claims, family=sm.families.Poisson(), freq_weights=claims.months).fit(),
    ):
        with pytest.raises(InputError, match="factor of the exposure"):
            scores(claims, fitted, response="n", exposure="months")


@pytest.mark.parametrize(
    "y", [10 + 2 * A + NOISE, np.exp(2 + A / 2 + NOISE / 2), CLAIMS.n, 1.0 * (CLAIMS.n > 3) * GRADE]
)
def test_a_model_that_is_only_biased_or_bad_is_judged(y):
    frame = pd.DataFrame({"y": y, "a": A})
    truth = PoissonRegressor(alpha=0).fit(frame[["a"]], y).predict(frame[["a"]])
    wrong = [factor * truth for factor in (0.01, 0.5, 0.7, 1.4, 2, 10, 1_000)]
    wrong += [truth + 100, truth[::-1], truth.max() - truth, np.full(N, truth.mean())]
    for values in wrong:
        fitted = SimpleNamespace(predict=lambda _, values=values: values)
        np.testing.assert_allclose(scores(frame, fitted), values)


def test_validmind_keeps_the_columns_that_the_spec_names():
    frame = LOANS.assign(score=A, sample=["train", "test"] * (N // 2), leak=LOANS.y**3)
    dataset = SimpleNamespace(
        df=frame.drop(columns="score"), _df=frame, target_column="y", feature_columns=["a"]
    )
    spec = {"holdout": {"column": "sample", "value": "test"}, "describe_by": ["term"]}
    models = [{"kind": "fixed", "prediction": "score"}]
    result = ValidMindProvider()._analysed(dataset, model_specs=models, spec=spec)
    assert (result.data.predictors, result.data.rows_held_out) == (["a"], N // 2)
