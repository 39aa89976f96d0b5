"""A result and a search, as someone at a Python prompt meets them."""

import pickle
import re
import subprocess
import sys
from html import unescape

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import Ridge

from fs_client import Analysis
from fs_engine import InputError, Result, analyse, compare, deletion_t, forward_search
from fs_engine.result.base import Record
from fs_service.cli.summary import print_summary
from tests.report.samples import SCRIPT, hostile


@pytest.fixture(scope="module")
def loans():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(80, 2)), 1_000 + 3 * np.arange(80), ["ltv", "fee"])
    frame["loss"] = frame.ltv + random.normal(size=80)
    frame.loc[1_021, "loss"] += 15
    return frame


@pytest.fixture(scope="module")
def result(loans):
    return analyse(loans, {"response": "loss", "id": "index"})


def records_in(value):
    if isinstance(value, Record):
        yield value
        value = dict(value)
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from records_in(item)


def test_no_record_prints_more_than_a_screen(result):
    assert max(len(show(record)) for record in records_in(result) for show in (repr, str)) < 2_000
    assert "rows=[7]" in repr(result.models[0].outliers)


def test_a_result_gives_its_tables_charts_and_report_also_once_loaded(result, tmp_path):
    loaded = Result.load(result.save_result(tmp_path / "result.json"))
    assert loaded == result == pickle.loads(pickle.dumps(result))
    assert loaded.table("outliers")[["Row", "Id"]].to_numpy().tolist() == [[7, "1021"]]
    assert loaded.table("rows-set-aside").empty
    assert loaded.chart("deletion-t").vega_lite() == result.chart("deletion-t").vega_lite()
    assert "1021" in loaded.save_report(tmp_path / "report.html").read_text("utf-8")


def test_a_wrong_name_is_answered_with_the_right_ones(result):
    with pytest.raises(InputError, match=r"no table 'verdict'\. It has: .*verdicts"):
        result.table("verdict")
    with pytest.raises(InputError, match=r"The models are \['linear'\]"):
        result.chart("deletion-t", "forest")


def test_the_result_class_loads_no_heavy_library():
    heavy = {"numba", "pandas", "polars", "altair", "jinja2", "rich.console"}
    code = f"import sys; from fs_engine import Result; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_an_index_is_in_the_result_only_when_it_is_asked_for(loans, result):
    plain = analyse(loans, {"response": "loss"})
    named = analyse(loans.rename_axis("loan"), {"response": "loss", "id": "loan"})
    assert plain.points.id is None
    assert named.points.id == result.points.id == [str(label) for label in loans.index]
    assert list(result.models[0].predictors) == ["ltv", "fee"]
    assert loans.index.name is None


def test_a_column_named_index_comes_before_the_index(loans):
    frame = loans.assign(index=[f"L{row}" for row in range(len(loans))])
    assert analyse(frame, {"response": "loss", "id": "index"}).points.id[0] == "L0"


@pytest.mark.parametrize("distribution", ["normal", "poisson"])
@pytest.mark.parametrize("model", [None, {"kind": "neural", "hidden": [2], "restarts": 1}, "other"])
def test_a_search_pickles(loans, model, distribution):
    y = loans.loss if distribution == "normal" else loans.loss.abs().round()
    if model == "other":
        neighbours = {"kind": "estimator", "estimator": "KNeighborsRegressor"}
        model = Ridge() if distribution == "normal" else neighbours
    search = forward_search(loans[["ltv", "fee"]], y, model, distribution=distribution)
    copy = pickle.loads(pickle.dumps(search))
    for name in ("m", "coefficients", "t", "s2", "s2_rescaled", "r2", "mdr", "msr", "envelopes"):
        np.testing.assert_equal(getattr(copy, name), getattr(search, name))
    for name in ("outliers", "signal_step", "entry_step"):
        np.testing.assert_equal(getattr(copy, name), getattr(search, name))
    assert copy.subset(79).tolist() == search.subset(79).tolist()


def test_deletion_t_takes_a_columns_name(loans):
    X, y = loans[["ltv", "fee"]], loans.loss
    expected = deletion_t(X, y, 1).t
    for frame in (X, pl.from_pandas(X)):
        np.testing.assert_equal(pickle.loads(pickle.dumps(deletion_t(frame, y, "fee"))).t, expected)
    with pytest.raises(InputError, match=r"no column 'age'\. The columns are 'ltv' and 'fee'"):
        deletion_t(X, y, "age")
    with pytest.raises(InputError, match="a name if X is a DataFrame"):
        deletion_t(X.to_numpy(), y, "fee")
    with pytest.raises(InputError, match="'fee'"):
        deletion_t(X.set_axis(["fee", "fee"], axis=1), y, "fee")


def test_the_repr_is_one_line_that_counts_the_findings(result):
    gravest = result.findings[0].severity
    count = sum(finding.severity == gravest for finding in result.findings)
    assert repr(result) == str(result)
    assert repr(result).startswith(
        f"<Result for 'loss': 80 rows; model 'linear'; findings: {count} {gravest}"
    )
    assert len(repr(result)) < 150


def test_the_summary_is_what_the_command_prints(result, monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "100")
    print_summary(result)
    assert repr(result.summary()) == result.summary() == capsys.readouterr().out.rstrip()
    assert Analysis(result).summary() == result.summary()


def test_a_notebook_shows_every_finding_in_order_and_keeps_text_as_text():
    result = analyse(*hostile())
    html = result._repr_html_()
    assert re.findall('data-code="(.*?)"', html) == [finding.code for finding in result.findings]
    assert SCRIPT in unescape(html)
    assert not set(re.findall(r"<(\w+)", html)) & {"script", "img", "iframe"}


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_compare_reads_any_file_that_load_does(result, encoding, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "saved.json").write_text(result.model_dump_json(), encoding)
    assert Result.load("~/saved.json") == result
    assert compare("~/saved.json", result) == compare(result, result)


def test_compare_refuses_a_file_that_is_no_text(result, tmp_path):
    (tmp_path / "chart.png").write_bytes(b"\x89PNG\r\n")
    with pytest.raises(InputError, match="Cannot read the earlier result"):
        compare(tmp_path / "chart.png", result)
