"""Data of the kinds that break robust methods."""

import numpy as np
import pytest

from fs_engine import InputError, analyse, forward_search
from tests.families.surfaces import MODELS, curved

pytestmark = [
    pytest.mark.parametrize("model", MODELS.values(), ids=MODELS),
    pytest.mark.filterwarnings("error"),
]


def exact_line(X, y):
    return X, 1 + X @ [2.0, -1.0, 0.5]


def whole_number_line(X, y):
    X = np.round(3 * X)
    return X, X @ [2.0, -1.0, 1.0]


def repeats(X, y):
    rows = np.append(np.arange(50), np.arange(len(y) - 50) % 40 + 10)
    return X[rows], y[rows]


def ties(X, y):
    return np.round(X), np.round(y)


def timestamp(X, y):
    return X * [1e7, 1, 1] + [1.7e12, 0, 0], y


def scales(X, y):
    return X * [1e-9, 1e9, 1], y * 1e-9


SHAPES = [exact_line, whole_number_line, repeats, ties, timestamp, scales]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_planted_outlier_alone_is_flagged(model, shape):
    X, y = shape(*curved(150))
    assert forward_search(X, y, model).outliers.tolist() == []
    y[7] += 6 * y.std()
    assert forward_search(X, y, model).outliers.tolist() == [7]


@pytest.mark.parametrize("seed", range(2))
def test_rows_off_a_plane_by_rounding_are_not_flagged(model, seed):
    random = np.random.default_rng(seed)
    X = random.integers(0, 4, (100, 2))
    y = np.round(X.sum(axis=1) + 0.5 * random.normal(size=100))
    assert forward_search(X, y, model).outliers.tolist() == []


def test_a_row_just_off_an_exact_line_is_flagged(model):
    X, y = whole_number_line(*curved(100))
    y[7] += 1
    assert forward_search(X, y, model).outliers.tolist() == [7]


@pytest.mark.parametrize("column", ["a", "noise", "y"])
def test_a_mistyped_cell_is_flagged_and_leaves_every_curve_defined(model, column):
    X, y = curved(150)
    noise = np.random.default_rng(1).normal(size=150)
    table = {"a": X[:, 0], "b": X[:, 1], "noise": noise, "y": y - X[:, 2]}
    table[column][7] = 1e15
    result = analyse(table, {"response": "y", "models": [model]}).models[0]
    assert result.outliers.rows == [7]
    assert result.outliers.scale < 1
    assert result.steps.entering[-1] == [7]
    assert all(None not in curve.t[:-1] for curve in result.deletion_t.values())


def test_rare_levels_are_not_flagged_for_being_rare(model):
    X, y = curved(200)
    level = np.array(["a", "b"] * 97 + ["c", "c", "c", "d", "d", "e"])
    y += 5 * (level == "b") + 9 * (level == "c") - 9 * (level == "d") + 20 * (level == "e")
    y[7] += 8
    table = {"a": X[:, 0], "b": X[:, 1], "level": level.tolist(), "y": y - X[:, 2]}
    result = analyse(table, {"response": "y", "models": [model]}).models[0]
    assert result.outliers.rows == [7]
    curve = result.deletion_t["level"]
    assert set(curve.t) == {None}
    assert curve.f[-1] > curve.f_envelope[-1]


def test_one_predictor_is_tested_against_the_mean(model):
    X, y = curved(100)
    result = analyse({"x": X[:, 2], "y": y}, {"response": "y", "models": [model]}).models[0]
    r = np.corrcoef(X[:, 2], y)[0, 1]
    assert result.deletion_t["x"].t[-1] == pytest.approx(r * np.sqrt(98 / (1 - r * r)))


def test_too_few_rows_are_refused_with_the_number_needed(model):
    with pytest.raises(
        InputError, match=r"[35]0 are needed for 3 predictor columns, and there are 20"
    ):
        forward_search(*curved(20), model)
