"""What every family owes the rest of the engine under every other distribution."""

from dataclasses import replace

import numpy as np
import pytest

from fs_engine.design.sample import Sample, Term
from fs_engine.families import family_of
from fs_engine.families.searching import run_search
from fs_engine.inference.added_variable import Added, deletion_tests
from fs_engine.inference.covariance import Covariance
from fs_engine.likelihoods import likelihood_named
from fs_engine.numerics.progress import no_progress
from fs_engine.spec import Start
from fs_engine.spec.distributions import LINKS_OF
from tests.families.glm.samples import DISTRIBUTIONS, response

N, PLANTED = 400, np.arange(8)
X = np.random.default_rng(1).normal(size=(N, 3))
PREDICTOR = 0.9 * X[:, 0] - 0.6 * X[:, 1] - 1


@pytest.fixture(params=DISTRIBUTIONS)
def distribution(request):
    return likelihood_named(request.param, LINKS_OF[request.param][0], 1.5)


@pytest.fixture
def sample(distribution):
    return Sample(X, response(distribution.name, PREDICTOR, np.random.default_rng(2)))


@pytest.fixture(params=["linear", "neural", "estimator"])
def family(request, distribution):
    estimator = "LogisticRegression" if distribution.is_share else "KNeighborsRegressor"
    params = {} if distribution.is_share else {"n_neighbors": 15}
    options = {
        "linear": {},
        "neural": {"hidden": [2], "restarts": 1},
        "estimator": {"estimator": estimator, "params": params, "steps": 5, "folds": 2},
    }
    return family_of({"kind": request.param, **options[request.param]}, distribution=distribution)


def test_a_fit_predicts_the_mean_and_needs_no_predictor(family, sample):
    truth = family.distribution.mean(PREDICTOR)
    assert np.corrcoef(family.fit(sample, 0, no_progress).predict(X), truth)[0, 1] > 0.8
    constant = family.fit(sample.only([]), 0, no_progress).predict(X[:3, :0])
    assert constant == pytest.approx([sample.y.mean()] * 3, rel=1e-3)


def test_a_search_takes_planted_rows_last_and_names_them(family, sample):
    own, shares = replace(sample, X=X.copy(), y=sample.y.copy()), []
    if family.distribution.is_share:
        own.X[PLANTED, 0], own.y[PLANTED] = X[PLANTED, 0] / 4 - 8, 1
    else:
        own.y[PLANTED] = 300
    search = run_search(family, own, [Start()], None, 0, shares.append)
    assert search.outliers.tolist() == PLANTED.tolist()
    assert not np.isin(PLANTED, search.subset(search.m[search.m <= N - 8][-1])).any()
    assert search.screening.fitted.shape == (N,)
    assert search.fitted_at(len(search.m) - 1, PLANTED).min() > 0
    assert len(search.other_series["deviance"]) == len(search.r2) == len(search.m)
    assert 0 <= min(shares) <= max(shares) == pytest.approx(1)


def test_a_curve_sees_an_effect_and_a_test_without_a_search_ignores_noise(family, sample):
    real, noise = Term("a", (0,)), Term("w", (2,))
    curve = family.deletion_search(
        sample.without(real), Added.of(X[:, :1]), Start(), 0, no_progress
    )
    assert curve.m[-1] == N
    assert curve.t[-1] > 4
    left = family.partials(sample, Covariance(), 0)(noise, Added.of(X[:, 2:]), no_progress)
    cross = left.residuals.T @ left.residuals
    assert abs(deletion_tests(cross, cross.diagonal().copy(), float(N - left.df))[0]) < 3
