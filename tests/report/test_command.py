"""`fwdsearch run`: its summary, its report and its exit code."""

import json
import subprocess
import sys
from unittest.mock import Mock

import polars as pl
import pytest

from fs_service.cli import main
from fs_service.cli.summary import print_summary
from tests.report.samples import FORMULA, SCRIPT, columns_of
from tests.samples import sample


@pytest.fixture
def data(tmp_path):
    X, y = sample("normal", 80, 2)
    y[[3, 4]] += 15
    pl.DataFrame(columns_of(X, y + 20) | {"grade": [1, 2, 3, 2] * 20}).write_csv(tmp_path / "d.csv")
    return tmp_path / "d.csv"


@pytest.fixture
def run(data, monkeypatch, capsys):
    def run(*arguments):
        command = ["fwdsearch", "run", data, "--response", "y", *arguments]
        monkeypatch.setattr(sys, "argv", list(map(str, command)))
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, *capsys.readouterr()

    return run


@pytest.mark.parametrize("width", [80, 100, 250])
def test_the_summary_fits_the_terminal_and_keeps_text_as_text(result, width, monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", str(width))
    print_summary(result)
    printed = capsys.readouterr().out
    assert max(map(len, printed.splitlines())) <= min(width, 100)
    assert "\x1b" not in printed
    assert printed.index("Gate: fail") < printed.index("Outliers") < printed.index("Verdict")
    for text in (SCRIPT, FORMULA, "Fan plot", "Robust trace", "'loan 50'): missing", "memo: "):
        assert text in printed


def test_options_reach_the_spec_and_json_stands_alone(run, tmp_path):
    options = ["--categorical", "grade", "--fan", "--robust-trace", "--transform", "-0.5"]
    code, out, err = run(*options, "--json", "--report", tmp_path / "out.html")
    result = json.loads(out)
    assert code == 0
    assert list(result["data"]["levels"]) == ["grade"]
    assert result["provenance"]["spec"]["transform"]["lambda"] == -0.5
    assert result["models"][0]["fan"]
    assert result["models"][0]["robust_trace"]
    assert "out.html" in err
    assert result["provenance"]["result_sha256"] in (tmp_path / "out.html").read_text("utf-8")


def test_a_switch_keeps_the_specs_own_settings(run, tmp_path):
    (tmp_path / "spec.json").write_text(json.dumps({"fan": {"lambdas": [0, 1]}}))
    _, out, _ = run("--spec", tmp_path / "spec.json", "--fan", "--transform", "log", "--json")
    assert json.loads(out)["models"][0]["fan"]["lambdas"] == [0, 1]
    assert json.loads(out)["data"]["response"] == "log(y)"


def test_log_is_refused_on_a_response_with_a_zero(run, data):
    pl.read_csv(data).with_columns(pl.col("y") - pl.col("y").min()).write_csv(data)
    code, out, err = run("--transform", "log")
    assert (code, out) == (2, "")
    assert "needs a positive response" in err


def test_a_crash_does_not_look_like_a_failed_gate(run, monkeypatch):
    monkeypatch.setattr("fs_engine.api.analysis.run_plan", Mock(side_effect=MemoryError))
    code, out, err = run()
    assert (code, out) == (3, "")
    assert "MemoryError" in err


@pytest.mark.parametrize("power", ["half", "nan", "7"])
def test_a_bad_power_is_refused(run, power):
    code, out, err = run("--transform", power)
    assert (code, out) == (2, "")
    assert "transform" in err


@pytest.mark.parametrize(("limit", "code", "outcome"), [(0.01, 1, "fail"), (0.1, 0, "pass")])
def test_the_gate_sets_the_exit_code_and_the_report_is_written(run, tmp_path, limit, code, outcome):
    (tmp_path / "spec.json").write_text(json.dumps({"gate": {"max_outlier_share": limit}}))
    ended, out, _ = run("--spec", tmp_path / "spec.json", "--report", tmp_path / "out.html")
    assert ended == code
    assert f"Gate: {outcome}" in out
    assert (tmp_path / "out.html").stat().st_size


@pytest.mark.parametrize("name", ["absent/out.html", ".", "d.csv", "d.csv/out.html", "x" * 300])
def test_a_bad_report_path_is_refused_before_the_analysis(run, data, name, monkeypatch):
    monkeypatch.setattr("fs_engine.pipeline.plan.prepare", None)
    before = data.read_bytes()
    code, out, err = run("--report", data.parent / name)
    assert (code, out) == (2, "")
    assert "report" in err
    assert data.read_bytes() == before


def test_a_refused_analysis_leaves_the_report_path_as_it_was(run, tmp_path):
    (tmp_path / "old.html").write_text("old")
    for name in ("old.html", "new.html"):
        assert run("--predictors", "absent", "--report", tmp_path / name)[0] == 2
    assert (tmp_path / "old.html").read_text() == "old"
    assert not (tmp_path / "new.html").exists()


def test_the_summary_loads_no_charts_and_survives_an_ascii_terminal(data, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "fs_service",
        "run",
        data,
        "--response",
        "y",
    ]
    ended = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "2 of 80 rows" in ended.stdout
    imported = {line.rsplit("|")[-1].strip() for line in ended.stderr.splitlines()}
    assert "numba" in imported
    assert not imported & {"altair", "vl_convert", "jinja2"}
