"""The one test for a curve."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from fs_engine import analyse, read_table
from fs_engine.design.sample import Sample
from fs_engine.fits.linear import linear_fit
from fs_engine.fits.nonlinearity import nonlinear_share
from fs_engine.likelihoods import NORMAL, likelihood_named
from fs_engine.numerics.splines import nonlinear_columns
from tests.families.glm.samples import response, statsmodels_fit


@pytest.mark.parametrize("time", ["month", None])
def test_a_curve_at_one_end_is_named(time):
    table = read_table(Path(__file__).with_name("curve_at_one_end.csv"))
    spec = {"response": "loss", "predictors": ["stress", "growth", "noise"], "time": time}
    curve = analyse(table, spec).models[0].errors.curve
    # The true term, 0.9 (stress - 1.2)² above 1.2, explains 77.6% by least squares.
    assert (curve.predictor, curve.share) == ("stress", pytest.approx(0.776, abs=0.02))


@pytest.mark.parametrize(("name", "link"), [("binomial", "logit"), ("poisson", "log")])
def test_the_share_is_what_statsmodels_gains_on_the_rows_fitted(name, link):
    random = np.random.default_rng(0)
    x, rows = random.normal(size=900), np.arange(900) >= 100
    y = response(name, 0.3 * x * x - 1, random)
    line, curve = (
        statsmodels_fit(name, link, y[rows], X[rows]).deviance
        for X in (x, np.column_stack([x, nonlinear_columns(x)]))
    )
    fit = linear_fit(likelihood_named(name, link), Sample(x[:, None], y)).on(rows)
    assert nonlinear_share(fit, x, 0.001) == pytest.approx(1 - curve / line)


def test_what_clusters_share_is_no_curve():
    def is_named(seed, with_clusters):
        random, clusters = np.random.default_rng(seed), np.arange(600) // 20
        x, shared = random.normal(size=(2, 30))[:, clusters]
        sample = Sample(x[:, None], x + shared + random.normal(size=600), clusters=clusters)
        sample = sample if with_clusters else replace(sample, clusters=None)
        return nonlinear_share(linear_fit(NORMAL, sample), x, 0.005) > 0

    assert sum(is_named(seed, False) for seed in range(30)) > 15
    assert sum(is_named(seed, True) for seed in range(30)) <= 1
