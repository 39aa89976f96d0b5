import json

import numpy as np
import pytest

from fs_engine import InputError, analyse, forward_search
from tests.design.degenerate import (
    PLANTED,
    N,
    exact_line,
    ordinary,
    planted,
    refused,
    with_one_outlier,
)
from tests.samples import LINEAR_SVR

MODELS = {
    "linear": {"kind": "linear"},
    "neural": {"kind": "neural", "hidden": [3], "restarts": 1},
    "estimator": LINEAR_SVR,
    "straight estimator": {"kind": "estimator", "estimator": "Ridge", "steps": 5},
}
every_family = pytest.mark.parametrize("family", MODELS)


def found(columns, family, **options):
    predictors = [name for name in columns if name != "y"]
    result = analyse(
        columns, {**options, "response": "y", "predictors": predictors, "models": [MODELS[family]]}
    )
    json.dumps(result.model_dump(), allow_nan=False)
    return result.models[0]


def outliers_of(columns, family):
    X = np.column_stack([values for name, values in columns.items() if name != "y"])
    return forward_search(X, columns["y"], MODELS[family]).outliers.tolist()


@every_family
@pytest.mark.parametrize("case", with_one_outlier())
def test_the_planted_row_alone_is_flagged(case, family):
    assert found(with_one_outlier()[case], family).outliers.rows == [PLANTED]


@every_family
def test_an_exact_line_has_no_outliers(family):
    outliers = found(exact_line(), family).outliers
    assert outliers.rows == []
    # Ridge shrinks, so its fit is not exact.
    assert outliers.outcome == ("none" if family.endswith("estimator") else "exact_fit")


@pytest.mark.parametrize(
    ("case", "a", "b", "tolerance"),
    [
        ("exact line and an outlier", 3, -2, 1e-9),
        ("timestamp", 3e-6, -2, 0.05),
        ("tiny and huge scales", 3e9, -2e-9, 0.05),
        ("mistyped response", 3, -2, 0.05),
        ("mistyped predictor", 3, -2, 0.05),
    ],
)
def test_the_fit_without_the_outlier_has_the_true_slopes(case, a, b, tolerance):
    terms = found(with_one_outlier()[case], "linear").regression.without_outliers.terms
    slopes = [terms["a"].coefficient, terms["b"].coefficient]
    assert slopes == pytest.approx([a, b], rel=tolerance, abs=0)


@every_family
@pytest.mark.parametrize("case", refused())
def test_data_without_an_answer_is_refused_with_its_cause(case, family):
    columns, message = refused()[case]
    with pytest.raises(InputError, match=message):
        found(columns, family, distribution="normal")


@every_family
def test_the_rows_said_to_be_needed_are_enough(family):
    with pytest.raises(InputError, match="too few rows") as refusal:
        found(ordinary(n=4), family)
    needed = int(str(refusal.value).split(": ")[1].split()[0])
    assert found(ordinary(n=needed), family).steps.m[-1] == needed


@every_family
def test_many_copies_of_one_row_do_not_condemn_the_others(family):
    copied = {name: np.r_[values[:60], [values[-1]] * 40] for name, values in ordinary().items()}
    assert outliers_of(planted(copied), family) == [PLANTED]


@every_family
def test_whole_numbers_that_often_lie_on_a_plane_do_not_condemn_the_others(family):
    random = np.random.default_rng(0)
    a, b = random.integers(0, 4, (2, N))
    columns = {"a": a, "b": b, "y": (a + b + 0.5 * random.normal(size=N)).round()}
    assert outliers_of(planted(columns), family) == [PLANTED]


def test_a_pile_away_from_the_other_rows_is_flagged():
    columns = ordinary()
    columns["y"][:30] = -80
    assert found(columns, "linear").outliers.rows == list(range(30))


@every_family
def test_rows_are_not_flagged_for_their_rare_level(family):
    columns = ordinary()
    level = np.array(["a", "b"] * (N // 2), object)
    level[3], level[[40, 41]] = "alone", "pair"
    columns["y"] += 30 * (level == "alone") - 25 * (level == "pair")
    model = found(planted(columns | {"level": level}), family)
    assert model.outliers.rows == [PLANTED]
    assert list(model.deletion_t) == ["a", "b", "level"]
