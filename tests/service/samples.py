"""Simulated data and specs for the service's tests."""

import io
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl

from fs_engine import analyse
from fs_store.tables import new_id
from tests.service.processes import eventually


def columns(rows=60, predictors=2, seed=0):
    """A linear model whose first three rows are outliers."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, predictors))
    y = X.sum(axis=1) + random.normal(size=rows)
    y[:3] += 15
    return {"y": y.tolist(), **{f"x{j}": X[:, j].tolist() for j in range(predictors)}}


def many_levels():
    """A file of 1 MB whose ten categories, of 200 levels each, make a design of 320 MB."""
    random = np.random.default_rng(0)
    levels = {f"c{j}": random.integers(200, size=20_000) for j in range(10)}
    return {"y": random.normal(size=20_000), **levels}


def swollen_workbook(mebibytes):
    """An empty one, whose sheet unpacks to so much white space."""
    small, swollen = io.BytesIO(), io.BytesIO()
    openpyxl.Workbook().save(small)
    with (
        zipfile.ZipFile(small) as source,
        zipfile.ZipFile(swollen, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target,
    ):
        for name in source.namelist():
            with target.open(name, "w", force_zip64=True) as entry:
                entry.write(source.read(name))
                for _ in range(mebibytes * name.endswith("sheet1.xml")):
                    entry.write(b" " * 2**20)
    return swollen.getvalue()


def csv(table):
    text = io.BytesIO()
    values = np.column_stack(list(table.values()))
    np.savetxt(text, values, "%.17g", ",", header=",".join(table), comments="")
    return text.getvalue()


def spec(table=None, **fields):
    return {"dataset": {"columns": table or columns()}, "response": "y", **fields}


def undisturbed_sha256(request):
    """What the engine gives in this process, with no service in between."""
    fields = {name: value for name, value in request.items() if name != "dataset"}
    return analyse(request["dataset"]["columns"], fields).provenance.result_sha256


class HeldSearch:
    """A search that a rigged stack keeps in its last part until it is released."""

    def __init__(self, api, folder, name="held", **fields):
        self.api = api
        self._hold, self._journal = Path(folder, name), Path(folder, f"{name}.journal")
        self._hold.touch()
        self.spec = spec(labels={"hold": str(self._hold), "journal": str(self._journal)}, **fields)
        self.id = api.submit(self.spec)

    def reached(self, other_than=None):
        """Waits until a process is in the held part, and returns its id."""
        return int(eventually(lambda: (pid := self._hold.read_text()) != str(other_than) and pid))

    def release(self):
        self._hold.unlink(missing_ok=True)

    def parts_started(self):
        return self._journal.read_text().split("\n")[:-1]


def ended_searches(dataset_id, count, project="default"):
    """Rows for the table of searches: far quicker than submitting them."""
    zeros = ("progress", "estimated_seconds", "worked_seconds", "turn", "created_at", "finished_at")
    fields = {"project": project, "dataset_id": dataset_id, "spec": "{}", "labels": {}}
    fields |= {"request_sha256": "", "status": "cancelled", **dict.fromkeys(zeros, 0)}
    return [{"id": new_id(), **fields} for _ in range(count)]


def packed_tightly(rows, columns):
    """A Parquet file that is tiny beside the table in it."""
    content = io.BytesIO()
    pl.select((pl.int_range(rows) % 7 + 0.5).alias(f"x{n}") for n in range(columns)).write_parquet(
        content
    )
    return content.getvalue()
