"""An analysis on another scale, and the note that suggests one."""

import json
import re

import numpy as np
import pytest
from scipy import stats

from fs_engine import InputError, analyse
from tests.monitors.samples import linear_result, plane, table_of


def t_values(model):
    return [term.t for term in model.regression.without_outliers.terms.values()]


def suggestions(model):
    return [note.text for note in model.notes if note.code == "transformation_suggested"]


@pytest.mark.parametrize(
    ("transform", "shift", "name", "by_hand"),
    [
        ("log", 0, "log(y)", np.log),
        (-0.5, 0, "box_cox(y, -0.5)", lambda y: stats.boxcox(y, -0.5)),
        ({"lambda": 0.5}, -1, "yeo_johnson(y, 0.5)", lambda y: stats.yeojohnson(y, 0.5)),
        ({"lambda": 0, "family": "yeo_johnson"}, 0, "yeo_johnson(y, 0)", np.log1p),
    ],
)
def test_the_whole_analysis_is_that_of_the_transformed_column(transform, shift, name, by_hand):
    X, z = plane(0)
    y = np.exp(z) + shift
    result = analyse(table_of(X, y), {"response": "y", "transform": transform})
    model, expected = result.models[0], linear_result(X, by_hand(y))
    assert model.outliers.rows == expected.outliers.rows
    np.testing.assert_allclose(t_values(model), t_values(expected), rtol=1e-9)
    assert (result.data.response, result.provenance.spec.response) == (name, "y")
    assert "response_transformed" in [note.code for note in result.data.notes]
    assert analyse(table_of(X, y), result.model_dump()["provenance"]["spec"]) == result


@pytest.mark.parametrize(("unit", "power"), [(1e15, -1), (1e40, -2), (1e-15, 1), (1e-20, 2)])
def test_extreme_units_lose_no_digits(unit, power):
    X, z = plane(1)
    y = (z + 5) ** (1 / power)
    plain, scaled = (linear_result(X, values, transform=power) for values in (y, unit * y))
    np.testing.assert_allclose(t_values(scaled)[1:], t_values(plain)[1:], rtol=1e-9)
    slope = scaled.regression.all_rows.terms["x0"].coefficient
    assert slope == pytest.approx(unit**power / power, rel=0.1, abs=0)


@pytest.mark.parametrize("unit", [1e-60, 1e60])
def test_a_power_beyond_floating_point_is_refused(unit):
    X, z = plane(2)
    with pytest.raises(InputError, match="too large or too small"):
        linear_result(X, unit * np.exp(z), transform=3)


def test_the_fan_is_of_the_response_as_it_is_in_the_data():
    X, z = plane(3)
    model = linear_result(X, np.exp(z), transform=0, fan=True, robust_trace=True)
    plain = linear_result(X, np.exp(z), fan=True).fan
    plain.sentence = f"The response here is 'y', before the transformation. {plain.sentence}"
    assert model.fan == plain
    assert model.robust_trace.mm[-1].coefficients["x0"] == pytest.approx(1, abs=0.1)


def test_outliers_that_are_only_skewness_get_a_note():
    X, z = plane(4, n=500)
    model = linear_result(X, np.exp(z))
    assert len(model.outliers.rows) <= 2
    (text,) = suggestions(model)
    assert "logarithm" in text
    assert '"transform": 0.' in text
    assert linear_result(X, np.exp(z), transform=0).outliers.rows == []


@pytest.mark.parametrize("seed", [1, 9])
def test_the_suggested_power_heeds_the_weights(seed):
    X, z = plane(seed, n=500, noise=0)
    spread = np.where(np.arange(500) % 2, 0.03, 0.8)
    y = 1 / (z + 7 + spread * np.random.default_rng(seed).normal(size=500))
    result = analyse(table_of(X, y) | {"w": spread**-2}, {"response": "y", "weights": "w"})
    assert result.models[0].suggested_transform.power == -1


@pytest.mark.parametrize("shift", [0.0, 3.0, -3.0])
def test_true_outliers_and_clean_data_get_no_note(shift):
    X, z = plane(5, n=500)
    z[:40] += shift
    model = linear_result(X, z + 8)
    assert len(model.outliers.rows) >= (40 if shift else 0)
    assert suggestions(model) == []


def test_a_scale_that_only_hides_true_outliers_is_not_suggested():
    random = np.random.default_rng(2)
    X = random.normal(size=(200, 3))
    y = 7 + X.sum(axis=1) + random.normal(size=200) + 7 * (np.arange(200) < 40)
    model = linear_result(X, y)
    assert len(linear_result(X, y, transform=-0.5).outliers.rows) < len(model.outliers.rows) / 2
    assert suggestions(model) == []


def test_the_fan_that_a_note_asks_for_tries_the_suggested_power():
    X, z = plane(4, n=500)
    y = -np.exp(z + 3)
    (text,) = suggestions(linear_result(X, y))
    options = json.loads(re.search(r'"fan": (.*)\)', text)[1])
    assert '"transform": 2.' in text
    assert linear_result(X, y, fan=options).fan.recommended == 2
