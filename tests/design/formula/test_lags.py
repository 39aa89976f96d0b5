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


CALENDARS = {
    "years": np.arange(1960, 2020),
    "every fifth year": np.arange(1700, 2000, 5),
    "fractions of a year": (2010 + np.arange(60) / 12).round(3),
    "months": pd.date_range("2015-01-01", periods=60, freq="MS"),
    "last working days": pd.date_range("2015-01-01", periods=60, freq="BME"),
    "months as numbers": pd.period_range("2015-01", periods=60, freq="M").strftime("%Y%m"),
    "quarters": pd.period_range("2005Q1", periods=60, freq="Q").astype(str),
    "quarters as numbers": pd.period_range("2005Q1", periods=60, freq="Q").strftime("%Y%q"),
    "padded quarters": [100 * (2000 + at // 4) + at % 4 + 1 for at in range(60)],
    "weeks": pd.date_range("2015-01-02", periods=60, freq="7D"),
    "weeks as numbers": pd.date_range("2015-06-05", periods=60, freq="7D").strftime("%G%V"),
    "days": pd.date_range("2015-01-01", periods=60),
    "business days": pd.bdate_range("2015-01-01", periods=60),
    "Sunday to Thursday": pd.bdate_range(
        "2015-01-01", periods=60, freq="C", weekmask="Sun Mon Tue Wed Thu"
    ),
    "hours": pd.date_range("2015-01-01", periods=60, freq="h"),
}


@pytest.mark.parametrize("firms", [1, 3])
@pytest.mark.parametrize("calendar", CALENDARS)
def test_no_lag_or_difference_crosses_a_missing_period(calendar, firms):
    random = np.random.default_rng(firms)
    whole = panel(firms, 60).sort_values(["firm", "year"], ignore_index=True)
    whole["time"] = np.tile(CALENDARS[calendar], firms)
    is_missing = whole.year.isin([2007, 2020, 2021, 2044]) | (random.random(len(whole)) < 0.1)
    x = whole.x.mask(is_missing).groupby(whole.firm)
    expected = pd.concat([x.shift(), x.diff(3)], axis=1)[~is_missing].reset_index(drop=True)
    spec = {"time": "time", "id": "firm"} if firms > 1 else {"time": "time"}
    design = design_of(whole[~is_missing], "y ~ lag(x) + diff(x, 3)", **spec)
    assert sorted(design.rows) == list(expected.dropna().index)
    np.testing.assert_array_equal(design.X, expected.loc[design.rows])


@pytest.mark.parametrize(("frequency", "form"), [("M", "%y%m"), ("Q", "%y%q"), ("Q", "%y0%q")])
def test_periods_after_a_year_of_two_digits_are_refused(frequency, form):
    times = pd.period_range("2015-01", periods=60, freq=frequency).strftime(form).astype(int)
    with pytest.raises(InputError, match="year of two digits"):
        design_of(panel(firms=1, years=60).assign(time=times), "y ~ lag(x)", time="time")


@pytest.mark.parametrize(("date_format", "first_rows"), [("%y%m", [0]), ("%Y", [0, 12])])
def test_a_format_says_whether_1901_is_a_month_or_a_year(date_format, first_rows):
    frame = panel(firms=1, years=24).assign(time=[*range(1901, 1913), *range(2001, 2013)])
    design = design_of(frame, "y ~ lag(x)", time="time", date_format=date_format)
    assert list(reasons(design)) == first_rows


def test_without_a_frequency_a_lag_is_the_previous_row_and_a_note_says_so():
    frame = panel(firms=1, years=60)
    frame["time"] = np.random.default_rng(1).exponential(size=60).cumsum()
    design = design_of(frame, "y ~ lag(x)", time="time")
    np.testing.assert_array_equal(design.X[:, 0], frame.x[:-1])
    assert [note.code for note in design.notes] == ["uneven_times"]
