"""Files whose values are easily taken for something else."""

import datetime as dt
import io
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.io.sas.sas_constants import sas_date_formats, sas_datetime_formats
from sklearn.linear_model import LogisticRegression

from fs_engine import InputError
from fs_engine.api.fitted import with_fitted_models
from fs_engine.design import build_design
from fs_engine.spec import Spec
from fs_engine.tables import ReadLimits, Table, as_table, read_table
from tests.tables.samples import csv_bytes
from tests.tables.test_downloads import (
    CSV,
    MONTHS,
    N,
    X,
    Y,
    design_of,
    notes_of,
    packaged,
    table_with,
    zipped,
)

CASES = Path(__file__).with_name("cases")


@pytest.mark.parametrize(
    ("file", "response", "predictors", "rows", "coefficients"),
    [
        ("fixed_width_blank.txt", "rate", ["term", "ltv"], 59, [0.719288, 1.98454, 0.106603]),
        ("zero_padded.csv", "rate", None, 300, [5.80164, 0.0102838, -0.00272356]),
        ("level_spelling.csv", "y", None, 60, [1.36656, 1.97147, 0.0954172, -0.0420104]),
        ("spss_portable.por", "y", ["a", "b"], 60, [0.639448, 1.96222, 0.111277]),
        (
            "spaces_then_tab.data",
            "column 3",
            ["column 1", "column 2"],
            160,
            [0.943955, 1.99362, 0.101803],
        ),
    ],
)
def test_the_least_squares_fit_is_that_of_the_clean_data(
    file, response, predictors, rows, coefficients
):
    design = build_design(read_table(CASES / file), Spec(response=response, predictors=predictors))
    fit = np.linalg.lstsq(np.column_stack([np.ones(rows), design.X]), design.y, rcond=None)[0]
    assert fit == pytest.approx(coefficients, rel=1e-5)


@given(
    st.sets(st.tuples(st.integers(0, N - 1), st.integers(0, 3)), max_size=20),
    st.sampled_from("<>"),
    st.sampled_from(["\n", "\r\n"]),
)
def test_a_blank_in_aligned_text_is_a_gap_in_its_column(blanks, side, end):
    rows = [
        [x, "ab"[at % 2] * (1 + at % 4), y, at * 7 % 19]
        for at, (x, y) in enumerate(zip(X, Y, strict=True))
    ]
    for row, column in blanks:
        rows[row][column] = None
    lines = [["x", "kind", "y", "age"], *rows]
    text = end.join("".join(f"{'' if c is None else c:{side}7}" for c in line) for line in lines)
    expected = [tuple(row) for row in rows if row != [None] * 4]
    assert read_table(text.encode()).frame.rows() == expected


def test_a_short_line_that_is_not_aligned_is_refused_but_a_note_is_not():
    lines = [["x", "y", "z"], *([x, y, at] for at, (x, y) in enumerate(zip(X, Y, strict=True)))]
    assert read_table(csv_bytes([*lines, [], ["Source:", "ledger"]], " ")).rows == N
    lines[5][1] = None
    with pytest.raises(InputError, match="Line 6 has 2 of the 3 values"):
        read_table(csv_bytes(lines, " "))


def test_no_break_spaces_are_spaces_unless_they_mark_thousands():
    content = "x\xa0 y\n1.5\xa0 2\xa0500\n2.5 \xa03\xa0500\n".encode()
    assert read_table(content).frame.to_dicts() == [{"x": 1.5, "y": 2500}, {"x": 2.5, "y": 3500}]


def test_numpys_comment_mark_is_no_name():
    np.savetxt(content := io.BytesIO(), np.column_stack([X, Y]), header="x y")
    assert read_table(content.getvalue()).frame.to_dict(as_series=False) == {"x": X, "y": Y}


def test_tabs_among_spaces_separate_but_spaces_in_a_tsv_do_not():
    assert read_table(CASES / "spaces_then_tab.data").frame.row(2)[2:] == (15.9, "small red car")
    rows = [["store name", "x", "y"], *(["Store 12", x, y] for x, y in zip(X, Y, strict=True))]
    assert read_table(csv_bytes(rows, "\t")).frame.row(0) == ("Store 12", X[0], Y[0])


@pytest.mark.parametrize("width", [3, 7])
@pytest.mark.parametrize("values", [[0, 6, 25], [36, 60, 120], [5_000, 12_500, 900]])
def test_padded_quantities_are_numbers(values, width):
    table = table_with(csv_bytes, amount=[f"{value:0{width}}" for value in values] * 12)
    assert design_of(table).X[:, 1].tolist() == values * 12


def test_padded_numbers_keep_their_zeros_as_ids_and_levels():
    units = [f"{at:03}" for at in range(N)]
    table = table_with(csv_bytes, unit=units, area=["01", "02", "07"] * 12)
    table = Table.from_bytes(table.to_bytes())
    assert "categorical" in notes_of(table, id="unit")["zero_padded"]
    design = design_of(table, id="unit", categorical=["area"])
    assert (design.ids.to_list(), design.column_names) == (units, ("x", "area=02", "area=07"))
    assert build_design(table, Spec(formula="y ~ C(area)")).column_names[0].endswith("=02")


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("place", ["02134", "10001", "00501"]),
        ("postcode", ["0800", "2000", "3000"]),
        ("branch", ["001", "012", "103"]),
        ("purpose", ["01", "02", "10"]),
        ("ProductNo", ["01", "02", "03"]),
    ],
)
def test_postcodes_and_other_codes_stay_levels(name, cells):
    design = design_of(table_with(csv_bytes, **{name: cells * 12}))
    assert set(design.column_names[1:]) == {f"{name}={cell}" for cell in sorted(cells)[1:]}


@pytest.mark.parametrize(
    ("codes", "others"),
    [
        ([-7] * 9 + [-8], range(60)),
        ([-8] * 5, range(0, 5_000, 100)),
        ([-3] * 6 + [-4, -5], [0, 1, 2]),
        ([-7, -8, -9] * 5, [-1, 0, 1, 2, 3]),
        ([96, 98, 98], range(5)),
        ([96] * 3, range(5)),
        ([997, 998] * 2, range(120)),
        ([9_998] * 2, range(1990, 2024)),
        ([99] * 2, [3, 6, 9, 12]),
        ([-9] * 5, range(-2, 60)),
    ],
)
def test_bureau_codes_are_gaps(codes, others):
    values = [*others] * 3
    assert as_table({"x": codes + values}).frame["x"].to_list() == [None] * len(codes) + values


@pytest.mark.parametrize(
    "values",
    [
        [96, 96, 98, 98, *range(21, 80)],
        [*range(-8, 20)] * 6,
        [-7, -7, *range(40)],
        [-7, 0, 7, 14] * 6,
        [-7] * 6 + [-0.4, -3.5, -12, 0.3, 1.1, 2],
        [12, 24, 12, 24, 96] * 6,
        [6, 12, 18, 24, 96] * 6,
        [-6, -3, 0, 3, 6, 9] * 6,
        [-6, -2, 0, 1, 2, 3] * 6,
        [96, 97, 98] * 3 + [*range(60, 96, 2)],
    ],
)
def test_honest_values_that_look_like_codes_stay(values):
    assert as_table({"x": values}).frame["x"].to_list() == values


@pytest.mark.parametrize(("code", "typo"), [(-7, -12), (-9, -2), (-8, -40), (98, 90), (-99, -50)])
def test_one_typo_does_not_turn_codes_into_numbers(code, typo):
    values = [typo, *[*range(10)] * 10]
    assert as_table({"x": [code] * 9 + values}).frame["x"].to_list() == [None] * 9 + values


def test_equal_spellings_are_one_level_and_near_ones_are_named():
    cells = ["North East"] * 2 + ["North\xa0 east", "\uff2eorth East", "North-East", "Zürich"]
    table = table_with(dict, area=[*cells, "Zurich", "BB+", "BB-", "BB", "1.5", "15"] * 3)
    assert len(design_of(table).column_names) == 1 + 8
    assert notes_of(table)["levels_nearly_alike"].startswith(
        "In 'area', these differ only in accents, spaces or punctuation: "
        "'North East' and 'North-East'; 'Zurich' and 'Zürich'. "
    )


@pytest.mark.parametrize("frequency", ["M", "Q", "W", "D"])
def test_pandas_periods_and_intervals(frequency):
    periods = pd.Series(pd.period_range("2020-01-06", periods=N, freq=frequency))
    bands = pd.arrays.IntervalArray.from_tuples([(0.0, 4.5), (4.5, 9.0), None] * 12)
    frame = pd.DataFrame({"t": periods.mask(periods.index == 2), "band": bands, "x": X, "y": Y})
    used = frame.dropna()["t"].dt.start_time.dt.date.tolist()
    for table in (
        as_table(frame),
        as_table(pl.from_pandas(frame)),
        read_table(frame.to_parquet()),
        read_table(frame.set_index("t").to_parquet()),
    ):
        design = design_of(table, time="t")
        assert design.times.to_list() == used
        assert design.column_names == ("band=(4.5, 9.0]", "x")


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8"])
def test_a_transport_file_with_accents(encoding, tmp_path):
    frame = pd.DataFrame({"town": ["Z#rich", "Gen@ve", "Bern"] * 12, "y": Y})
    content = packaged("xport", frame, tmp_path, column_labels=["Z#rich", "Loss"])
    for marked, word in ((b"Z#rich", "Zürich"), (b"Gen@ve", "Genève")):
        content = content.replace(marked, word.encode(encoding)[:6])
    expected = ["Zürich", "Genève"] if encoding == "latin-1" else ["Züric", "Genèv"]
    assert read_table(content).frame["town"][:2].to_list() == expected


def test_sas_formats_tell_dates(tmp_path):
    def read(formats, values):
        frame = pd.DataFrame({f"c{at}": values for at in range(len(formats))})
        shown = {name: f"{form}9." for name, form in zip(frame, formats, strict=True)}
        table = read_table(packaged("xport", frame, tmp_path, variable_format=shown))
        return {tuple(column) for column in table.frame}

    days = np.array([(month - dt.date(1960, 1, 1)).days for month in MONTHS], float)
    moments = [form for form in sas_datetime_formats if form != "TOD"]
    assert read(sas_date_formats, days) == read(moments, days * 86_400) == {tuple(MONTHS)}
    assert read(["YEARS", "DAYSF", "DTIGRP", "TIMEPT", "BEST"], days) == {tuple(days)}


@pytest.mark.parametrize("kind", ["dta", "sav"])
@pytest.mark.parametrize(("codes", "by_default"), [((1, 2), "Late"), ((1, 0), "Paid")])
def test_an_event_is_shown_by_its_label_and_asked_for_by_either(kind, codes, by_default, tmp_path):
    paid, late = codes
    frame = pd.DataFrame({"x": X, "y": [paid, paid, late] * 12})
    labels = {"y": {paid: "Paid", late: "Late"}}
    table = read_table(packaged(kind, frame, tmp_path, variable_value_labels=labels))
    assert design_of(table).outcome.event == by_default
    for event in (late, str(late), "Late", "late"):
        outcome = design_of(table, event=event).outcome
        assert (outcome.event, outcome.non_event) == ("Late", "Paid")
        assert outcome.y.tolist() == [0, 0, 1] * 12
    with pytest.raises(InputError, match="'Late'"):
        design_of(table, event=5)


@pytest.mark.parametrize("classes", [[1, 1, 2], ["Paid", "Paid", "Late"]])
def test_a_classifier_may_know_a_labelled_response_by_code_or_by_label(classes, tmp_path):
    frame = pd.DataFrame({"x": X, "y": [1, 1, 2] * 12})
    labels = {"y": {1: "Paid", 2: "Late"}}
    table = read_table(packaged("dta", frame, tmp_path, variable_value_labels=labels))
    model = LogisticRegression().fit(frame[["x"]], classes * 12)
    with_chances, _ = with_fitted_models(table, {"response": "y", "models": [model]})
    assert with_chances.frame[:, -1].mean() == pytest.approx(1 / 3, abs=0.01)


def tarred(mode, **files):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode=mode) as archive:
        for name, member in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(member)
            archive.addfile(entry, io.BytesIO(member))
    return content.getvalue()


@pytest.mark.parametrize("name", ["licensed_drivers.csv", "./a.csv", "metadata/license_fees.csv"])
@pytest.mark.parametrize("beside", [[], ["LICENSE", "README.txt", "./._a.csv", ".DS_Store"]])
def test_the_table_of_an_archive_may_have_any_name(name, beside):
    files = dict.fromkeys(beside, b"Hello") | {name: CSV}
    for content in (zipped(**files), tarred("w:gz", **files), tarred("w", **files)):
        assert read_table(content).frame.equals(read_table(CSV).frame)


def test_a_tar_archive_holds_one_whole_table_within_the_limits():
    for content, message in (
        (tarred("w:gz", a=CSV, b=CSV), "one table, and this holds 'a' and 'b'"),
        (tarred("w", a=CSV)[:900], "damaged"),
        (tarred("w:gz", a=CSV * 2_000), "unpacks to more than"),
    ):
        with pytest.raises(InputError, match=message):
            read_table(content, limits=ReadLimits(max_unpacked_bytes=1_000_000))


def test_arff_is_refused_as_such():
    content = b"% A remark\n" * 300 + b"\n@RELATION toy\n@attribute y numeric\n@data\n1\n2\n"
    with pytest.raises(InputError, match=r"ARFF\. Save it as CSV"):
        read_table(content)
