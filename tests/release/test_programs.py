"""The programs in the docs of release 0.1.0 run as written, but for addresses and placeholders."""

import json
import re
import shlex
import shutil
import subprocess
import tomllib
from pathlib import Path

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import fs_client
import fs_engine
from tests.client.command import fwdsearch
from tests.reference import ROOT
from tests.release.kept import FIXTURES
from tests.release.samples import prices
from tests.service.stack import Stack

_TEXT = (FIXTURES / "0.1.0" / "programs.txt").read_text("utf-8")
PROGRAMS = dict(re.findall(r"^## (\S+)\n```\w+\n(.*?)```", _TEXT, re.DOTALL | re.MULTILINE))
NOT_RUN_HERE = {
    "make targets": ["README-1"],
    "benchmarks": ["bitcoin-1", "models-4", "models-5", "models-6", "models-7"],
    "Docker: see test_deployment.py": ["operations-1", "operations-4", "operations-5"],
    "ValidMind: see integration/validmind": ["integrations-3", "integrations-4"],
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """With no key, and with the docs' estimator installed beside it."""
    folder = tmp_path_factory.mktemp("service")
    (folder / "my_package.py").write_text(f"import sklearn.linear_model\n{PROGRAMS['models-2']}")
    metadata = folder / "my_package-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: my_package\nVersion: 1\n")
    [(group, points)] = tomllib.loads(PROGRAMS["models-3"])["project"]["entry-points"].items()
    (metadata / "entry_points.txt").write_text(f"[{group}]\nhuber = {points['huber']}\n")
    stack = Stack(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(folder))
        stack.__enter__()
    yield stack
    stack.__exit__()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The files that the programs name."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shutil.copy(ROOT / "examples" / "simulated_masked_outliers.csv", tmp_path / "loans.csv")
    (tmp_path / "prices.csv").write_bytes(prices())
    renamed = prices().replace(b"price", b"bitcoin").replace(b"sold", b"date")
    (tmp_path / "bitcoin_reconstructed.csv").write_bytes(renamed)
    monkeypatch.chdir(tmp_path)
    for name in ("FS_API_KEY", "FS_DATABASE_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("FS_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")


def written(name, server=None, **placeholders):
    code = PROGRAMS[name].replace("\\\n", "")
    for placeholder, value in placeholders.items():
        code = code.replace(placeholder, value)
    address = r"http://127.0.0.1:8000|localhost:8000|https://fwdsearch.example.com"
    return re.sub(address, lambda _: server.url, code)


def python(code, **given):
    exec(code, given)
    return given


def shell(code):
    if "curl" in code and not (shutil.which("curl") and shutil.which("jq")):
        pytest.skip("curl and jq are not both installed")
    return subprocess.run(["sh", "-ec", code], stdout=subprocess.PIPE, text=True, check=True).stdout


def command(line, url=None, codes=(0,)):
    """One `fwdsearch` line, run in this process to save starting Python."""
    line, _, target = line.partition(" > ")
    name, *arguments = shlex.split(line, comments=True)
    assert name == "fwdsearch"
    done = fwdsearch(*arguments, url=url)
    assert done.code in codes, done.err
    if target:
        Path(target).write_text(done.out, "utf-8")
    return done.out


def has_report():
    return "Findings" in Path("report.html").read_text("utf-8")


def test_no_program_is_forgotten():
    source = Path(__file__).read_text("utf-8")
    assert len(PROGRAMS) == _TEXT.count("\n## ") + 1
    assert [name for name in PROGRAMS if not re.search(f"[\"']{name}[\"']", source)] == []


@pytest.mark.parametrize("name", ["README-2", "case-study-1"])
def test_the_command_writes_a_report(name):
    assert command(written(name).splitlines()[0])
    assert has_report()


@pytest.mark.parametrize(
    ("name", "printed"), [("README-3", r"\d+ \w+\n"), ("spec-and-result-1", r"\['SIM-.*'\]\n")]
)
def test_the_library_prints_its_findings(name, printed, capsys):
    python(written(name))
    assert re.fullmatch(printed, capsys.readouterr().out)


def test_the_fan_recommends_a_transformation():
    table = fs_engine.read_table("prices.csv")
    names = python(written("transformations-1"), fs_engine=fs_engine, table=table)
    assert names["fan"].recommended is not None
    assert names["result"].provenance.spec.transform is not None


def test_a_result_gives_its_report_charts_and_tables():
    result = fs_engine.analyse(fs_engine.read_table("loans.csv"), {"response": "loss"})
    names = python(written("report-2"), result=result)
    table = names["tables_of"](result)["model-0-outliers"]
    assert len(table.columns) == len(table.rows[0])


def test_the_array_calls_take_any_regressor():
    random = np.random.default_rng(0)
    X = random.normal(size=(60, 3))
    y = X.sum(axis=1) + random.normal(size=60)
    given = {"make_pipeline": make_pipeline, "StandardScaler": StandardScaler, "SVR": SVR}
    names = python(written("models-1"), fs_engine=fs_engine, X=X, y=y, **given)
    assert names["search"].m[-1] == names["curve"].m[-1] == 60
    assert len(names["curve"].t) == len(names["curve"].f) == len(names["curve"].m)
    assert names["robust"].outliers_ is not None

    search = fs_engine.forward_search(X, y, model=None, start=None, seed=0, test_from=None)
    for series in ("coefficients", "t", "s2", "s2_rescaled", "r2", "mdr", "msr"):
        assert len(getattr(search, series)) == len(search.m)
    for part in ("envelopes", "outliers", "signal_step", "entry_step"):
        assert hasattr(search, part)
    assert len(search.subset(45)) == 45


def test_the_names_in_the_docs_prose_are_where_they_were():
    from fs_engine.charts.scripts import linking_script, vega_script
    from fs_engine.tables import ReadLimits

    assert "LinkedCharts" in linking_script()
    assert vega_script()
    with pytest.raises(fs_engine.InputError):
        fs_engine.read_table("prices.csv", limits=ReadLimits(max_rows=10))


def test_the_plugged_in_estimator_is_listed_and_searched(server):
    assert "HuberRegressor" in server.anonymous().get("/models").text
    model = {"kind": "estimator", "estimator": "HuberRegressor", "params": {"epsilon": 2}}
    search = fs_client.Client(server.url).analyse(
        "prices.csv", response="price", predictors=["area"], models=[model]
    )
    assert search.result().models[0].predictors["area"].verdict == "stable"


def test_curl_gets_a_verdict(server):
    assert re.fullmatch(r"(?!null)\w+\n", shell(written("README-4", server)))


def test_curl_uploads_submits_and_fetches_a_result_and_a_report(server):
    dataset = json.loads(shell(written("api-1", server).splitlines()[0]))["id"]
    search = json.loads(shell(written("api-1", server, DATASET=dataset).splitlines()[1]))["id"]
    result = json.loads(shell(written("api-1", server, SEARCH=search).splitlines()[2]))
    assert result["data"]["response"] == "price"

    run, fetch = written("report-1", server, SEARCH=search).splitlines()
    shell(fetch)
    assert result["provenance"]["result_sha256"] in Path("report.html").read_text("utf-8")
    assert "fee" in command(run)


@pytest.mark.parametrize("name", ["README-5", "client-1"])
def test_the_client_saves_a_report(server, name):
    python(written(name, server))
    assert has_report()


def test_submit_writes_a_report_and_judges_a_gate(server):
    _, submit = written("client-2", server).splitlines()
    command(submit, server.url)
    assert has_report()

    write_spec, _, submit = written("client-3", **{"$COMMIT": "abc"}).rstrip().rpartition("\n")
    shell(write_spec)
    command(submit, server.url, codes=[0, 1])  # 1 is a gate that failed.
    result = json.loads(Path("result.json").read_bytes())
    assert result["gate"]["outcome"]
    assert result["provenance"]["spec"]["labels"] == {"commit": "abc"}


def test_mlflow_gets_a_search_and_a_saved_result(server):
    search = fs_client.Client(server.url).analyse("prices.csv", response="price")
    logged = python(written("integrations-1"), fs_client=fs_client, search=search)["run_id"]
    run, export = written("integrations-2").splitlines()
    command(run)
    assert command(export).strip() == logged


def test_keys_are_created_listed_and_revoked():
    code = written("operations-2", PROJECT="risk", **{"[--holder NAME]": "--holder pipeline"})
    create, show, revoke = code.splitlines()
    assert command(create)
    command(revoke.replace("ID", command(show).split()[0]))
    assert "revoked" in command(show)


def test_webhooks_are_added_listed_and_removed():
    command("fwdsearch keys create risk")
    # No server runs on this store, so nothing calls the address.
    code = written("operations-3", PROJECT="risk", URL="http://127.0.0.1/ended")
    add, show, remove = code.splitlines()
    assert command(add).startswith("whsec_")
    command(remove.replace("ID", command(show).split()[0]))
    assert command(show) == ""
