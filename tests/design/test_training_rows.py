"""Nothing is learnt from a row that is left out or held out."""

import numpy as np
import pandas as pd
import pytest

from fs_engine import InputError, analyse
from fs_engine.pipeline.plan import prepare
from fs_engine.tables import as_table

ROWS = 160
HOLDOUT = {"column": "sample", "value": "test"}
SPECS = [
    {"response": "y"},
    {"response": "y", "transform": 0, "weights": "w"},
    {"response": "y", "transform": -2},
    {"response": "claims", "predictors": ["x", "kind"]},
    {"response": "status", "predictors": ["x", "kind"]},
    {"response": "y", "models": [{"kind": "fixed", "prediction": "w"}]},
    {"formula": "scale(y) ~ center(x) * scale(z) + kind"},
    {"formula": "y ~ I(center(x) ** 2) + x * kind", "weights": "w"},
    {"formula": "y ~ bs(x, df=5) + qcut(z, 3)"},
    {"formula": "y ~ cr(x, df=4, constraints='center') + poly(z, 2) + cut(w, [1.2, 1.6])"},
]


def loans(seed):
    random = np.random.default_rng(seed)
    x, z, noise = random.normal(size=(3, ROWS))
    frame = pd.DataFrame(
        {
            "x": x,
            "z": z,
            "w": random.uniform(1, 2, ROWS),
            "kind": random.choice(["north", "south", "east"], ROWS),
            "constant": 1.0,
            "y": 1000 + 20 * x + 10 * z + 10 * noise,
            "claims": random.poisson(0.5 * np.exp(x / 2)).astype(float),
            "status": np.where(x + noise > 0.2, "bad", "good"),
        }
    )
    frame.loc[random.choice(ROWS, 4), "z"] = np.nan
    return frame, np.sort(random.choice(ROWS, ROWS // 3, replace=False))


def spoilt(frame, rows):
    """With typing errors, and enough of one level and one class to make them the most frequent."""
    frame = frame.copy()
    frame.loc[rows[0], ["x", "y", "constant"]] = 1e4, 1e7, 2.0
    frame.loc[rows[1], ["z", "w"]] = -1e4, 1e3
    frame.loc[rows, ["kind", "status", "claims"]] = "south", "bad", 2.5
    frame.loc[rows[2], "kind"] = "west"
    return frame


def fitted_to(plan):
    design = plan.design
    columns = design.column_names, design.terms, design.response, design.notes
    outcome = design.outcome.distribution, design.outcome.event
    numbers = np.c_[design.y, design.sample.row_weights, design.X, design.as_written.X]
    return columns, outcome, numbers.tolist()


@pytest.mark.parametrize(("seed", "spec"), list(enumerate(SPECS)))
def test_leaving_rows_out_equals_deleting_them(seed, spec):
    frame, rows = loans(seed)
    worse = spoilt(frame, rows)
    worse.loc[rows[3], ["y", "w", "claims", "status"]] = -1.0, -1.0, -1.0, "unknown"
    left_out = prepare(as_table(worse), spec | {"leave_out": rows.tolist()})
    assert fitted_to(left_out) == fitted_to(prepare(as_table(frame.drop(rows)), spec))


@pytest.mark.parametrize(("seed", "spec"), list(enumerate(SPECS)))
def test_no_held_out_value_changes_a_fit(seed, spec):
    frame, rows = loans(seed)
    worse = spoilt(frame, rows).assign(sample=np.where(frame.index.isin(rows), "test", "fit"))
    held_out = prepare(as_table(worse), spec | {"holdout": HOLDOUT})
    assert fitted_to(held_out) == fitted_to(prepare(as_table(frame.drop(rows)), spec))


@pytest.mark.parametrize(("seed", "spec"), list(enumerate(SPECS)))
def test_a_held_out_copy_of_a_row_gets_that_rows_columns(seed, spec):
    frame, rows = loans(seed)
    copies = spoilt(frame.loc[rows], rows[:3]).assign(sample="test")
    both = pd.concat([frame.assign(sample="fit"), copies], ignore_index=True)
    plan = prepare(as_table(both), spec | {"holdout": HOLDOUT})
    fitted, held = plan.design, plan.deployments[0].held
    sound = held.rows >= ROWS + 3
    originals = fitted.positions_at(rows[held.rows[sound] - ROWS])
    assert sound.sum() > 40
    np.testing.assert_allclose(held.X[sound], fitted.X[originals], atol=1e-12)
    np.testing.assert_allclose(held.y[sound], fitted.y[originals], rtol=1e-12)


def test_the_whole_result_is_that_of_the_file_without_the_rows():
    frame, _ = loans(0)
    rows, spec = np.arange(ROWS - 20, ROWS), {"formula": "y ~ center(x) * z + kind"}
    left_out = analyse(spoilt(frame, rows), spec | {"leave_out": rows.tolist()})
    assert left_out.models == analyse(frame.drop(rows), spec).models


def test_a_bin_that_only_the_holdout_has_is_set_aside():
    frame, rows = loans(0)
    frame = spoilt(frame, rows).assign(sample=np.where(frame.index.isin(rows), "test", "fit"))
    plan = prepare(as_table(frame), {"formula": "y ~ cut(x, [0, 9])", "holdout": HOLDOUT})
    assert [(aside.row, aside.reason) for aside in plan.design.rows_dropped] == [
        (rows[0], "only the holdout has '(9, inf]' in 'cut(x, [0, 9])'")
    ]


def test_a_held_out_response_off_the_fitted_scale_is_refused_by_its_row():
    frame, rows = loans(0)
    frame["sample"], frame.loc[rows[5], "y"] = np.where(frame.index.isin(rows), "test", "fit"), -1
    spec = {"response": "y", "predictors": ["x"], "transform": 0, "holdout": HOLDOUT}
    with pytest.raises(InputError, match=f"is -1 in row {rows[5]}"):
        prepare(as_table(frame), spec)


def test_a_row_counter_with_rows_held_out_is_still_no_predictor():
    frame, rows = loans(0)
    frame = frame[["x", "y"]].assign(n=frame.index, sample="fit")
    frame.loc[[0, 1, *rows], "sample"] = "test"
    assert prepare(as_table(frame), {"response": "y", "holdout": HOLDOUT}).spec.predictors == ["x"]
