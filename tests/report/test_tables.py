"""Tables hold the result's numbers, and their CSV is inert."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fs_engine.report import ReportTable, tables_of
from fs_engine.report import table as cell
from fs_engine.report.table import Column
from tests.report.samples import FORMULA, OUTLIERS, SCRIPT


def records(table):
    return [dict(zip(table.columns, row, strict=True)) for row in table.rows]


def parsed(table):
    return list(csv.reader(io.StringIO(table.csv()), quoting=csv.QUOTE_MINIMAL))


def test_every_table_is_rectangular_with_names_of_its_own(result):
    for key, table in tables_of(result).items():
        assert table.rows, key
        assert len(set(table.columns)) == len(table.columns), key
        assert {len(row) for row in parsed(table)} == {len(table.columns)}, key
        assert len(parsed(table)) == 1 + len(table.rows), key


def test_outliers_come_furthest_first_under_their_own_ids(result):
    rows, model = records(tables_of(result)["model-0-outliers"]), result.models[0]
    assert sorted(row["Row"] for row in rows) == OUTLIERS
    assert (rows[0]["Row"], rows[0]["Id"], rows[0]["Time"]) == (0, FORMULA, "2021-01-01")
    sizes = [abs(row["Scaled residual"]) for row in rows]
    assert sizes == sorted(sizes, reverse=True)
    assert rows[0]["Entry step"] == model.rows.entry_step[0] == 119


def test_each_figure_stands_under_the_rows_that_it_is_from(result):
    model, tables = result.models[0], tables_of(result)
    term = next(row for row in records(tables["model-0-regression"]) if row["Term"] == SCRIPT)
    assert term["t (all rows)"] == model.regression.all_rows.terms[SCRIPT].t
    assert term["t (without outliers)"] == model.regression.without_outliers.terms[SCRIPT].t
    verdict = next(row for row in records(tables["model-0-verdicts"]) if row["Predictor"] == SCRIPT)
    assert verdict["p (all rows)"] == model.predictors[SCRIPT].all_rows.p
    assert verdict["p (without outliers)"] == model.predictors[SCRIPT].without_outliers.p
    score = records(tables["scorecard"])[0]
    assert score["RMSE (all rows)"] == result.scorecard[0].accuracy_all_rows.rmse
    assert score["RMSE (without outliers)"] == result.scorecard[0].accuracy.rmse


def test_the_robust_regression_has_each_estimator_at_its_customary_level(result):
    trace = result.models[0].robust_trace
    term = records(tables_of(result)["model-0-robust-regression"])[1]
    for name, fit in (
        ("lts at 0.5", trace.lts[0]),
        ("s at 0.5", trace.s[0]),
        ("mm at 0.95", trace.mm[1]),
    ):
        assert term[f"Coefficient ({name})"] == fit.coefficients[term["Term"]]
        assert term[f"t ({name})"] == fit.t[term["Term"]]


def test_a_formula_is_text_in_csv_and_a_negative_number_is_a_number(result):
    table = tables_of(result)["model-0-outliers"]
    assert f'"\'{FORMULA}"' in table.csv()
    assert '"a;=2+2"' in table.csv()
    residual = next(row["Scaled residual"] for row in records(table) if row["Row"] == 2)
    assert residual < 0
    assert f",{residual!r}," in table.csv()


@given(st.text(" \t\r\n\"',;\ufeff\u3000", max_size=3), st.sampled_from("=+-@\uff1d"), st.text())
def test_no_text_reaches_a_spreadsheet_as_a_formula(lead, start, rest):
    text = lead + start + rest
    lines = parsed(ReportTable("", lambda: [Column(text, [text])]))
    assert len(lines) == 2
    for (value,) in lines:
        assert not value.lstrip("\ufeff").lstrip().startswith(tuple("=+-@\uff1d\t\r"))


@pytest.mark.parametrize(
    ("format", "value", "shown"),
    [
        (cell.number, 19650.01, "19,650"),
        (cell.number, 999.96, "1000"),
        (cell.number, -0.044961, "-0.04496"),
        (cell.number, 1e15, "1.000e+15"),
        (cell.statistic, -0.001, "0.00"),
        (cell.chance, 1e-9, "<0.001"),
        (cell.share, 1e-6, "<0.1%"),
    ],
)
def test_numbers_are_rounded_for_reading(format, value, shown):
    assert format(value) == shown
