"""Files as banks, agencies and statistical packages publish them."""

import datetime as dt
import gzip
import hashlib
import io
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from sklearn.datasets import load_iris

from fs_engine import InputError
from fs_engine.design import build_design
from fs_engine.spec import Spec
from fs_engine.tables import ReadLimits, as_table, read_table
from tests.tables.samples import csv_bytes, grid, xlsx_bytes

N = 36
RANDOM = np.random.default_rng(5)
X, Y = (RANDOM.normal(mean, 3, N).round(2).tolist() for mean in (20, 50))
MONTHS = [dt.date(2009 + month // 12, month % 12 + 1, 1) for month in range(N)]
MONTH_ENDS = [(day + dt.timedelta(31)).replace(day=1) - dt.timedelta(1) for day in MONTHS]
QUARTERS = [dt.date(1996 + quarter // 4, quarter % 4 * 3 + 1, 1) for quarter in range(N)]
ROWS = [[str(day), x, y] for day, x, y in zip(MONTHS, X, Y, strict=True)]
HEADER = ["date", "x", "y"]
CSV = csv_bytes([HEADER, *ROWS])
both_formats = pytest.mark.parametrize("write", [csv_bytes, xlsx_bytes])


def design_of(table, **spec):
    return build_design(table, Spec(response="y", **spec))


def notes_of(table, **spec):
    return {note.code: note.text for note in design_of(table, **spec).notes}


def table_with(write, **columns):
    columns = {"x": X, "y": Y} | columns
    return as_table(columns) if write is dict else read_table(write(grid(columns)))


@pytest.mark.parametrize("write", [csv_bytes, xlsx_bytes, dict])
@pytest.mark.parametrize(
    "codes", [[-9999], [-99.99], [99999999], [999.9], [-9], [-999.25], [97, 98, 99], [-999, 9999]]
)
def test_a_repeated_far_code_is_a_gap(write, codes):
    gaps = (codes * 6)[:6]
    table = table_with(write, x=[*gaps, *X[6:]])
    assert table.frame["x"].to_list() == [None] * 6 + X[6:]
    assert f"{codes[0]} in {gaps.count(codes[0])} rows" in notes_of(table)["gap_codes"]


@pytest.mark.parametrize(
    "values",
    [
        [999] * 4 + list(range(940, 1036, 3)),
        [999] * 4 + list(range(960, 992)),
        [9999] * 4 + list(range(2_000, 9_900, 250)),
        [99] * 4 + list(range(50, 82)),
        [-99] * 4 + list(range(-120, 200, 10)),
        [49, 99, 199, 299, 999, 999] * 6,
        [9.99, 19.99, 29.99, 99.99] * 9,
        [5000] * 4 + X[4:],
        [0, 999] * 18,
    ],
)
def test_a_real_repeated_value_stays(values):
    assert table_with(csv_bytes, x=values).frame["x"].to_list() == values


def test_a_code_that_occurs_once_is_only_named_unless_another_column_has_it():
    assert (
        "-9999 in 1 row"
        in notes_of(table_with(dict, x=[-9999, *[x - 20 for x in X[1:]]]))["possible_gap_code"]
    )
    table = table_with(dict, x=[-9999, *X[1:]], y=[*Y[2:], -9999, -9999])
    assert len(design_of(table).y) == N - 3


def test_a_code_is_found_in_a_long_column():
    values = np.arange(100_001) % 977 / 7
    values[[5, 70_003]] = -9999
    assert as_table({"x": values, "y": values + 0.5}).profile.columns[0].missing == 2


def test_missing_declares_and_clears_codes():
    content = csv_bytes(grid({"x": [-9999, -9999, -1, "k.A.", *X[4:]], "y": Y}))
    for missing, expected in (
        ("k.A.", [None, None, -1, None]),
        ([-1, "k.A."], [-9999, -9999, None, None]),
        ("-1.0,-9999,k.A.", [None] * 4),
    ):
        assert read_table(content, missing=missing).frame["x"][:4].to_list() == expected
    assert as_table({"x": [-9999] * 3 + X}, missing=[]).frame["x"][0] == -9999
    with pytest.raises(InputError, match="one code or two"):
        read_table(content, missing="-99,99")


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        *[(gap, None) for gap in ("ND", "n.d.", ":", ": c", ".a", ".Z", "(D)", "#SPILL!")],
        *[(cell, 5.79) for cell in ("5.79 p", "5.79 bep", "5.79(P)", "5.79 [r]", "5.79*")],
    ],
)
def test_gap_marks_and_flags(cell, value):
    assert table_with(csv_bytes, x=[cell, *X[1:]]).frame["x"].to_list() == [value, *X[1:]]


def test_units_and_states_are_no_flags_or_gaps():
    for cells in (["5 m"], ["2 bn"], ["3 b", "300 m"]):
        assert "x" in table_with(csv_bytes, x=[*cells, *X[len(cells) :]]).reading.faults
    assert table_with(csv_bytes, state=["ND", "NM", "NC"] * 12).frame["state"].null_count() == 0


def quarter(day):
    return (day.month + 2) // 3


SPELLINGS = {
    "01.2015": (MONTHS, lambda day: f"{day:%m.%Y}"),
    "012015": (MONTHS, lambda day: f"{day:%m%Y}"),
    "2015.1": (MONTHS, lambda day: f"{day.year}.{day.month}"),
    "2015.01": (MONTHS, lambda day: f"{day:%Y.%m}"),
    "20151": (MONTHS, lambda day: f"{day.year}{day.month}"),
    "31012015": (MONTH_ENDS, lambda day: f"{day:%d%m%Y}"),
    "01312015": (MONTH_ENDS, lambda day: f"{day:%m%d%Y}"),
    "20150131": (MONTH_ENDS, lambda day: f"{day:%Y%m%d}"),
    "44530": (MONTH_ENDS, lambda day: str((day - dt.date(1899, 12, 30)).days)),
    "2015.4": (QUARTERS, lambda day: f"{day.year}.{quarter(day)}"),
    "2005:4": (QUARTERS, lambda day: f"{day.year}:{quarter(day)}"),
    "2005:12": (MONTHS, lambda day: f"{day:%Y:%m}"),
    "2005:Q1": (QUARTERS, lambda day: f"{day.year}:Q{quarter(day)}"),
    "1Q05": (QUARTERS, lambda day: f"{quarter(day)}Q{day:%y}"),
    "Q1 '05": (QUARTERS, lambda day: f"Q{quarter(day)} '{day:%y}"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("as_numbers", [False, True])
def test_a_time_is_read_as_the_date_it_is(spelling, as_numbers):
    days, spell = SPELLINGS[spelling]
    cells = [spell(day) for day in reversed(days)]
    if as_numbers and spelling.replace(".", "").isdecimal():
        cells = list(map(float, cells))
    for write in (csv_bytes, xlsx_bytes, dict):
        design = design_of(table_with(write, t=cells), time="t")
        assert design.times.to_list() == days
        assert design.rows.tolist() == list(range(N))[::-1]


@pytest.mark.parametrize(
    ("form", "days"),
    [("%d%m%Y", MONTHS), ("%d%m%y", MONTH_ENDS), ("%m.%y", MONTHS), ("%m%y", MONTHS)],
)
def test_an_open_time_is_asked_for_and_the_format_works_on_its_text(form, days):
    cells = [day.strftime(form) for day in days]
    for table in (table_with(csv_bytes, t=cells), table_with(dict, t=list(map(float, cells)))):
        with pytest.raises(InputError, match=f"date_format.*{form}"):
            design_of(table, time="t")
        assert design_of(table, time="t", date_format=form).times.to_list() == days


def test_numbers_that_end_in_a_year_are_never_sorted_as_numbers():
    mondays = [dt.date(2015, 8, 3) + dt.timedelta(weeks=week) for week in range(N)]
    table = table_with(csv_bytes, t=[f"{day:%V.%G}" for day in mondays])
    mistyped = table_with(csv_bytes, t=["31132009", *(f"{day:%d%m%Y}" for day in MONTH_ENDS[1:])])
    for each in (table, mistyped):
        with pytest.raises(InputError, match="date_format"):
            design_of(each, time="t")
    assert design_of(table, time="t", date_format="%V.%Y").times.to_list() == mondays


def test_a_format_may_name_quarters():
    table = table_with(csv_bytes, t=[f"{day.year}{quarter(day)}" for day in QUARTERS])
    assert design_of(table, time="t", date_format="%Y%q").times.to_list() == QUARTERS


@pytest.mark.parametrize(
    "times",
    [
        list(range(1990, 1990 + N)),
        [1990 + step / 4 for step in range(N)],
        [round(1990 + step / 10, 1) for step in range(N)],
        list(range(42_001, 42_001 + N)),
        list(range(100_101, 100_101 + N)),
        [round(x / 3, 2) for x in X],
    ],
)
def test_plain_numbers_stay_the_time(times):
    assert design_of(table_with(csv_bytes, t=times), time="t").times.to_list() == sorted(times)


def test_an_exchange_rate_is_no_month():
    rates = [f"1.{2001 + step}" for step in range(N)]
    assert table_with(csv_bytes, x=rates).frame["x"].to_list() == list(map(float, rates))


@both_formats
@pytest.mark.parametrize(
    "second",
    [
        [["Yearly"], HEADER, *[[2001 + year, 1.5, 2.5] for year in range(9)]],
        [["Equal weights"], [], HEADER, *ROWS[:9]],
        [HEADER, *ROWS[:9]],
        [["Levels"], HEADER, ["Transform:", 1, 2], *ROWS[:9]],
        [["a", "b", "c", "d", "e"], *[[1.5, 2, 3, 4, 5]] * 9],
        [["Summary"], ["what", "value"], *[["mean", 2.5]] * 9],
    ],
)
@pytest.mark.parametrize("copies", [1, 8])
def test_a_second_table_is_read_only_when_chosen(write, second, copies):
    content = write([["Monthly"], [], HEADER, *ROWS * copies, [], *second])
    first, other = read_table(content), read_table(content, table=2)
    assert first.frame["x"].to_list() == X * copies
    assert "has 2 tables" in notes_of(first)["table_chosen"]
    assert (other.rows, other.profile.source.table) == (9, 2)
    assert other.sha256 != first.sha256 == other.profile.source.file_sha256
    with pytest.raises(InputError, match="no table 3"):
        read_table(content, table=3)


@both_formats
@pytest.mark.parametrize("between", [[[]], [[], HEADER], [[], ["Later years"]]])
def test_a_table_goes_on_over_a_gap_or_a_page(write, between):
    table = read_table(write([HEADER, *ROWS[:20], *between, *ROWS[20:]]))
    assert (table.frame["x"].drop_nulls().to_list(), table.profile.tables) == (X, 1)


@both_formats
@pytest.mark.parametrize(
    "head",
    [
        [HEADER, ["Transform:", 5, 2]],
        [HEADER, ["factors", 1, 0], ["transform", 5, 2]],
        [HEADER, [None, 5, 2]],
        [HEADER, ["Number", 10451, 10452]],
        [["Made from bills", "notes", "and bonds", "by us"], [], HEADER],
        [HEADER, ["Unit", "%", "%"], ["Type", "Trend", "Trend"], ["Month", 3, 3], ["Id", "A", "B"]],
        [["Series", "One", "Two"], ["Unit", "%", "%"], ["Multiplier", 1, 1], HEADER],
        [*[[f"Detail {name}", 1.5] for name in "abcdefgh"], [], HEADER],
    ],
)
def test_lines_that_describe_the_columns_are_no_data(write, head):
    frame = read_table(write([*head, *ROWS])).frame
    assert (frame.columns, frame["x"].to_list()) == (HEADER, X)


@both_formats
@pytest.mark.parametrize(
    ("head", "names"),
    [
        (
            [["Price", "Close", "Open"], ["Ticker", "A", "A"], ["Date", None, None]],
            "Date,Close A,Open A",
        ),
        (
            [["Price", "Close", "Close"], ["Ticker", "A", "B"], ["Date", None, None]],
            "Date,Close A,Close B",
        ),
        (
            [[None, "Sales", None, "Cost", None], ["day", *"abab"]],
            "day,Sales a,Sales b,Cost a,Cost b",
        ),
        ([["day", 2023, None, 2024, None], [None, *"abab"]], "day,2023 a,2023 b,2024 a,2024 b"),
        ([["day", 2020, 2015, 2010, 2000]], "day,2020,2015,2010,2000"),
        ([["day", "2020Q1", "2020Q2"]], "day,2020Q1,2020Q2"),
    ],
)
def test_headers_of_two_levels_and_of_periods(write, head, names):
    table = read_table(write([*head, *([*row, *row[1:]][: len(head[0])] for row in ROWS)]))
    assert (",".join(table.frame.columns), table.rows) == (names, N)


@both_formats
def test_the_header_can_be_named(write):
    content = write([*[["remark"]] * 120, ["a", "b", "c"], HEADER, *ROWS])
    for line, names in ((121, ["a", "b", "c"]), (122, HEADER)):
        table = read_table(content, header=line)
        assert (table.frame.columns, table.rows) == (names, N)
    assert read_table(write([["a", 2019, 2020], ["b", 5, 6]]), header=0).rows == 2
    with pytest.raises(InputError, match="no line 999"):
        read_table(content, header=999)


def test_a_header_one_name_short_is_rs_and_a_decimal_comma_is_not():
    lines = [[f"car {row}", x, y] for row, (_, x, y) in enumerate(ROWS)]
    for separator in " \t;":
        design = design_of(read_table(csv_bytes([["x", "y"], *lines], separator)))
        assert (design.X[:, 0].tolist(), design.y.tolist()) == (X, Y)
    quoted = b'"id" "y"\n"1" "a" 1.5\n"2" "b" 2.5\n'
    assert read_table(quoted).frame.columns == ["row name", "id", "y"]
    with pytest.raises(InputError, match="more values"):
        read_table(b"firm,y\nA,1,5\nB,2,7\nC,3,1\n")


@pytest.mark.parametrize("write", [csv_bytes, dict])
@pytest.mark.parametrize("label", ["SD", "MAX", "ALL", "Min", "Total", "Count", "Mean"])
def test_a_last_row_is_a_total_only_if_its_numbers_are(write, label):
    ids = [f"S{row}" for row in range(N - 1)] + [label]
    assert len(design_of(table_with(write, id=ids)).y) == N
    how = {"SD": np.std, "MAX": max, "Min": min, "Count": len, "Mean": np.mean}.get(label, sum)
    x, y = ([*values[:-1], round(float(how(values[:-1])), 2)] for values in (X, Y))
    assert len(design_of(table_with(write, id=ids, x=x, y=y)).y) == N - 1


@pytest.mark.parametrize("error", ["#SPILL!", "#CALC!", "#GETTING_DATA"])
def test_a_newer_error_cell_is_a_gap_in_its_own_sheet(error):
    book = openpyxl.load_workbook(io.BytesIO(xlsx_bytes(A=[HEADER, *ROWS], B=[HEADER, *ROWS[:9]])))
    book["A"]["B2"] = error
    book["A"]["B2"].data_type = "e"
    book.save(content := io.BytesIO())
    assert read_table(content.getvalue()).frame["x"].to_list() == [None, *X[1:]]


def test_two_sheets_have_two_hashes():
    content = xlsx_bytes(A=[HEADER, *ROWS], B=[HEADER, *ROWS[:9]])
    first, second, again = (read_table(content, sheet=sheet) for sheet in ("A", "B", 2))
    assert first.sha256 != second.sha256 == again.sha256
    source = again.profile.source
    assert (source.sheet, source.file_sha256) == ("B", hashlib.sha256(content).hexdigest())


def test_a_workbooks_durations_are_days():
    waits = [dt.timedelta(hours=6 * row) for row in range(N)]
    assert table_with(xlsx_bytes, x=waits).frame["x"].to_list() == [row / 4 for row in range(N)]


def test_levels_that_differ_in_case():
    table = table_with(
        dict, region=["North", "NORTH", "South", "North"] * 9, grade=["Aa", "AA", "B"] * 12
    )
    assert design_of(table).column_names == ("x", "region=South", "grade=Aa", "grade=B")
    assert set(notes_of(table)) == {"levels_merged", "levels_differ_in_case"}


def test_named_columns_may_be_mostly_gaps():
    table = table_with(dict, x=X * 3, y=Y + [None] * 2 * N)
    assert "Only 36 of the 108 rows" in notes_of(table, predictors=["x"])["mostly_gaps"]
    with pytest.raises(InputError, match="list the predictors"):
        design_of(table)


def test_counts_are_no_pile():
    counts = np.random.default_rng(0).poisson(2, 500)
    assert not notes_of(as_table({"x": np.sqrt(np.arange(500)), "y": counts}))


LETTER = """Dear Ms Lane,

Thank you for your letter of 3 May, which we read with care.
We have looked at the model again and find that it holds in
most years. The 12 loans that you name were sold in 2019
and so are not in the book.
Please call if anything is unclear.

Yours sincerely,
The model team
"""


@pytest.mark.parametrize("text", [LETTER, LETTER.replace(",", ""), LETTER.replace("\n\n", "\n")])
def test_a_letter_is_no_table(text):
    with pytest.raises(InputError, match="holds no table"):
        read_table(text.encode())


def packaged(kind, frame, folder, **options):
    path = folder / "data"
    getattr(pyreadstat, f"write_{kind}")(frame, path, **options)
    return path.read_bytes()


@pytest.mark.parametrize("kind", ["dta", "sav", "xport"])
def test_dates_text_and_gaps_of_statistical_packages(kind, tmp_path):
    moments = [dt.datetime(2020, 1, 1, 8, row) for row in range(N)]
    columns = {"day": MONTHS, "at": moments, "x": [None, *X[1:]], "name": ["a", "b"] * 18}
    table = read_table(packaged(kind, pd.DataFrame(columns), tmp_path))
    assert table.frame.to_dict(as_series=False) == columns


@pytest.mark.parametrize(
    ("kind", "gap", "option"), [("dta", "a", "missing_user_values"), ("sav", 7, "missing_ranges")]
)
def test_value_labels_and_special_gaps(kind, gap, option, tmp_path):
    frame = pd.DataFrame({"x": [gap, *X[1:]], "area": [1, 2] * 18, "y": [1, 2, 3] * 12})
    labels = {"area": {1: "North", 2: "South"}, "y": {1: "low", 2: "fair", 3: "high"}}
    content = packaged(
        kind, frame, tmp_path, variable_value_labels=labels, **{option: {"x": [gap]}}
    )
    design = design_of(read_table(content))
    assert design.column_names == ("x", "area=North")
    assert design.y.tolist() == frame["y"].tolist()[1:]


@pytest.mark.parametrize(("unit", "days"), [("tm", MONTHS), ("tq", QUARTERS)])
@pytest.mark.parametrize("version", [114, 118])
def test_statas_periods(unit, days, version):
    frame = pd.DataFrame({"t": pd.to_datetime(days), "y": Y})
    frame.to_stata(content := io.BytesIO(), convert_dates={"t": unit}, version=version)
    assert read_table(content.getvalue()).frame["t"].to_list() == days


@pytest.mark.parametrize("kind", ["dta", "sav", "xport"])
def test_statistical_files_are_held_to_the_limits(kind, tmp_path):
    content = packaged(kind, pd.DataFrame({"x": X, "y": Y}), tmp_path)
    assert read_table(content, limits=ReadLimits(max_rows=N, max_columns=2)).rows == N
    for limit in ({"max_rows": N - 1}, {"max_columns": 1}, {"max_unpacked_bytes": 999}):
        with pytest.raises(InputError, match="limit"):
            read_table(content, limits=ReadLimits(**limit))
    with pytest.raises(InputError, match="cannot be read"):
        read_table(content[:-203])


def zipped(**files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in files.items():
            archive.writestr(name, member)
    return content.getvalue()


def test_archives():
    book = xlsx_bytes([HEADER, *ROWS])
    for content in (gzip.compress(CSV), zipped(data=CSV, README=b"Hello"), zipped(book=book)):
        assert read_table(content).frame["x"].to_list() == X
    for content, message in (
        (zipped(a=CSV, b=CSV), "one table, and this holds 'a' and 'b'"),
        (gzip.compress(gzip.compress(CSV)), "compressed"),
        (gzip.compress(CSV)[:-20], "damaged"),
        (gzip.compress(CSV * 2_000), "unpacks to more than"),
        (zipped(data=CSV * 2_000), "unpacks to more than"),
    ):
        with pytest.raises(InputError, match=message):
            read_table(content, limits=ReadLimits(max_unpacked_bytes=1_000_000))


def test_a_file_written_by_sas():
    """Anderson's irises, from the R package haven (MIT licence, copyright 2023 haven authors)."""
    packed = Path(__file__).with_name("iris.sas7bdat.gz").read_bytes()
    frame = read_table(gzip.decompress(packed)).frame
    assert frame.columns[::4] == ["Sepal_Length", "Species"]
    np.testing.assert_allclose(frame[:, :4].to_numpy(), load_iris().data)
    assert frame["Species"].unique_counts().to_list() == [50, 50, 50]
    with pytest.raises(InputError, match="SAS file"):
        read_table(gzip.decompress(packed)[:70_000])


@both_formats
@pytest.mark.parametrize("title", [[], [["Adverse scenario"]]])
@pytest.mark.parametrize("order", [1, -1])
def test_a_second_table_needs_no_empty_line(write, title, order):
    adverse = [[day, x + 100, y + 100] for day, x, y in ROWS]
    content = write([row[::order] for row in [HEADER, *ROWS, *title, HEADER, *adverse]])
    first, second = read_table(content), read_table(content, table=2)
    assert first.frame["x"].to_list() == X
    assert "table_chosen" in notes_of(first)
    assert second.frame["x"].to_list() == pytest.approx([x + 100 for x in X])


@both_formats
@pytest.mark.parametrize("between", [[], [[]]])
@pytest.mark.parametrize(
    ("keys", "firms"),
    [
        ([*range(2000, 2012)] * 3, "A" * 12 + "B" * 12 + "C" * 12),
        ([1, 2, 2, 3, 1, 2] * 2 + [1, 3, 1, 2, 2, 3] * 4, "A" * N),
        ([5, 40, 1200] * 12, "A" * 12 + "B" * 24),
        ([5.5, 40, 1200] * 4 + [7, 2.5, 13] * 4 + [8.5, 3, 70] * 4, "A" * N),
    ],
)
def test_files_joined_with_their_headers_stay_one_table(write, between, keys, firms):
    rows = [list(row) for row in zip(keys, firms, X, Y, strict=True)]
    header = ["key", "firm", "x", "y"]
    table = read_table(write([header, *rows[:12], *between, header, *rows[12:]]))
    assert table.frame["x"].drop_nulls().to_list() == X


def test_a_last_column_with_no_name_does_not_shift_the_names():
    content = "x\ty\n" + "".join(
        f"{x + at / 1000}\t{y}\t1\n" for at, (x, y) in enumerate(zip(X, Y, strict=True))
    )
    with pytest.raises(InputError, match="more values than the header"):
        read_table(content.encode())


def test_high_values_that_each_occur_once_are_no_gap_codes():
    shares = [97, 98, 99, *range(N - 3)]
    assert as_table({"share": shares, "y": Y}).frame["share"].to_list() == shares


def test_the_first_accent_may_come_late():
    lines = f"{'Bern' * 250},1.5\n" * 17_000
    table = read_table(f"town,y\n{lines}Zürich,2.5\n".encode("cp1252"))
    assert table.frame.row(-1) == ("Zürich", 2.5)
