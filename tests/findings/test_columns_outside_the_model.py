"""A result travels, so it holds no value of a column that the user did not put in it."""

import json
import re

import numpy as np
import polars as pl
import pytest

from fs_client.mlflow_entries import params_of, tags_of
from fs_engine import InputError, analyse, compare, read_table
from fs_engine.design import build_design
from fs_engine.findings.segments.describer import Describer
from fs_engine.findings.segments.traits import rows_meeting
from fs_engine.report import render_report
from fs_engine.spec import parse_spec
from fs_engine.tables import as_table

CUSTOMER = np.repeat(np.arange(60), 6)
IS_ODD = CUSTOMER < 3
BROKER = np.where(IS_ODD, 0, 1 + CUSTOMER % 4)
# Each spare column's values, and a pattern that any of them, or a threshold among them, fits.
SPARE = {
    "ssn": ([f"900-17-{1259 + at * (at > 2)}" for at in CUSTOMER], "900-17"),
    "email": ([f"zq{at}@example.org" for at in BROKER], r"zq\d"),
    "born": (np.datetime64("1843-05-17") + 40 * CUSTOMER + 400 * ~IS_ODD, r"\b18[45]\d-\d\d"),
    "salary": (7_654_321 - 900 * CUSTOMER - 9_000 * ~IS_ODD, r"(?<![\d.])7,?6\d\d,?\d{3}\b"),
}
# Beside them, columns that the reader has something to say about.
REMARKED = {
    "phone": ["zq-unlisted" if at == 7 else str(at * 31) for at in range(len(CUSTOMER))],
    "flagged": ["4242.4242 p" if at == 9 else f"{at % 7}.5" for at in range(len(CUSTOMER))],
    "coded": [-7777777 if at % 50 == 3 else at % 11 for at in range(len(CUSTOMER))],
}
OF_THE_READER = r"zq-unlisted|4242\.4242|-7777777"
SPECS = {
    "ssn": {"response": "y", "predictors": ["x"], "id": "customer"},
    "email": {"formula": "y ~ x + I(x**2)"},
    "born": {"response": "y", "predictors": ["x"]},
    "salary": {
        "response": "y",
        "predictors": ["x"],
        "models": [{"kind": "fixed", "prediction": "predicted"}],
    },
}


def panel(**spare):
    x, noise = np.random.default_rng(0).normal(size=(2, len(CUSTOMER)))
    return {"y": x + noise + 15 * IS_ODD, "x": x, "predicted": x + 0.01, **spare}


def all_that_travels(result):
    entries = json.dumps([params_of(result), tags_of(result)])
    # The report's scripts are Vega's own, but for the charts' data.
    page = re.sub(r"(?s)<script(?![^>]*json)[^>]*>.*?</script>", "", render_report(result))
    return result.model_dump_json() + entries + page + compare(result, result).model_dump_json()


@pytest.mark.parametrize("name", SPARE)
def test_a_spare_column_is_named_and_none_of_its_values_travels(name):
    values, marker = SPARE[name]
    columns = panel(**{name: values}, **REMARKED, customer=np.arange(len(CUSTOMER)))
    file = read_table(pl.DataFrame(columns).write_csv().encode())
    result = analyse(file, SPECS[name])
    assert re.search(rf"share (one value|(high|low) values) of '{name}'", sentence_of(result))
    assert not re.findall(f"{marker}|{OF_THE_READER}", all_that_travels(result))

    quoting = analyse(file, SPECS[name] | {"describe_by": [name.upper()]})
    assert re.search(marker, sentence_of(quoting))
    assert quoting.provenance.spec.describe_by == [name]


def sentence_of(result):
    return next(
        segment for segment in result.models[0].segments if segment.of == "outliers"
    ).sentence


@pytest.mark.parametrize(
    "values",
    [
        *(values for values, _ in SPARE.values()),
        np.where(IS_ODD, 1 + CUSTOMER, 0).astype(str),
        np.where(IS_ODD, np.nan, CUSTOMER),
        np.datetime64("2020-01-01T08:00:00") + 3_601 * CUSTOMER,
    ],
)
def test_the_data_and_a_rule_without_its_value_give_the_rows_that_it_counts(values):
    table = as_table(panel(spare=values))
    design = build_design(table, parse_spec({"response": "y", "predictors": ["x"]}))
    [hidden], [quoted] = (
        Describer(table, design, 0, listed).segments("outliers", np.flatnonzero(IS_ODD), None)
        for listed in ([], ["spare"])
    )
    assert all(condition.value is None for condition in hidden.conditions)
    rows = rows_meeting(table, design, hidden.conditions)
    assert len(rows) == hidden.matching + hidden.others_matching
    assert rows.tolist() == rows_meeting(table, design, quoted.conditions).tolist()


def test_a_misspelt_column_to_describe_by_is_refused():
    with pytest.raises(InputError, match="There is no column 'brokr'") as refusal:
        analyse(panel(broker=BROKER), SPECS["born"] | {"describe_by": ["brokr"]})
    assert refusal.value.field == "describe_by"
