"""The client against a real service."""

import hashlib
import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

from fs_client import Analysis, Client, InputError, Refused, SearchFailed
from fs_client import search as searching
from fs_client.uploads import file_of
from fs_engine import Spec, analyse, read_table
from fs_engine.tables import as_table
from tests.service.samples import columns, csv

SEARCHES_ONLY = dict.fromkeys(["verdicts", "importance", "selection", "scorecard"], False)


def awkward_frame():
    """Columns that a careless upload would change."""
    random = np.random.default_rng(1)
    frame = pd.DataFrame(columns(80))
    frame["x0"] = frame["x0"].astype("float32")
    frame["grade"] = pd.Categorical(random.choice([1, 2, 3], 80))
    frame["count"] = pd.array([None, *random.integers(0, 9, 79)], dtype="Int64")
    frame["mixed"] = ["2,5", *random.normal(size=79).round(3).tolist()]
    frame["secured"] = random.random(80) < 0.5
    frame["day"] = pd.date_range("2024-01-01", periods=80, tz="Europe/Rome")
    frame["written"] = frame["day"].dt.strftime("%d %b %Y")
    frame["nested"] = [[1]] * 80
    return frame


@pytest.mark.parametrize(
    "data",
    [
        awkward_frame(),
        awkward_frame().set_index("day"),
        awkward_frame().set_axis(pd.Index(np.arange(80) ** 2, name="branch")),
        pl.DataFrame(columns()).with_columns(day=pl.date(2024, 1, 1)),
        columns(),
        pd.DataFrame(columns()).to_dict("records"),
    ],
    ids=["pandas", "date index", "number index", "polars", "columns", "rows"],
)
def test_data_in_memory_gives_what_the_engine_gives(client, data):
    spec = {"response": "y", "time": "day" if "day" in as_table(data).frame else None}
    remote, local = client.analyse(data, spec).result(), analyse(data, spec)
    assert remote.provenance.result_sha256 == local.provenance.result_sha256
    assert remote.points == local.points
    assert remote.models == local.models
    assert remote.models[0].outliers.rows[-2:] == [1, 2]


def test_a_file_is_sent_as_it_is_however_it_is_given(client, tmp_path):
    content, path = csv(columns()), tmp_path / "data.csv"
    path.write_bytes(content)
    for given in (path, str(path), content, io.BytesIO(content), io.StringIO(content.decode())):
        assert client.upload(given).sha256 == hashlib.sha256(content).hexdigest()
    with pytest.raises(InputError, match="No such file"):
        client.upload(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="Give the file's path"):
        client.upload(read_table(path))


def test_one_upload_serves_specs_in_each_form(client):
    frame = pd.DataFrame(columns())
    dataset = client.upload(frame)
    searches = [
        client.submit(dataset, response="y", predictors=frame.columns[1:], seed=np.int64(3)),
        client.submit(client.dataset(dataset.id), Spec(response="y", seed=3)),
        client.submit(dataset, {"response": "x0", "seed": 3}, response="y"),
    ]
    assert len({search.result().provenance.result_sha256 for search in searches}) == 1
    with pytest.raises(InputError, match="holds a object"):
        client.submit(dataset, response="y", models=[object()])


def test_tables_are_data_frames_and_charts_display(client):
    models = [{"kind": "linear"}, {"kind": "linear", "name": "again"}]
    search = client.analyse(columns(), response="y", models=models)
    model = search.result().models[1]
    assert sorted(search.table("outliers", "again")["Row"]) == model.outliers.rows == [0, 1, 2]
    terms = search.table("regression").set_index("Term")["Coefficient (all rows)"]
    assert terms["x1"] == model.regression.all_rows.terms["x1"].coefficient
    assert all(len(search.table(name)) for name in search.table_names())
    shown = search.chart("deletion-t", "again")._repr_mimebundle_()
    assert shown["image/png"].startswith(b"\x89PNG")
    assert "deletion-t" in search.chart_names()
    with pytest.raises(InputError, match=r"no table 'verdict'\. It has: .*verdicts"):
        search.table("verdict")
    with pytest.raises(InputError, match="no model 'neural'"):
        search.chart("mdr", "neural")


@pytest.mark.parametrize(
    ("name", "spec"),
    [
        ("outliers", {}),
        ("outliers", {"id": "loan", "time": "day"}),
        ("rows-set-aside", {}),
        ("columns-left-out", {}),
    ],
)
def test_clean_data_gives_an_empty_table_with_the_usual_columns(name, spec):
    frame = pd.DataFrame(columns() | dict.fromkeys(spec.values(), range(60)))
    dirty, spec = frame.assign(constant=1), {"response": "y", **spec}
    dirty.loc[9, "x0"] = None
    full = Analysis(analyse(dirty, spec)).table(name)
    empty = Analysis(analyse(frame[3:], spec)).table(name)
    assert len(full) > len(empty) == 0
    assert list(empty.columns) == list(full.columns)


def test_a_frames_unnamed_index_can_be_the_id(client):
    frame = pd.DataFrame(columns(), index=range(500, 560))
    result = client.analyse(frame, response="y", id="index").result()
    assert result.points.id == [str(label) for label in frame.index]
    assert "index" not in result.data.predictors


def test_the_report_and_result_are_saved_and_the_result_opens_again(client, api, tmp_path):
    search = client.submit(columns(), response="y")
    report = search.save_report(tmp_path / "report.html")
    assert report.read_bytes() == api.get(f"/searches/{search.id}/report").content
    saved = search.save_result(tmp_path / "result.json")
    assert Analysis(saved).result() == search.result()
    saved.write_text(saved.read_text("utf-8"), "utf-16")
    assert Analysis(saved).result() == search.result()
    with pytest.raises(InputError, match="not a whole fwdsearch result"):
        Analysis(report)
    with pytest.raises(InputError, match="Cannot write"):
        search.save_result(tmp_path / "absent" / "result.json")


def test_the_rows_of_a_large_result_are_fetched_in_pages(client, monkeypatch):
    monkeypatch.setattr(searching, "_ROWS_A_PAGE", 4_000)
    data, spec = columns(10_050, 1), {"response": "y", "findings": SEARCHES_ONLY}
    search = client.analyse(data, spec)
    assert search.result().models[0].rows is None
    assert "rows" in search.table_names()
    assert list(search.table("rows")["Row"]) == list(range(10_050))
    assert search.result().models[0].rows == analyse(data, spec).models[0].rows


def test_a_refusal_has_the_services_words_and_leaves_no_data_behind(client, api):
    with pytest.raises(InputError, match="There is no column 'price'") as refused:
        client.submit(columns(), response="price")
    assert (refused.value.status, refused.value.field) == (422, "response")
    assert refused.value.request_id
    assert api.get("/datasets").json()["items"] == []


@pytest.mark.parametrize(("key", "words"), [(None, "Send a key"), ("fs_wrong", "unknown")])
def test_a_large_upload_without_a_good_key_is_told_so(service, key, words):
    with Client(service.url, key, retry_seconds=0) as client, pytest.raises(Refused, match=words):
        client.upload(b"1,2\n" * 5_000_000)


def test_a_failed_search_raises_with_its_cause(client):
    with pytest.raises(SearchFailed, match="memory") as failed:
        client.analyse(columns(), response="y", labels={"break": "memory"})
    assert failed.value.code == "out_of_memory"


def test_waiting_shows_progress_times_out_and_resumes(client, api, hold, capsys):
    held = hold(api)
    held.reached()
    search = client.search(held.id)
    with pytest.raises(TimeoutError, match="still running"):
        search.wait(0.05)
    assert capsys.readouterr().err == ""
    held.release()
    search.wait(progress=True)
    assert capsys.readouterr().err.endswith("] 100%\n")
    assert search.cancel().status == "succeeded"


def test_interrupting_an_analysis_cancels_it(client, tmp_path):
    def interrupt(_):
        raise KeyboardInterrupt

    (flag := tmp_path / "hold").touch()
    with pytest.raises(KeyboardInterrupt):
        client.analyse(columns(), response="y", labels={"hold": str(flag)}, progress=interrupt)
    flag.unlink()
    [search] = client.searches()
    with pytest.raises(SearchFailed, match="cancelled"):
        search.result()


def test_searches_are_listed_replayed_and_deleted(client, api):
    first = client.analyse(columns(), response="y", labels={"model_id": "M-1"})
    other = client.analyse(columns(), response="y")
    replay = first.replay().wait()
    assert replay.status.replay.same
    found = client.searches(status="succeeded", labels={"model_id": "M-1"})
    assert [search.id for search in found] == [replay.id, first.id]
    other.delete(data=True)
    first.delete(data=True)
    assert [each["id"] for each in api.get("/datasets").json()["items"]] == [
        first.status.dataset_id
    ]
    client.delete_dataset(first.status.dataset_id, searches=True)
    assert list(client.searches()) == []
    with pytest.raises(InputError, match="not an id"):
        client.search("../datasets")


def test_importing_the_client_loads_nothing_heavy():
    code = "import fs_client, json, sys; print(json.dumps(list(sys.modules)))"
    loaded = json.loads(subprocess.check_output([sys.executable, "-c", code]))
    assert not {"altair", "mlflow", "numba", "numpy", "pandas", "polars"} & set(loaded)


def test_one_frame_has_one_hash_whatever_else_the_process_holds(client):
    frame = pd.DataFrame(columns()).assign(region=["north", "south", "east"] * 20)
    first = client.upload(frame).sha256
    private = pl.Series(["private", "east", "south"], dtype=pl.Categorical)
    with file_of(frame) as file:
        assert private[0].encode() not in file.read()
    assert client.upload(pd.concat([frame[:25], frame[25:]])).sha256 == first


def test_a_long_frame_has_one_hash_however_it_was_put_together():
    frame = pl.DataFrame({"y": np.random.default_rng(0).normal(size=600_000)})
    pieces = pl.concat([frame[:1_234], frame[1_234:400_000], frame[400_000:]], rechunk=False)
    with file_of(frame) as whole, file_of(pieces) as joined:
        assert hashlib.sha256(whole.read()).digest() == hashlib.sha256(joined.read()).digest()


def test_reading_options_reach_the_service(client):
    frame = pd.DataFrame(columns(40))
    frame.loc[:2, "x0"], frame.loc[3, "x0"] = -9999, -1
    for missing, gaps in ((None, 3), ([], 0), ([-9999, -1], 4)):
        dataset = client.upload(frame, missing=missing)
        assert sum(column.missing for column in dataset.columns) == gaps
    content = b"a,b\n1,2\n3,4\n5,7\n\nSecond\nc,d\n1,2\n3,5\n"
    dataset = client.upload(content, table=2, header=7)
    assert (dataset.rows, dataset.source.table, dataset.source.header) == (2, 2, 7)


def test_the_services_report_names_the_file_and_lists_the_rows_responsible(client, tmp_path):
    spec = {"response": "status", "id": "loan", "report": {"model_id": "M-104"}}
    search = client.analyse("examples/simulated_scorecard.csv", spec)
    first_page = (
        search.save_report(tmp_path / "report.html").read_text("utf-8").split("<header>")[0]
    )
    assert "simulated_scorecard.csv" in first_page
    assert "M-104" in first_page
    assert (
        list(search.table("responsible")["Id"]) == search.result().models[0].predictors["fee"].ids
    )
