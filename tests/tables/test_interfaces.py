"""Files through the command and the upload."""

import datetime as dt
import html
import json
import sys
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from fs_engine import analyse, read_table
from fs_service.app import create_app
from fs_service.cli import main
from fs_store.settings import Settings
from tests.tables.samples import PLANTED, csv_bytes, grid, loans, saved_forms, xlsx_bytes

FORMS = saved_forms()
CASES = Path(__file__).with_name("cases")
NOTED = {
    "missing_code_9999.csv": "-9999 in 70 rows",
    "second_table_annual.csv": "has 2 tables",
    "pile_flagged.csv": "is 100 in 253 of the 599 rows",
    "level_case.csv": "'North' and 'NORTH'",
    "value_with_flag.tsv": "has a flag",
}
SPEC = {"response": "loss", "time": "date", "id": "loan_id"}
OPTIONS = ["--response", "loss", "--time", "date", "--id", "loan_id"]


@pytest.fixture(scope="module")
def clean():
    result = analyse(loans(), SPEC)
    assert result.models[0].outliers.rows == [PLANTED]
    return json.loads(result.model_dump_json())


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    app = create_app(Settings(data_dir=tmp_path_factory.mktemp("uploads")), loopback=True)
    with TestClient(app, "http://127.0.0.1", headers={"Prefer": "wait=30"}) as client:
        yield client


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    def run(content, *options):
        path = tmp_path / "data"
        path.write_bytes(content)
        monkeypatch.setattr(sys, "argv", ["fwdsearch", "run", str(path), *OPTIONS, *options])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def submit(api, content, **parameters):
    dataset = api.post("/datasets", content=content, params=parameters).raise_for_status().json()
    return api.post("/searches", json={"dataset": {"id": dataset["id"]}} | SPEC)


def result_of(api, submission):
    return api.get(submission.raise_for_status().headers["Location"] + "/result").json()


def findings(result):
    model = result["models"][0]
    return result["points"], model["outliers"], model["regression"], model["deletion_t"]


@pytest.mark.parametrize("form", FORMS)
def test_every_saved_form_gives_the_clean_result(form, clean, api, command):
    status, output, _ = command(FORMS[form], "--json")
    assert status == 0
    assert findings(json.loads(output)) == findings(clean)
    assert findings(result_of(api, submit(api, FORMS[form]))) == findings(clean)


def test_a_sheet_can_be_chosen(clean, api, command):
    content = xlsx_bytes(Old=grid(loans(30)), New=grid(loans()))
    assert findings(json.loads(command(content, "--json", "--sheet", "new")[1])) == findings(clean)
    assert findings(result_of(api, submit(api, content, sheet="new"))) == findings(clean)


@pytest.mark.parametrize(
    "case", json.loads((CASES / "cases.json").read_text()), ids=lambda case: case["file"]
)
def test_a_downloaded_file_gives_the_right_values(case, api):
    path, spec, expected = CASES / case["file"], case["spec"], case["expected"]
    dataset = api.post("/datasets", files={"file": path.read_bytes()}).raise_for_status().json()
    uploaded = result_of(api, api.post("/searches", json={"dataset": {"id": dataset["id"]}} | spec))
    for result in (analyse(read_table(path), spec).model_dump(mode="json"), uploaded):
        notes = " ".join(note["text"] for note in result["data"]["notes"])
        assert NOTED.get(case["file"], "") in notes
        if "rows_used" in expected:
            assert result["data"]["rows_used"] == expected["rows_used"]
            fitted = result["models"][0]["steps"]["coefficients"]
            found = {name.replace("=", "_"): values[-1] for name, values in fitted.items()}
            assert found == pytest.approx(expected["coefficients_all_rows"], abs=1e-6)
        if "time" in spec:
            assert result["points"]["row"] == sorted(result["points"]["row"])
            assert all(map(dt.date.fromisoformat, result["points"]["time"]))


def test_the_reading_options_reach_the_provenance(clean, api, command):
    columns = loans()
    columns["rate"][3] = -1
    rows = [*grid(loans(30)), [], ["Revised"], *grid(columns)]
    content, options = csv_bytes(rows), {"table": 2, "header": 34, "missing": ["-1", "tbd"]}
    form = api.post("/datasets", files={"file": content}, data=options).json()
    printed = command(content, "--json", "--table", "2", "--header", "34", "--missing", "-1,tbd")[1]
    for result in (json.loads(printed), result_of(api, submit(api, content, **options))):
        assert result["data"]["rows_used"] == 39
        assert result["provenance"]["reading"] | {"file_name": "upload"} == form["source"]
        assert options.items() <= form["source"].items()
    assert api.post("/datasets?missing=", content=content).json()["source"]["missing"] == []
    assert (
        json.loads(command(content, "--json", "--missing", "")[1])["provenance"]["reading"][
            "missing"
        ]
        == []
    )
    for bad in ({"table": 0}, {"header": "top"}, {"other": 1}):
        assert api.post("/datasets", files={"file": content}, data=bad).status_code == 422


def test_the_upload_shows_what_was_understood(api):
    dataset = api.post("/datasets", files={"file": FORMS["untidy"]}).json()
    types = ["text", "date", "text", "boolean", *["number"] * 4]
    assert [(c["type"], c["missing"]) for c in dataset["columns"]] == [(t, 0) for t in types]
    assert dataset["lines_skipped"][-1] == {"line": 48, "reason": "a totals row"}


def test_a_stray_word_is_named(api, command):
    columns = loans()
    columns["income"][4] = "about 50000"
    content, cause = csv_bytes(grid(columns)), "line 6 (data row 4) has 'about 50000'"
    status, output, message = command(content)
    assert (status, output) == (2, "")
    assert cause in message
    refusal = submit(api, content)
    assert refusal.status_code == 422
    assert cause in refusal.json()["detail"]


def test_the_summary_lists_what_was_set_aside_and_left_out(command):
    columns = loans() | {"line": list(range(40))}
    columns["rate"][23] = None
    summary = " ".join(command(csv_bytes(grid(columns)))[1].split())
    for fact in ("23", "missing value in 'rate'", "row counter"):
        assert fact in summary


def test_the_report_lists_what_was_set_aside_and_left_out(api):
    columns = loans() | {"line": list(range(40))}
    columns["rate"][23] = None
    submission = submit(api, csv_bytes(grid(columns))).raise_for_status()
    report = html.unescape(api.get(submission.headers["Location"] + "/report").text)
    for fact in ("missing value in 'rate'", "row counter"):
        assert fact in report
