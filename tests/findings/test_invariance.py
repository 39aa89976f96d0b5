"""Equal weights, and a column's units, origin and sign, change no conclusion."""

import numpy as np
import pandas as pd
import pytest

from benchmarks import corpus
from fs_engine import analyse
from fs_engine.numerics.columns import Columns
from fs_engine.numerics.splines import spline_basis
from fs_engine.outliers.rounding import rounding_step
from fs_engine.outliers.spread import normal_scores
from fs_engine.tables import as_table
from tests.findings.invariance import conclusions, differences

RESPONSES = {
    "normal": lambda random, eta: (2 * eta + random.standard_t(4, len(eta))).round(1),
    "binomial": lambda random, eta: random.logistic(0.7, size=len(eta)) < eta,
    "fractional": lambda random, eta: random.beta(3 * np.exp(eta / 2), 4),
    "poisson": lambda random, eta: random.poisson(np.exp(eta)),
    "negative_binomial": lambda random, eta: random.poisson(random.gamma(2, np.exp(eta) / 2)),
    "gamma": lambda random, eta: random.gamma(3, np.exp(eta)),
    "tweedie": lambda random, eta: random.gamma(3 * random.poisson(np.exp(eta) / 2)),
}


def spoilt_table(distribution, seed):
    """With ties, a balanced dummy, a slip of units and, where it can have them, outliers."""
    random, rows = np.random.default_rng(seed), (80, 120)[seed % 2]
    frame = pd.DataFrame(
        {
            "slipped": random.normal(size=rows),
            "skewed": random.lognormal(size=rows),
            "tied": random.integers(0, 6, rows),
            "dummy": np.arange(rows) % 2,
        }
    )
    spec = {"response": "y", "predictors": list(frame), "distribution": distribution}
    y = RESPONSES[distribution](random, frame.clip(upper=8).to_numpy() @ [0.7, 0.15, 0.15, 0.3])
    if distribution not in ("binomial", "fractional"):
        y[:3] *= 12
    frame.loc[rows - 4 :, "slipped"] *= 10
    return frame.assign(y=y), spec


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("distribution", RESPONSES)
def test_no_change_without_meaning_changes_a_conclusion(distribution, seed):
    assert differences(*spoilt_table(distribution, seed)) == {}


@pytest.mark.parametrize("distribution", RESPONSES)
def test_the_units_of_weights_and_exposures_change_no_conclusion(distribution):
    frame, spec = spoilt_table(distribution, 1)
    sizes, exposures = np.random.default_rng(0).uniform(0.5, 2, (2, len(frame)))
    spec |= {"weights": "w"} | ({"exposure": "e"} if distribution in ("poisson", "tweedie") else {})
    given, changed = (frame.assign(w=unit * sizes, e=unit * exposures) for unit in (1, 365.25))
    assert conclusions(given, spec) == conclusions(changed, spec)


@pytest.mark.parametrize("weight", [1, 2.5])
def test_equal_weights_leave_a_binary_response_its_known_dispersion(weight):
    frame, spec = spoilt_table("binomial", 0)
    plain = analyse(frame, spec).models[0]
    weighted = analyse(frame.assign(w=weight), spec | {"weights": "w"}).models[0]
    assert weighted.regression == plain.regression


def test_no_such_change_does_in_real_data():
    [cars] = [entry for entry in corpus.FURTHER if entry.item == "Cars93"]
    assert differences(*cars.load()) == {}


def test_a_count_with_its_sign_turned_holds_no_codes_for_gaps():
    counts = np.random.default_rng(0).geometric(0.35, 500).clip(max=9) - np.arange(500) % 2
    assert as_table({"count": -counts}).frame["count"].to_list() == (-counts).tolist()


def test_rounding_makes_no_outliers_in_any_units():
    random = np.random.default_rng(0)
    net = random.integers(1, 5_000, 100) * random.choice([1, 100], 100, p=[0.2, 0.8])
    frame = pd.DataFrame({"net": net, "gross": (1.07 * net).round() + 30 * (np.arange(100) < 2)})
    spec = {"response": "gross", "predictors": ["net"], "distribution": "normal"}
    assert differences(frame, spec) == {}


@pytest.mark.parametrize("unit", [1e-7, 0.3048, 1, -1_000])
def test_the_rounding_step_is_in_the_responses_units(unit):
    amounts = np.random.default_rng(0).uniform(0, 1e5, 60)
    residuals = unit * np.array([0.004])
    step = rounding_step(unit * (amounts.round(2) + np.pi), residuals)
    assert step == pytest.approx(abs(unit) * 0.01)
    assert rounding_step(unit * amounts, residuals) < abs(unit) * 1e-3


@pytest.mark.parametrize("rows", [8, 11, 31, 1_500])
def test_centres_scores_and_knots_are_alike_from_either_end(rows):
    x = np.random.default_rng(rows).normal(size=rows).round(2)
    turned = 5 - 0.3 * x
    given, changed = (Columns.of(values[:, None], x).values[1] for values in (x, turned))
    np.testing.assert_allclose(given, -changed, atol=1e-9)
    np.testing.assert_allclose(normal_scores(x, x), -normal_scores(turned, turned), atol=1e-9)
    both = np.column_stack([np.ones(rows), spline_basis(x), spline_basis(turned)])
    assert np.linalg.matrix_rank(both, tol=1e-8) == 4
