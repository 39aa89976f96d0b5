import bz2
import csv
import hashlib
import io
import zipfile

import numpy as np
import openpyxl
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fs_engine import InputError
from fs_engine.tables import ReadLimits, Table, read_table
from tests.tables.samples import (
    csv_bytes,
    grid,
    json_bytes,
    loans,
    records,
    saved_forms,
    xlsx_bytes,
)

FORMS = saved_forms()


def columns_of(table):
    return table.frame.to_dict(as_series=False)


def parquet_bytes(columns):
    content = io.BytesIO()
    pl.DataFrame(columns).write_parquet(content)
    return content.getvalue()


@pytest.mark.parametrize("form", FORMS)
def test_every_saved_form_reads_as_the_clean_one(form):
    table = read_table(FORMS[form])
    found = columns_of(table)
    found["date"] = [date[:10] for date in found["date"]]
    assert found == loans()
    assert not table.reading.faults


def test_parquet_reads_as_written():
    assert columns_of(read_table(parquet_bytes(loans()))) == loans()


@pytest.mark.parametrize(
    ("saved", "index"),
    [
        ('{"index_columns": ["branch"]}', ["branch"]),
        ('{"index_columns": [{"kind": "range", "name": null}]}', []),
        ("not JSON", []),
    ],
)
def test_the_index_of_a_frame_saved_as_parquet_is_not_a_predictor(saved, index):
    content = io.BytesIO()
    frame = pl.DataFrame({"y": [1.5, 2.5], "branch": [7, 3]})
    frame.write_parquet(content, metadata={"pandas": saved})
    assert list(read_table(content.getvalue()).reading.not_predictors) == index


def test_a_path_and_its_bytes_give_one_table(tmp_path):
    path = tmp_path / "loans [1].xlsx"
    path.write_bytes(FORMS["csv"])
    assert columns_of(read_table(path)) == columns_of(read_table(str(path))) == loans()
    assert read_table(path).sha256 == hashlib.sha256(FORMS["csv"]).hexdigest()


def test_the_profile_shows_types_gaps_and_skipped_lines():
    content = b"Report\n\nday,kind,ok,x,none\n2024-01-31,a,TRUE,1,\n\n2024-02-01,,false,n/a,\n"
    content += b"2024-02-02,b,true,2,\nTotal,,,3,\n"
    profile = read_table(content).profile
    assert profile.rows == 3
    assert [(column.name, column.type, column.missing) for column in profile.columns] == [
        ("day", "date", 0),
        ("kind", "text", 1),
        ("ok", "boolean", 0),
        ("x", "number", 1),
        ("none", "empty", 3),
    ]
    assert [(line.line, line.reason) for line in profile.lines_skipped] == [
        (1, "above the header"),
        (2, "empty"),
        (5, "empty"),
        (8, "a totals row"),
    ]


def test_a_stored_table_opens_whole():
    content = b"Title\nx,y,z\n1.5,2,a\noops,3,b\n2.5,4,a\nSubtotal,9,\n3.5,1,b\n4.5,1,b\n"
    table = read_table(content)
    assert table.reading.faults
    assert table.reading.not_observations
    again = Table.from_bytes(table.to_bytes())
    assert again.frame.equals(table.frame)
    assert (again.sha256, again.reading) == (table.sha256, table.reading)
    with pytest.raises(InputError, match="later release"):
        Table.from_bytes(b"FSTABLE\x02" + table.to_bytes()[8:])


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"x^2,y\n1,2\n4,3\n", {"x^2": [1, 4], "y": [2, 3]}),
        (b"[x],[y]\n1,2\n4,3\n", {"[x]": [1, 4], "[y]": [2, 3]}),
        (b"PAR1,y\n1,2\n4,3\n", {"PAR1": [1, 4], "y": [2, 3]}),
        (b"y\n1.5\n2.5\n", {"y": [1.5, 2.5]}),
        (b"net loss\n1.5\n2.5\n", {"net loss": [1.5, 2.5]}),
        (b"1.5,2\n3.5,4\n", {"column 1": [1.5, 3.5], "column 2": [2, 4]}),
        (
            b"T\nfirm,2019,2020\na,5,7\nb,6,9\n",
            {"firm": ["a", "b"], "2019": [5, 6], "2020": [7, 9]},
        ),
        (b"0,1,2\n5,7,1\n6,9,3\n", {"0": [5, 6], "1": [7, 9], "2": [1, 3]}),
        (b"x,x,y\n1,2,3\n4,5,6\n", {"x (1)": [1, 4], "x (2)": [2, 5], "y": [3, 6]}),
        (b",y\n0,3\n1,6\n", {"column 1": [0, 1], "y": [3, 6]}),
        (b'"net\nloss",x\n1,2\n3,4\n', {"net loss": [1, 3], "x": [2, 4]}),
        (b'size,y\n5" disk,1\n3" disk,2\n', {"size": ['5" disk', '3" disk'], "y": [1, 2]}),
        (b"tags,y\na;b,1.5\nc;d,2.5\n", {"tags": ["a;b", "c;d"], "y": [1.5, 2.5]}),
        (b"a, b;c, d\n1,5;2,5\n3,5;4,5\n", {"a, b": [1.5, 3.5], "c, d": [2.5, 4.5]}),
        (b"x,y\n1,2,\n3,4,\n", {"x": [1, 3], "y": [2, 4]}),
        (b"x,y\n1,2\n3\n", {"x": [1, 3], "y": [2, None]}),
        (b"x,y\nNA,NA\n1,2\n3,4\n", {"x": [None, 1, 3], "y": [None, 2, 4]}),
        (b"# Source: a job\nx,y\n1,2\n3,4\n", {"x": [1, 3], "y": [2, 4]}),
        (b"Source,a job\nRows,2\n\nx,y\n1,2\n3,4\n5,9\n", {"x": [1, 3, 5], "y": [2, 4, 9]}),
        (b"Source,a job\nx,y\n1,2\n3,4\n", {"x": [1, 3], "y": [2, 4]}),
        (b"'x', 'y'\n7, .5\n9, 4\n", {"x": [7, 9], "y": [0.5, 4]}),
        (b"x,y\nkg,m\n1,2\n3,4\n", {"x": [1, 3], "y": [2, 4]}),
        (b"  x    y\n  1  2.5\n 10  3.5\n", {"x": [1, 10], "y": [2.5, 3.5]}),
    ],
)
def test_layouts(content, expected):
    assert columns_of(read_table(content)) == expected


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", ["Région", "Île-de-France", "Côte d’Azur"]),
        ("cp1252", ["Größe", "Süd", "Köln"]),
        ("cp1252", ["Año", "Cataluña", "Andalucía"]),
        ("cp1251", ["Регион", "Москва", "Новосибирская область"]),
        ("shift_jis", ["地域", "東京都", "おおさか"]),
        ("gbk", ["地区", "北京市", "上海市"]),
    ],
)
def test_legacy_encodings(encoding, words):
    columns = {words[0]: words[1:] * 20, "y": loans()["loss"]}
    content = csv_bytes(grid(columns)).decode().encode(encoding)
    assert columns_of(read_table(content)) == columns


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b" \n,,\n", "empty"),
        (b"x,y\n", "no rows"),
        (b"[]", "no rows"),
        (xlsx_bytes([]), "empty"),
        (xlsx_bytes([["x", "y"]]), "no rows"),
        (b"x,y\n1,2\n3,4,5\n6,7\n", "Line 3 has more values"),
        (b"x,y\n" + b"1,2\n" * 300 + b"3,4,5\n", "Line 302 has more values"),
        (b'x,y,z\n1,2,a\n3,4,"b\n5,6,c\n', "Line 3 opens a quote"),
        (b'[{"x": 1},]', "not valid JSON at line 1"),
        (b"[1, 2, 3]", "Row 0 is not an object"),
        (b'{"x": [1, 2], "y": [1]}', "differ in length"),
        (b'{"a": [{"x": 1}], "b": [{"x": 2}, {"x": 3}]}', "not hold one table"),
        (bz2.compress(b"x,y\n1,2\n"), "compressed"),
        (b"%PDF-1.7", "not CSV"),
        (b"<html><table>", "HTML"),
        (FORMS["xlsx"][:900], "damaged"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "password"),
        (parquet_bytes(loans())[:-30], "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(content, message):
    with pytest.raises(InputError, match=message):
        read_table(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv.*No such file"):
        read_table(tmp_path / "absent.csv")


def test_a_sheet_is_chosen_by_name_or_number():
    content = xlsx_bytes(Loans=grid(loans()), Other=[["a", "b"], [1, 2]])
    for sheet in (" other", "2"):
        assert columns_of(read_table(content, sheet=sheet)) == {"a": [1], "b": [2]}
    table = read_table(content)
    assert table.profile.sheet == "Loans"
    assert "'Loans' was read" in table.reading.notes[0].text
    with pytest.raises(InputError, match=r"no sheet 'Nope'\. The sheets are 'Loans' and 'Other'"):
        read_table(content, sheet="Nope")


def test_a_workbook_keeps_every_digit_also_beside_text():
    values = [0.123456789012345, 1e-12, 1.7e12 + 0.5, 1.234]
    table = read_table(xlsx_bytes(grid({"x": values, "y": [*values[:3], "2,5"]})))
    assert columns_of(table) == {"x": values, "y": [*values[:3], 2.5]}


def test_a_large_file_is_read_as_a_small_one_is():
    frame = pl.DataFrame({"x": np.arange(250_000) / 7, "count": np.arange(250_000)})
    frame[4, "x"] = frame[150_000, "x"] = None
    content = frame.write_csv(null_value="NA").encode()
    assert read_table(content).frame.equals(frame)
    assert read_table(content.replace(b",199999\n", b",0.5\n")).frame["count"][199_999] == 0.5
    fault = read_table(content.replace(b",199999\n", b",oops\n")).reading.faults["count"]
    assert "line 200001 (data row 199999)" in fault


def test_a_file_too_large_to_copy_is_read_in_place(tmp_path):
    frame = pl.DataFrame({"x": np.arange(170_000) / 7, "note": "é" * 45})
    frame.write_csv(path := tmp_path / "large [1].csv")
    table = read_table(path)
    assert path.stat().st_size > 2**24
    assert table.frame.equals(frame)
    assert table.sha256 == hashlib.sha256(path.read_bytes()).hexdigest()


def far_cell_workbook():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["BXX1048576"] = 1
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def padded_workbook():
    content = io.BytesIO(FORMS["xlsx"])
    with zipfile.ZipFile(content, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * 2_000_000)
    return content.getvalue()


@pytest.mark.parametrize(
    "content",
    [FORMS["csv"], FORMS["xlsx"], FORMS["json rows"], parquet_bytes(loans())],
    ids=["csv", "xlsx", "json", "parquet"],
)
def test_rows_and_columns_are_limited_exactly(content):
    assert read_table(content, limits=ReadLimits(max_rows=40, max_columns=8)).rows == 40
    with pytest.raises(InputError, match="limit of 39 rows"):
        read_table(content, limits=ReadLimits(max_rows=39))
    with pytest.raises(InputError, match="limit of 7 columns"):
        read_table(content, limits=ReadLimits(max_columns=7))


@pytest.mark.parametrize(
    "make",
    [
        padded_workbook,
        far_cell_workbook,
        lambda: parquet_bytes({"x": [f"{row}" + "a" * 100_000 for row in range(20)]}),
        lambda: parquet_bytes({"x": ["a" * 10_000] * 1_000}),
        lambda: csv_bytes([[f"x{column}" for column in range(500)], [1] * 500]) + b"\n" * 50_000,
        lambda: json_bytes([{f"x{row}": 1} for row in range(1_000)]),
    ],
)
def test_a_small_file_that_unpacks_to_a_large_one_is_refused(make):
    with pytest.raises(InputError, match="unpacks to more than the limit of 1,000,000 bytes"):
        read_table(make(), limits=ReadLimits(max_unpacked_bytes=1_000_000))


def test_json_nesting_is_limited_but_brackets_in_text_are_not():
    with pytest.raises(InputError, match="limit of 20 levels"):
        read_table(b"[" * 100_000)
    texts = ["[" * 50, '\\"' + "{" * 50 + "\\"]
    assert columns_of(read_table(json_bytes(records({"t": texts})))) == {"t": texts}


@given(
    st.lists(st.tuples(st.floats(-1e90, 1e90), st.text("ab ,;\t\"'\n", max_size=6)), min_size=3),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_a_csv_writer_wrote_comes_back(rows, separator, quoting):
    columns = {"x": [x for x, _ in rows], "text": [f"<{text}>" for _, text in rows]}
    content = csv_bytes(grid(columns), separator, quoting=quoting)
    assert columns_of(read_table(content, decimal=".")) == columns


@pytest.mark.parametrize("form", ["untidy", "german", "xlsx", "json rows", "parquet"])
def test_a_damaged_file_is_read_or_refused_but_never_a_crash(form):
    whole = FORMS.get(form) or parquet_bytes(loans())
    random, outcomes = np.random.default_rng(0), []
    for _ in range(25):
        content = bytearray(whole)
        for position in random.integers(len(content), size=3):
            content[position] = random.choice(list(b'",;\n\r\0[{-9x'))
        try:
            outcomes.append(read_table(bytes(content)).rows > 0)
        except InputError as error:
            outcomes.append(bool(str(error)))
    assert all(outcomes)
