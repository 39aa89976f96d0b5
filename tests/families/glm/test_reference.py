"""Searches against those of R's `forward`, and fits against statsmodels."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import corpus
from fs_engine import analyse, deletion_t, forward_search
from fs_engine.findings.regression import regression_table
from fs_engine.inference.covariance import Covariance
from fs_engine.numerics.elementary import exp, log
from fs_engine.pipeline.plan import prepare
from fs_engine.tables.reading import as_table
from tests.families.glm.samples import DISTRIBUTIONS, QUICK, columns_of, model_of, statsmodels_fit

SEARCHES = (
    *("bliss_logit", "bliss_probit", "bliss_cloglog", "mice_logit", "rainfall_logit"),
    *("cellular_poisson", "derailme_poisson", "carinsuk_gamma_inverse"),
    *("dialectric_gamma_inverse", "dialectric_gamma_log"),
)


@given(st.floats(-700, 700))
def test_exp_and_log_are_libms(x):
    assert exp(x) == pytest.approx(np.exp(x), rel=1e-14)
    assert log(np.exp(x)) == pytest.approx(np.log(np.exp(x)), rel=1e-14, abs=1e-16)


@pytest.mark.parametrize("name", SEARCHES)
def test_a_search_agrees_with_forward(reference, name):
    stored = json.loads((reference / "glm" / f"{name}.json").read_text())
    frame = pd.read_csv(reference / "glm" / stored["data"])
    steps = [step for step in stored["steps"] if step["m"] >= stored["numpy_agrees_from"]]
    given = {own: frame[stored[own]] for own in ("trials", "weights", "offset") if stored[own]}
    search = forward_search(
        frame[stored["predictors"]],
        frame[stored["response"]],
        start=steps[0]["subset"],
        distribution=stored["family"],
        link=stored["link"],
        **given,
    )
    assert search.m.tolist() == [step["m"] for step in steps]
    for index, step in enumerate(steps):
        assert search.subset(step["m"]).tolist() == sorted(step["subset"])
        if step["separated"]:
            continue
        largest = np.abs(step["coefficients"]).max()
        ours = {
            "coefficients": (search.coefficients, 1e-3 * largest),
            "deviance": (search.other_series["deviance"], 1e-3),
            "dispersion": (search.s2, 1e-3),
            "t": (search.t, 1),
            "link_test": (search.other_series["link_test"], 1),
        }
        for field, (values, floor) in ours.items():
            theirs = np.array(step[field], float)
            if np.isfinite(theirs).all() and (step["m"] > stored["p"] or field == "coefficients"):
                np.testing.assert_allclose(
                    values[index],
                    theirs,
                    rtol=1e-5,
                    atol=1e-5 * floor,
                    err_msg=f"{field} at {step['m']}",
                )


def assert_table_is(table, fit):
    terms = table.terms.values()
    np.testing.assert_allclose(
        [own.coefficient for own in terms], fit.params, rtol=1e-6, atol=1e-7 * np.min(fit.bse)
    )
    assert table.deviance == pytest.approx(fit.deviance, rel=1e-7)
    assert table.dispersion == pytest.approx(fit.scale, rel=1e-6)
    if table.covariance == "classical":
        np.testing.assert_allclose([own.standard_error for own in terms], fit.bse, rtol=1e-6)


@pytest.mark.parametrize("extra", [None, "weights", "offset"])
@pytest.mark.parametrize(
    ("name", "link"),
    [*((own, None) for own in DISTRIBUTIONS), ("binomial", "probit"), ("binomial", "cloglog")],
)
def test_the_table_agrees_with_statsmodels(name, link, extra):
    columns, given = columns_of(name), np.random.default_rng(1).uniform(0.5, 2, 400)
    spec = {
        "response": "y",
        "predictors": ["a", "b", "w"],
        "distribution": name,
        "link": link,
        "findings": QUICK,
    }
    result = analyse({**columns, "given": given}, spec | ({extra: "given"} if extra else {}))
    model, X = result.models[0], np.column_stack([columns[own] for own in "abw"])
    table, options = (
        model.regression.all_rows,
        {None: {}, "weights": {"var_weights": given}, "offset": {"offset": given}}[extra],
    )
    assert_table_is(
        table, statsmodels_fit(name, result.data.link, columns["y"], X, table.alpha, **options)
    )
    test = model.predictors["a"].all_rows
    assert (test.t, test.p) == pytest.approx((table.terms["a"].t, table.terms["a"].p), rel=1e-6)
    assert [own.verdict for own in model.predictors.values()] == [
        "stable",
        "stable",
        "not_significant",
    ]


def test_the_negative_binomials_alpha_is_the_likeliest():
    columns = columns_of("negative_binomial", intercept=1)
    table = model_of(columns, distribution="negative_binomial").regression.all_rows
    X = sm.add_constant(np.column_stack([columns[own] for own in "abw"]))
    fit = sm.NegativeBinomial(columns["y"], X).fit(method="newton", tol=1e-12, disp=False)
    assert [*(own.coefficient for own in table.terms.values()), table.alpha] == pytest.approx(
        fit.params, rel=1e-6
    )


@pytest.mark.usefixtures("reference")
def test_the_corpus_agrees_with_statsmodels():
    for entry in corpus.entries("binomial", "fractional", "poisson", "tweedie"):
        frame, spec = entry.load(1_500)
        plan = prepare(as_table(frame), {**spec, "distribution": entry.distribution})
        design = plan.design
        fit = plan.models[0].family.fitted(design.sample)
        table = regression_table(design.coefficient_names, fit, Covariance())
        if fit.working.used.all():
            assert_table_is(
                table, statsmodels_fit(entry.distribution, design.outcome.link, design.y, design.X)
            )


@pytest.mark.parametrize(("name", "intercept"), [("binomial", -1), ("poisson", 3), ("gamma", 0)])
def test_every_step_of_a_long_search_is_the_fit_to_its_subset(name, intercept):
    columns = columns_of(name, 1_500, intercept=intercept)
    X, y = np.column_stack([columns[own] for own in "abw"]), columns["y"]
    search = forward_search(X, y, distribution=name)
    link = "logit" if name == "binomial" else "log"
    for step in np.linspace(len(search.m) // 3, len(search.m) - 1, 8).astype(int):
        rows = search.subset(search.m[step])
        fit = statsmodels_fit(name, link, y[rows], X[rows])
        assert np.abs((search.coefficients[step] - fit.params) / fit.bse).max() < 0.01
        assert search.other_series["deviance"][step] == pytest.approx(fit.deviance, rel=1e-5)
    reduced = statsmodels_fit(name, link, y, X[:, :2])
    added = sm.WLS(
        reduced.resid_working, sm.add_constant(X), reduced.family.weights(reduced.mu)
    ).fit()
    expected = added.tvalues[-1] * (np.sqrt(added.scale) if name == "binomial" else 1)
    if name == "poisson":
        squares = reduced.resid_pearson**2
        expected /= np.sqrt(np.average(squares, weights=reduced.mu) / squares.mean())
    assert deletion_t(X, y, 2, distribution=name).t[-1] == pytest.approx(expected, rel=1e-6)
