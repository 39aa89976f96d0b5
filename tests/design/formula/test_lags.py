import numpy as np
import pandas as pd
import pytest

from fs_engine import InputError
from tests.design.formula.samples import design_of


def panel(firms=6, years=12):
    random = np.random.default_rng(0)
    firm, year = np.divmod(np.arange(firms * years), years)
    y, x = random.normal(size=(2, len(firm)))
    frame = pd.DataFrame({"firm": firm, "year": 2000 + year, "y": y, "x": x})
    return frame.sample(frac=1, random_state=0).reset_index(drop=True)


def reasons(design):
    return {own.row: own.reason for own in design.rows_dropped}


@pytest.mark.parametrize("own_times", [False, True])
def test_lags_follow_time_within_each_id(own_times):
    frame = panel()
    if own_times:
        frame["year"] += frame.firm / 8
    design = design_of(frame, "diff(y) ~ lag(y) + lag(x, 2)", time="year", id="firm")
    by_firm = frame.sort_values("year").groupby("firm")
    expected = pd.concat([by_firm.y.diff(), by_firm.y.shift(), by_firm.x.shift(2)], axis=1)
    np.testing.assert_array_equal(np.c_[design.y, design.X], expected.loc[design.rows])
    assert sorted(reasons(design)) == sorted(frame.index[frame.year < 2002])
    second = frame.index[frame.year == 2001][0]
    assert reasons(design)[second] == "no earlier row for 'lag(x, 2)'"


def test_no_lag_jumps_a_year_that_one_firm_lacks():
    frame = panel().query("firm != 2 or year != 2005").reset_index(drop=True)
    design = design_of(frame, "y ~ lag(x)", time="year", id="firm")
    after = frame.query("firm == 2 and year == 2006").index[0]
    assert reasons(design)[after] == "no earlier row for 'lag(x)'"
    assert len(design.rows_dropped) == 7


def test_a_row_that_is_set_aside_still_gives_its_value_to_the_next():
    frame = panel(firms=1, years=30).sort_values("year").reset_index(drop=True)
    frame.loc[10, "y"], frame.loc[20, "x"], frame["label"] = np.nan, np.nan, np.arange(30)
    design = design_of(frame, "y ~ lag(x)", time="year", id="label")
    assert reasons(design) == {
        0: "no earlier row for 'lag(x)'",
        10: "missing value in 'y'",
        21: "missing value in 'lag(x)'",
    }


@pytest.mark.parametrize(
    ("formula", "spec", "words"),
    [
        ("y ~ lag(x)", {}, "name a `time`"),
        ("y ~ diff(x)", {"time": "year"}, "need an `id`"),
        ("y ~ lag(x, -1)", {"time": "year", "id": "firm"}, "whole number"),
    ],
)
def test_a_lag_with_no_meaning_is_refused(formula, spec, words):
    with pytest.raises(InputError, match=words):
        design_of(panel(), formula, **spec)
