import datetime as dt
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from fs_engine import InputError
from fs_engine.tables import ReadLimits, as_table, read_table
from fs_engine.tables.dates import is_date, parse_dates
from fs_engine.tables.names import matches
from tests.tables.samples import csv_bytes, grid, loans, records


def read_cells(cells, separator=";", **options):
    rows = [["x", "label"], *([cell, "a"] for cell in cells)]
    return read_table(csv_bytes(rows, separator), **options)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "12,34,567.5", ".5", "1E-3"], [1234.5, 1234567.5, 0.5, 0.001]),
        (["1.234,5", "1.234", "-0,5", "1,5e3"], [1234.5, 1234, -0.5, 1500]),
        (["(1,200.50)", "3.5-", "−2", "+4", "1e-3-"], [-1200.5, -3.5, -2, 4, -0.001]),
        (["$1,200.50", "-$3", "$-4", "($5)", "$ (6)", "7"], [1200.5, -3, -4, -5, -6, 7]),
        (["1 200,50 €", "-3 €"], [1200.5, -3]),
        (["$ -", "$3", "- €"], [0, 3, 0]),
        (["EUR 1,200.50", "-3 EUR", "EUR -4"], [1200.5, -3, -4]),
        (["CAD001", "CAD002"], None),
        (["12.3%", "-5 %", "0"], [0.123, -0.05, 0]),
        (["\uff11\uff12.\uff15", "3"], [12.5, 3]),
        (["1.5", "", "N/A", "#DIV/0!", "-", "None", "NaN"], [1.5, *[None] * 6]),
        (["1,5", "inf", "-Infinity"], [1.5, np.inf, -np.inf]),
        (["007", "012"], [7, 12]),
        (["02134", "10001"], None),
        (["12345678901234567891", "12345678901234567892"], None),
        (["EU", "NA", "APAC"], None),
        (["north", "NA", "None"], ["north", None, "None"]),
        (["TRUE", "False", "NA"], [True, False, None]),
    ],
)
def test_spellings(cells, expected):
    table = read_cells(cells)
    assert table.frame["x"].to_list() == (expected or cells)
    assert not table.reading.faults


@pytest.mark.parametrize(
    "stray", ["oops", "12 kg", "<5", "1.2.3", "10²", "1,5", "5%", "2024-01-31"]
)
def test_a_stray_cell_is_named_and_the_column_stays_numbers(stray):
    column = read_cells(["1.5", "2.5", stray, "3.5", "4.5"]).profile.columns[0]
    assert column.type == "number"
    assert f"line 4 (data row 2) has {stray!r}" in column.note


def test_mixed_currencies_are_not_added_up():
    assert "'€3'" in read_cells(["$1", "$2", "€3"]).reading.faults["x"]


@pytest.mark.parametrize(
    ("cells", "point", "comma"),
    [(["1.234", "12.500"], [1.234, 12.5], [1234, 12500]), (["1,234", "7"], [1234, 7], [1.234, 7])],
)
def test_an_open_decimal_mark_is_asked_for(cells, point, comma):
    assert "--decimal" in read_cells(cells).reading.faults["x"]
    assert read_cells(cells, decimal=".").frame["x"].to_list() == point
    assert read_cells(cells, decimal=",").frame["x"].to_list() == comma
    assert read_cells(cells, ",").frame["x"].to_list() == point


def test_a_thousands_point_far_down_is_not_a_fraction():
    rows = [["x", "y"], *[["12", "0,5"]] * 300, ["1.234", "0,5"], *[["12", "0,5"]] * 300]
    assert read_table(csv_bytes(rows, ";")).frame["x"][300] == 1234


@pytest.mark.parametrize(
    "spelling",
    [
        *["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%d %b %Y"],
        *["%d-%b-%y", "%B %d, %Y", "%a, %d %b %Y", "%d%b%Y", "%Y年%m月%d日", "%Y-%m-%dT00:00:00Z"],
        *["%m/%d/%Y 12:00:00 AM", "%d.%m.%Y 00:00", "%m/%d/%y", "%A, %B %d, %Y", "%d%b%Y:00:00:00"],
    ],
)
def test_dates_in_the_usual_spellings(spelling):
    days = [dt.date(2024, 1, 2), dt.date(2024, 9, 30), dt.date(2023, 12, 5)]
    text = [day.strftime(spelling) for day in days]
    assert all(map(is_date, text))
    assert parse_dates(pl.Series("t", [*text, None]), None).to_list() == [*days, None]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *[(month, "2024-04-01") for month in ("2024-04", "04/2024", "Apr 2024", "2024M04")],
        *[(quarter, "2024-04-01") for quarter in ("2024Q2", "2024-Q2", "Q2 2024")],
        ("1st August 2024", "2024-08-01"),
        ("2024-03-31T02:30:00+02:00", "2024-03-31 00:30:00"),
        ("2024-03-31 02:30:00.25-0530", "2024-03-31 08:00:00.250000"),
        ("1/31/2024 1:05 PM", "2024-01-31 13:05:00"),
    ],
)
def test_periods_clocks_and_offsets(text, expected):
    assert is_date(text)
    assert str(parse_dates(pl.Series("t", [text]), None)[0]) == expected


def test_day_and_month_are_never_guessed():
    text = pl.Series("t", ["01/02/2024", "01/03/2024"])
    with pytest.raises(InputError, match=r"date_format.*%d/%m/%Y or %m/%d/%Y") as refusal:
        parse_dates(text, None)
    assert refusal.value.field == "date_format"
    assert parse_dates(text, "%d/%m/%Y")[1] == dt.date(2024, 3, 1)
    assert parse_dates(text, "%m/%d/%Y")[1] == dt.date(2024, 1, 3)


@pytest.mark.parametrize(
    ("cells", "date_format", "message"),
    [
        (["13/01/2024", "14/01/2024", "01/15/2024"], None, "'01/15/2024' in row 2"),
        (["2024-01-05", "2024-02-30"], None, "'2024-02-30' in row 1"),
        (["2024-05-01", "13/01/2024", "14/01/2024"], None, "'2024-05-01' in row 0"),
        (["2024-01-05", "soon"], None, "'soon' in row 1"),
        (["1/2/24"], "%d/%m/%Y", "does not fit"),
        (["1/2/24"], "%H", "not a date format"),
    ],
)
def test_a_bad_date_is_named(cells, date_format, message):
    with pytest.raises(InputError, match=message):
        parse_dates(pl.Series("t", cells), date_format)


def test_every_form_in_memory_is_one_table():
    columns = loans()
    arrays = {name: np.array(values) for name, values in columns.items()}
    forms = [columns, arrays, records(columns), pd.DataFrame(columns), pl.DataFrame(columns)]
    tables = [as_table(form) for form in [*forms, pd.DataFrame(columns).convert_dtypes()]]
    assert all(table.frame.equals(read_table(csv_bytes(grid(columns))).frame) for table in tables)
    assert len({table.sha256 for table in tables}) == 1
    columns["loss"][3] += 1e-9
    assert as_table(columns).sha256 != tables[0].sha256


def test_pandas_with_any_dtypes_and_index():
    days = pd.date_range("2024-01-01", periods=3, name="day", tz="Europe/Rome")
    frame = pd.DataFrame(
        {
            0: np.array([1.5, np.nan, 2.5], np.float16),
            "whole": pd.array([1, None, 3], "Int64"),
            "flag": pd.array([True, None, False], "boolean"),
            "grade": pd.Categorical([1, None, 2], categories=[1, 2, 3]),
            "mixed": [Decimal("1.5"), "2.5", pd.NA],
            "when": pd.to_datetime(["2024-01-01 10:00", None, "2024-01-02 11:00"]),
            "wait": pd.to_timedelta([1, 2, None], "D"),
            "month": pd.period_range("2024-01", periods=3, freq="M"),
            "band": pd.cut([1, 5, 9], [0, 4, 10]),
            "sparse": pd.arrays.SparseArray([0.0, 0.0, 1.5]),
            "lists": [[1], [2], [3]],
        },
        index=days,
    )
    table = as_table(frame)
    assert table.frame.to_dict(as_series=False) == {
        "0": [1.5, None, 2.5],
        "whole": [1, None, 3],
        "flag": [True, None, False],
        "grade": ["1", None, "2"],
        "mixed": [1.5, 2.5, None],
        "when": [dt.datetime(2024, 1, 1, 10), None, dt.datetime(2024, 1, 2, 11)],
        "wait": [1, 2, None],
        "month": ["2024-01", "2024-02", "2024-03"],
        "band": ["(0, 4]", "(4, 10]", "(4, 10]"],
        "sparse": [0, 0, 1.5],
        "lists": [None] * 3,
        "day": [dt.datetime(2024, 1, day) for day in (1, 2, 3)],
    }
    assert set(table.reading.not_predictors) == {"lists", "day"}


def test_rows_in_memory_keep_their_positions():
    assert as_table([{"x": 1}, {}, {"x": 3}]).frame["x"].to_list() == [1, None, 3]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("data.csv", "read_table"),
        (np.ones((3, 2)), "not a table"),
        ({}, "no rows"),
        ({"x": 3}, "'x' is not a list"),
        ({"x": [1, 2], "y": [1]}, "'x' has 2 values and 'y' has 1"),
        ({"x": range(11)}, "limit of 10 rows"),
    ],
)
def test_bad_data_in_memory_is_refused(data, message):
    with pytest.raises(InputError, match=message):
        as_table(data, ReadLimits(max_rows=10))


def test_reading_imports_neither_pandas_nor_pyarrow():
    script = (
        "import sys; from fs_engine.tables import as_table, read_table;"
        "read_table(b'x,y\\n1,a\\n2,b\\n3,a'); as_table({'x': [1, 'a', 2]});"
        "sys.exit(bool({'pandas', 'pyarrow'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_years_of_two_digits():
    days = pl.date_range(dt.date(2024, 1, 1), dt.date(2024, 3, 31), eager=True).alias("t")
    assert parse_dates(days.dt.to_string("%d/%m/%y"), None).equals(days)
    with pytest.raises(InputError, match="%d/%m/%y or %y/%m/%d"):
        parse_dates(days.dt.to_string("%y/%m/%d"), None)
    assert parse_dates(pl.Series(["12/31/65", "12/31/05"]), None).dt.year().to_list() == [
        1965,
        2005,
    ]


@pytest.mark.parametrize("name", ["^a$", "*", "^GSPC", "count"])
def test_a_name_is_never_taken_for_a_pattern(name):
    table = as_table({name: ["1,5", "2,5", None], "a": [1, 2, 3]})
    [found] = matches(name, table.frame.columns)
    assert table.frame[found].to_list() == [1.5, 2.5, None]
