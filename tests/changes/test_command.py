"""`fwdsearch compare`, and its report."""

import json
import sys

import pytest

from fs_service.cli import main
from tests.changes.samples import analysed, quarter

SCRIPT = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    paths = [tmp_path_factory.mktemp("results") / name for name in ("a.json", "b.json")]
    for path, columns in zip(paths, (quarter(0), quarter(1, income_mean=1)), strict=True):
        columns[SCRIPT] = columns.pop("income")
        path.write_text(analysed(columns).model_dump_json())
    return paths


@pytest.fixture
def run(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["fwdsearch", "compare", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, *capsys.readouterr()

    return run


def test_drift_fails_only_a_gate_and_the_report_is_still_written(run, files, tmp_path):
    code, out, _ = run(*files)
    assert code == 0
    assert "1 predictor drifted" in out
    code, out, _ = run(*files, "--max-drift", 0.25, "--json", "--report", tmp_path / "r.html")
    assert (code, json.loads(out)["gate"]["outcome"]) == (1, "fail")
    page = (tmp_path / "r.html").read_text()
    assert "&lt;script&gt;alert(1)" in page
    assert "<script" not in page


def test_bad_input_exits_2_and_overwrites_nothing(run, files, tmp_path):
    (tmp_path / "d.csv").write_text("a,b\n1,2\n")
    code, _, err = run(files[0], tmp_path / "d.csv")
    assert code == 2
    assert "The later result is not" in err
    assert run(*files, "--report", files[0])[0] == 2
    assert run(*files)[0] == 0
