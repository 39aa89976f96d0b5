from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import special
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from fs_engine import analyse
from fs_engine.design.sample import Sample
from fs_engine.findings import measures
from fs_engine.findings.accuracy import Validation
from fs_engine.findings.comparison import gains
from fs_engine.findings.measures import accuracy_of
from fs_engine.likelihoods import NORMAL, likelihood_named
from fs_engine.pipeline.plan import prepare
from fs_engine.tables import as_table
from tests.families.glm.samples import columns_of, model_of, response

N = 600
ALL = np.ones(N, bool)
LOGISTIC, POISSON = likelihood_named("binomial", "logit"), likelihood_named("poisson", "log")
POWERS = {"poisson": 1, "tweedie": 1.5, "gamma": 2}


def drawn(name, seed=0, weighted=True, n=N):
    """A sample and its true means, which have ties."""
    random = np.random.default_rng(seed)
    predictor = random.normal(-0.5, 0.8, n).round(1)
    mean = special.expit(predictor) if name in ("binomial", "fractional") else np.exp(predictor)
    weights = random.uniform(0.5, 4, n) if weighted else None
    return Sample(predictor[:, None], response(name, predictor, random), weights), mean


@pytest.mark.parametrize("weighted", [False, True])
def test_a_binary_response_agrees_with_scikit_learn(weighted):
    (sample, mean), rows = drawn("binomial", weighted=weighted), np.arange(N) % 3 > 0
    found, own = accuracy_of(LOGISTIC, sample, mean, rows), sample.take(rows)

    def by(measure):
        return measure(own.y, mean[rows], sample_weight=own.weights)

    false, true, _ = by(metrics.roc_curve)
    assert found.auc == pytest.approx(by(metrics.roc_auc_score))
    assert found.gini == pytest.approx(2 * found.auc - 1)
    assert found.ks == pytest.approx(np.abs(true - false).max())
    assert found.brier == pytest.approx(by(metrics.brier_score_loss))
    assert found.deviance == pytest.approx(2 * by(metrics.log_loss))
    assert found.deviance_explained == pytest.approx(by(metrics.d2_log_loss_score))
    assert found.rmse == pytest.approx(by(metrics.root_mean_squared_error))
    assert found.r2 == pytest.approx(by(metrics.r2_score))


@pytest.mark.parametrize("name", POWERS)
def test_counts_and_amounts_agree_with_scikit_learn(name):
    sample, mean = drawn(name)
    found = accuracy_of(likelihood_named(name, "log", 1.5), sample, mean, ALL)
    given = {"y_true": sample.y, "y_pred": mean, "sample_weight": sample.weights}
    power = POWERS[name]
    assert found.deviance == pytest.approx(metrics.mean_tweedie_deviance(**given, power=power))
    assert found.deviance_explained == pytest.approx(metrics.d2_tweedie_score(**given, power=power))
    assert found.rmse == pytest.approx(metrics.root_mean_squared_error(**given))
    assert (found.auc, found.ks, found.brier) == (None, None, None)

    def area_over_lorenz(values):
        before = (values[:, None] > values) + (values[:, None] == values) / 2
        return np.average(
            before @ sample.weights / sample.weights.sum() - 0.5, weights=sample.weights * sample.y
        )

    assert found.gini == pytest.approx(area_over_lorenz(mean) / area_over_lorenz(sample.y))


def test_every_distribution_has_a_bias():
    sample, mean = drawn("gamma")
    for distribution in (NORMAL, likelihood_named("gamma", "log")):
        found = accuracy_of(distribution, sample, mean + 2, ALL)
        assert found.bias == pytest.approx(np.average(mean + 2 - sample.y, weights=sample.weights))
        assert found.mean_observed == pytest.approx(np.average(sample.y, weights=sample.weights))
        assert (found.deviance is None) == distribution.is_normal


def test_trials_count_as_the_rows_that_they_stand_for():
    sample, mean = drawn("fractional", weighted=False)
    grouped = accuracy_of(
        LOGISTIC, replace(sample, weights=np.full(N, 3.0), has_trials=True), mean, ALL
    )
    y = 1.0 * (np.arange(3) < (3 * sample.y).round()[:, None]).ravel()
    single = accuracy_of(LOGISTIC, Sample(y[:, None], y), mean.repeat(3), ALL.repeat(3))
    for field in ("auc", "ks", "brier", "bias"):
        assert getattr(grouped, field) == pytest.approx(getattr(single, field))
    assert grouped.calibration.observed == pytest.approx(single.calibration.observed)


def test_exposure_alone_earns_no_credit():
    random = np.random.default_rng(0)
    exposure = random.uniform(1, 500, N)
    y = 1.0 * random.poisson(0.1 * exposure)
    sample = Sample(np.empty((N, 0)), y, offset=np.log(exposure))
    found = accuracy_of(POISSON, sample, exposure * y.sum() / exposure.sum(), ALL)
    assert (found.gini, found.deviance_explained) == pytest.approx((0, 0), abs=1e-9)
    assert found.calibration.observed == pytest.approx([y.sum() / exposure.sum()])


def test_one_outcome_has_no_auc():
    found = accuracy_of(LOGISTIC, Sample(np.empty((N, 0)), np.zeros(N)), np.full(N, 0.1), ALL)
    assert (found.auc, found.ks, found.r2, found.deviance_explained) == (None,) * 4
    assert (found.brier, found.bias) == pytest.approx((0.01, 0.1))


def test_grades_hold_the_rows_between_their_bounds():
    sample, mean = drawn("binomial")
    grades = accuracy_of(LOGISTIC, sample, mean, ALL).calibration
    assert (len(grades.rows), sum(grades.rows)) == (10, N)
    for index, (lowest, highest) in enumerate(zip(grades.lowest, grades.highest, strict=True)):
        rows = (lowest <= mean) & (mean <= highest)
        means = [np.average(own[rows], weights=sample.weights[rows]) for own in (sample.y, mean)]
        assert [grades.observed[index], grades.expected[index]] == pytest.approx(means)


@pytest.mark.parametrize("name", ["binomial", "fractional", *POWERS])
def test_a_right_model_has_one_grade_in_twenty_beyond_two_standard_errors(name):
    distribution, scores = likelihood_named(name, "log" if name in POWERS else "logit", 1.5), []
    for seed in range(200):
        sample, mean = drawn(name, seed, weighted=name == "binomial")
        if name == "poisson":
            sample = replace(sample, y=2.0 * np.random.default_rng([seed, 1]).poisson(mean / 2))
        own = accuracy_of(distribution, sample, mean, ALL).calibration
        scores += list(np.subtract(own.observed, own.expected) / own.standard_error)
    assert 0.03 < np.mean(np.abs(scores) > 2) < 0.06


def test_importance_and_selection_are_in_mean_deviance_out_of_fold():
    columns = columns_of("binomial")
    result, plan = (
        analyse(columns, {"response": "y"}),
        prepare(as_table(columns), {"response": "y"}),
    )
    model, X, y = result.models[0], plan.design.X, plan.design.y
    split = PredefinedSplit(Validation(plan.design, 0)._folds)
    full, without_b, without_w = (
        2
        * metrics.log_loss(
            y,
            cross_val_predict(LogisticRegression(C=1e9), own, y, cv=split, method="predict_proba"),
        )
        for own in (X, X[:, [0, 2]], X[:, :2])
    )
    assert result.scorecard[0].accuracy_all_rows.deviance == pytest.approx(full, rel=1e-3)
    assert model.predictors["b"].importance_all_rows == pytest.approx(without_b - full, rel=0.05)
    drop = model.reduction.dropped[0]
    assert (drop.predictor, drop.rmse) == ("w", None)
    assert drop.deviance == pytest.approx(without_w, rel=1e-4)
    assert "mean deviance" in model.reduction.sentence


def test_a_comparison_does_not_reward_overconfidence():
    sample, mean = drawn("binomial", weighted=False, n=5_000)
    design = prepare(as_table({"y": sample.y, "x": sample.X[:, 0]}), {"response": "y"}).design
    right, bold = (
        LOGISTIC.residual(sample.y, own) for own in (mean, special.expit(3 * sample.X[:, 0]))
    )
    assert np.abs(bold).mean() < np.abs(right).mean()
    assert gains(Validation(design, 0), right, bold) == pytest.approx(right**2 - bold**2, abs=1e-6)
    assert np.mean(right**2 - bold**2) < 0


@pytest.mark.parametrize("most", [10_000, 700])
def test_the_auc_along_the_search_is_that_of_each_steps_coefficients(most, monkeypatch):
    monkeypatch.setattr(measures, "_ROWS_AN_OUTCOME", most)
    columns = columns_of("binomial", 2_000, intercept=-2.0)
    model = model_of(columns)
    steps, entry = model.steps, np.array(model.rows.entry_step)
    known = [step for step, own in enumerate(steps.auc) if own is not None]
    assert len(known) >= 24
    assert known[-1] == len(steps.m) - 1
    for step in known[::10]:
        score = sum(steps.coefficients[name][step] * columns[name] for name in "abw")
        for found, rows in ((steps.auc, entry <= steps.m[step]), (steps.auc_all_rows, entry > 0)):
            expected = metrics.roc_auc_score(columns["y"][rows], score[rows])
            assert found[step] == pytest.approx(expected, abs=1e-9 if most > 2_000 else 0.03)


def nearly_poisson(mean, random):
    return random.negative_binomial(20, 20 / (20 + mean)).astype(float)


def test_a_negative_binomials_grades_have_the_errors_of_its_own_alpha():
    random = np.random.default_rng(0)
    mean = np.sort(np.exp(random.normal(2, 1.2, 3_000)))
    sample = Sample(np.empty((3_000, 0)), nearly_poisson(mean, random))
    found = accuracy_of(likelihood_named("negative_binomial", "log"), sample, mean, mean > 0)
    variances = (mean + mean**2 / 20).reshape(10, 300).sum(axis=1)
    assert found.calibration.standard_error == pytest.approx(np.sqrt(variances) / 300, rel=0.1)


@pytest.mark.parametrize("distribution", ["poisson", "gamma"])
@pytest.mark.parametrize("seed", range(5))
def test_a_bend_that_is_strong_in_the_tails_is_named(distribution, seed):
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, 1_500))
    mean = np.exp(-0.8 + 0.4 * a + 0.3 * b * b)
    y = random.poisson(mean) if distribution == "poisson" else random.gamma(3, mean / 3)
    spec = {"response": "y", "distribution": distribution}
    assert analyse({"y": y, "a": a, "b": b}, spec).models[0].errors.curve.predictor == "b"


def test_a_bend_that_only_separates_a_few_events_is_not_named():
    def curve(seed):
        random, n = np.random.default_rng(seed), 1_000
        a, balance = random.normal(size=n), (random.random(n) < 0.1) * random.lognormal(size=n)
        y = random.logistic(size=n) < -4.2 + 0.7 * a
        columns = {"y": y, "a": a, "late": random.poisson(0.3, n), "balance": balance}
        return analyse(columns, {"response": "y"}).models[0].errors.curve

    assert not any(map(curve, range(8)))


@pytest.mark.parametrize("seed", [1, 6, 14, 29, 35, 44])
def test_rare_claims_are_counts_and_are_not_outliers_by_separation(seed):
    random, n = np.random.default_rng(seed), 400
    a, z = random.normal(size=n), (random.random(n) < 0.15) * random.lognormal(size=n)
    exposure = random.uniform(0.05, 1, n)
    columns = {"y": random.poisson(exposure * np.exp(-2.5 + 0.5 * a)), "a": a, "z": z}
    result = analyse(columns | {"e": exposure}, {"response": "y", "exposure": "e"})
    assert (result.data.distribution, result.models[0].outliers.rows) == ("poisson", [])


def test_a_negative_binomials_bend_is_the_share_of_the_deviance_that_a_curve_removes():
    random = np.random.default_rng(0)
    x = random.uniform(-2, 2, 2_000)
    y = nearly_poisson(np.exp(3 + 0.6 * x + 0.1 * x * x), random)
    spec = {"response": "y", "distribution": "negative_binomial"}
    model = analyse({"y": y, "x": x}, spec).models[0]
    family = sm.families.NegativeBinomial(alpha=model.regression.all_rows.alpha)
    line, curve = (sm.GLM(y, np.vander(x, k), family=family).fit().deviance for k in (2, 3))
    assert model.errors.curve.share == pytest.approx(1 - curve / line, rel=0.1)


def test_small_units_do_not_make_a_gamma_fit_exact():
    random = np.random.default_rng(0)
    x, z = random.normal(size=(2, 200))
    columns = {"y": 1e-9 * random.gamma(4, np.exp(x)), "x": x, "z": z}
    model = analyse(columns, {"response": "y", "distribution": "gamma"}).models[0]
    assert not model.reduction.exact_fit
