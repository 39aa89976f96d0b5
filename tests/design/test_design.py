import datetime as dt

import numpy as np
import pandas as pd
import pytest

from fs_engine import InputError
from fs_engine.design import build_design, describe, points, resolved_spec
from fs_engine.spec import Spec
from fs_engine.tables import as_table, read_table
from tests.reference import FSDA_SETS, load_fsda
from tests.tables.samples import csv_bytes, grid, loans

N = 60


def plain(n=N, seed=0, **extra):
    x, z, noise = np.random.default_rng(seed).normal(size=(3, n))
    return {"y": 1 + 2 * x - z + noise, "x": x, "z": z} | extra


def design_of(columns, **spec):
    return build_design(as_table(columns), Spec(**{"response": "y"} | spec))


def whole(low, high, n=N):
    return np.random.default_rng(1).integers(low, high, n)


def test_names_match_whatever_their_case_and_spaces():
    spec = Spec(response=" LOSS", predictors=["Income ", "REGION"], time="Date", id="Loan Id")
    resolved = resolved_spec(spec, build_design(as_table(loans()), spec))
    assert (resolved.response, resolved.time, resolved.id) == ("loss", "date", "loan_id")
    assert (resolved.predictors, resolved.categorical) == (["income", "region"], ["region"])


def test_a_resolved_spec_gives_the_same_design():
    table, spec = as_table(loans()), Spec(response="loss", time="date")
    design = build_design(table, spec)
    again = build_design(table, resolved_spec(spec, design))
    assert again.terms == design.terms
    assert np.array_equal(again.X, design.X)


@pytest.mark.parametrize(
    ("spec", "field", "message"),
    [
        ({"response": "w"}, "response", "no column 'w'. The columns are 'y', 'x', 'z', 'Ab', 'aB'"),
        ({"predictors": ["x", "w"]}, "predictors", "no column 'w'"),
        ({"time": "w"}, "time", "no column 'w'"),
        ({"id": "w"}, "id", "no column 'w'"),
        ({"predictors": ["ab"]}, "predictors", "could mean any of 'Ab' and 'aB'"),
        ({"predictors": ["x", "X"]}, "predictors", "twice"),
        ({"predictors": ["y"]}, "predictors", "both the response and a predictor"),
        ({"predictors": ["x"], "categorical": ["z"]}, "categorical", "not a predictor"),
        ({"predictors": ["day"]}, "predictors", "holds dates"),
        ({"response": "day"}, "response", "must hold numbers"),
    ],
)
def test_a_spec_that_does_not_fit_the_data_is_refused(spec, field, message):
    columns = plain(Ab=whole(0, 9), aB=whole(0, 5), day=pd.date_range("2024-01-01", periods=N))
    with pytest.raises(InputError, match=message) as refusal:
        design_of(columns, **spec)
    assert refusal.value.field == field


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("t", np.arange(N), "row counter"),
        ("t", np.random.default_rng(0).permutation(N) + 1.0, "row counter"),
        ("loan", np.delete(np.arange(1001, 1004 + N), [3, 9, 20]), "row counter"),
        ("CustomerID", whole(1, 20), "an id"),
        ("account_no", whole(10**7, 10**8), "an id"),
        ("LOANID", whole(1, 20), "an id"),
        ("Loan #", whole(1, 20), "an id"),
        ("Kontonummer", whole(10**7, 10**8), "an id"),
        ("customer", whole(10**7, 10**8), "an id"),
        ("period", whole(202401, 202412), "dates"),
        ("in_default", ["Y", None] * (N // 2), "one value, and gaps"),
        ("deal", [f"D-{row}" for row in range(N)], "an id"),
        ("deal", [f"{row * 37:06d}" for row in range(N)], "an id"),
        ("comment", [f"called on day {row}" for row in range(N)], "free text"),
        ("comment", ["late payer", "see the file", *[None] * (N - 2)], "free text"),
        ("day", [f"1/{row % 9 + 1}/2024" for row in range(N)], "dates"),
        ("day", whole(20240101, 20240129), "dates"),
        ("report_date", whole(45_000, 45_400), "dates"),
        ("currency", ["EUR"] * N, "constant"),
        ("blank", [None] * N, "no values"),
    ],
)
def test_what_is_no_predictor_is_left_out_with_a_reason(name, values, reason):
    report = describe(design_of(plain(**{name: values})))
    assert (report.predictors, report.rows_used) == (["x", "z"], N)
    [left_out] = report.columns_left_out
    assert left_out.column == name
    assert reason in left_out.reason


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("income", np.sort(whole(20_000, 90_000))),
        ("paid", whole(10**7, 10**8)),
        ("loan", whole(200_000, 210_000)),
        ("year", np.arange(1960, 1960 + N)),
        ("age", np.arange(18, 18 + N)),
        ("amount_paid", whole(0, 10**6)),
        ("price_index", whole(100, 10**4)),
        ("number_of_loans", whole(0, 9)),
        ("timestamp", 1_700_000_000_000 + whole(0, 10**9)),
    ],
)
def test_whole_numbers_that_measure_something_are_predictors(name, values):
    assert design_of(plain(**{name: values})).column_names == ("x", "z", name)


def test_a_counter_is_used_when_named_or_alone():
    columns = plain(trend=np.arange(1, N + 1))
    assert design_of(columns, predictors=["trend"], time="trend").column_names == ("trend",)
    assert design_of({"y": columns["y"], "x": np.arange(N)}).column_names == ("x",)
    with pytest.raises(InputError, match=r"No column can serve.*'id' is left out"):
        design_of({"y": columns["y"], "id": np.arange(N)})


@pytest.mark.parametrize("name", FSDA_SETS)
def test_the_reference_sets_keep_their_predictors(reference, name):
    X, y, stored = load_fsda(name, transformed=False)
    table = read_table(reference / "fsda" / stored["data"])
    named = build_design(table, Spec(response=stored["response"], predictors=stored["predictors"]))
    assert np.array_equal(named.X, X)
    assert np.array_equal(named.y, y)
    if name != "poison":  # Its file has an indicator for every level.
        left_out = build_design(table, Spec(response=stored["response"])).columns_left_out
        assert [column.column for column in left_out] == (["time"] if name == "ozone" else [])


def test_rows_are_put_in_time_order_and_keep_their_numbers():
    order = np.random.default_rng(0).permutation(N)
    days = [dt.date(2023, 12, 20) + dt.timedelta(days=int(day)) for day in order]
    columns = plain(day=[f"{day:%d/%m/%Y}" for day in days], key=np.arange(N) + 0.0)
    design = design_of(columns, time="day", id="key")
    assert design.rows.tolist() == np.argsort(order).tolist()
    assert np.array_equal(design.y, columns["y"][design.rows])
    assert design.times_at(np.array([0, 12])) == ["2023-12-20", "2024-01-01"]
    assert design.ids_at(np.array([0])) == [str(design.rows[0])]
    assert design.X.flags.c_contiguous


def test_the_spec_settles_day_and_month():
    columns = plain(12, day=[f"01/{month:02d}/2024" for month in range(1, 13)])
    with pytest.raises(InputError, match="day and month"):
        design_of(columns, time="day")
    assert points(design_of(columns, time="day", date_format="%d/%m/%Y")).time[1] == "2024-02-01"
    assert design_of(columns).column_names == ("x", "z")


def test_levels_are_encoded_against_the_most_frequent():
    grade = pd.Categorical([*"b" * 30, *"c" * 9, *"a" * 20, "d"], categories=[*"abcde"])
    columns = plain(grade=pd.Series(grade), flag=whole(0, 4) > 2, branch=np.arange(N) % 3 * 5 + 5)
    design = design_of(columns, categorical=["branch"])
    names = ("grade=a", "grade=c", "grade=d", "flag=true", "branch=10", "branch=15")
    assert design.column_names[2:] == names
    assert np.array_equal(design.X[:, 2:5], np.array(grade)[:, None] == np.array([*"acd"]))
    assert describe(design).levels["grade"] == [*"bacd"]
    assert points(design).levels["grade"] == list(grade)


def test_a_level_whose_rows_are_all_set_aside_is_dropped():
    columns = plain(grade=["c", *"ab" * 29, "a"])
    columns["x"][0] = np.nan
    assert design_of(columns).terms[-1].levels == ("a", "b")


def test_a_stray_word_stops_only_a_search_that_uses_its_column():
    columns = plain(term=[*"123" * 19, "1", "4+", "4+"])
    with pytest.raises(InputError, match=r"'term' holds numbers, but row 58 has '4\+'"):
        design_of(columns)
    assert design_of(columns, predictors=["x"]).X.shape == (N, 1)
    assert design_of(columns, categorical=["term"]).terms[-1].levels == ("1", "2", "3", "4+")


def test_gaps_are_set_aside_with_reasons_under_the_files_row_numbers():
    columns = {name: values.tolist() for name, values in plain().items()}
    columns |= {"kind": [*"ab" * 30], "unused": [None] * 50 + [0.5, 1.5] * 5}
    columns["y"][3], columns["x"][3], columns["z"][7], columns["kind"][9] = "", "n/a", "-inf", ""
    table = read_table(csv_bytes([["A title"], *grid(columns)]))
    design = build_design(table, Spec(response="y", predictors=["x", "z", "kind"]))
    assert [(row.row, row.reason) for row in design.rows_dropped] == [
        (3, "missing value in 'y'; missing value in 'x'"),
        (7, "infinite value in 'z'"),
        (9, "missing value in 'kind'"),
    ]
    assert design.y.tolist() == [columns["y"][row] for row in design.rows]
    with pytest.raises(InputError, match="'unused' is missing or infinite in 50 of the 60 rows"):
        build_design(table, Spec(response="y"))


def test_descriptive_statistics_agree_with_pandas():
    frame = pd.DataFrame(plain())
    frame["x"], frame["z"] = 1.7e12 + (1e6 * frame["x"]).round(), 1e-9 * frame["z"]
    report = describe(design_of(frame))
    for name, values in frame.items():
        sd = values.std()
        expected = [values.mean(), sd, sd / abs(values.mean()), values.min(), values.max()]
        assert list(report.summary[name].model_dump().values()) == pytest.approx(
            expected, abs=0, rel=1e-9
        )
    assert pd.DataFrame(report.correlation).to_numpy() == pytest.approx(frame.corr().to_numpy())


def test_points_of_a_large_design_are_a_sample_with_the_rows_asked_for():
    design = design_of(plain(20_000))
    shown = points(design, np.array([1, 2, 19_998]))
    assert {1, 2, 19_998} < set(shown.row)
    assert 3_000 <= len(shown.row) <= 3_003
    assert shown.values["y"] == design.y[shown.row].tolist()


def test_categories_that_follow_from_each_other_are_named():
    columns = plain(city=[*"abcd" * 15], country=[*"ppqq" * 15])
    with pytest.raises(InputError, match="'country' is a copy of 'city', or follows from it"):
        design_of(columns)
