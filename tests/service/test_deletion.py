"""A deletion keeps nobody waiting, and is finished whatever interrupts it."""

import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import func, insert, select

from fs_engine.tables import as_table
from fs_store import datasets, deletion, schema, tables
from fs_store.audit import Caller
from fs_store.errors import NotFound
from fs_store.settings import Settings
from tests.service import samples
from tests.service.processes import eventually
from tests.service.samples import spec

CALLER = Caller("default", "test")


@pytest.fixture
def database(tmp_path):
    with closing(schema.open_database(Settings(data_dir=tmp_path))) as database:
        yield database


def count(database, table):
    with database.read() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def test_a_deletion_beside_a_reader_blocks_nothing_and_is_wiped_when_the_reader_ends(embedded):
    secret, folder = "Okonkwo-5512", embedded.folder / "data"

    def on_disk():
        return subprocess.run(["grep", "-rq", secret, folder]).returncode == 0

    api = embedded.client()
    dataset_id = api.upload(f"y,name\n1,{secret}\n2,other\n".encode())
    with closing(sqlite3.connect(folder / "fwdsearch.db")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM datasets").fetchall()
        began = time.monotonic()
        api.delete(f"/datasets/{dataset_id}").raise_for_status()
        api.run(spec())
        assert time.monotonic() - began < 20  # SQLite's own wait is 60.
        assert on_disk()
    eventually(lambda: not on_disk(), 20)


def test_others_write_in_the_midst_of_a_large_cascade(database):
    table, total = as_table(samples.columns()), 10 * deletion._SEARCHES_AT_ONCE
    dataset_id = datasets.create(database, CALLER, table).id
    with database.write() as connection:
        connection.execute(insert(tables.searches), samples.ended_searches(dataset_id, total))
    with ThreadPoolExecutor() as pool:
        cascade = pool.submit(deletion.delete_dataset, database, CALLER, dataset_id, cascade=True)
        left_at_a_write = set()
        while not cascade.done():
            with database.write() as connection:
                left = connection.scalar(select(func.count()).select_from(tables.searches))
            left_at_a_write.add(left)
            time.sleep(0.002)
        cascade.result()
    assert left_at_a_write - {0, total}
    assert count(database, tables.searches) == count(database, tables.datasets) == 0
    assert count(database, tables.audit_events) == total + 2


def test_a_deletion_that_was_cut_short_is_hidden_and_then_finished(database, monkeypatch):
    monkeypatch.setattr(datasets, "CHUNK_BYTES", 500)
    dataset_id = datasets.create(database, CALLER, as_table(samples.columns())).id
    with monkeypatch.context() as dying:
        dying.setattr(deletion, "_purge", lambda *_: None)
        deletion.delete_dataset(database, CALLER, dataset_id, cascade=False)
    assert count(database, tables.dataset_chunks) > 2
    assert datasets.page(database, CALLER.project, None, 50).items == []
    with pytest.raises(NotFound):
        deletion.delete_dataset(database, CALLER, dataset_id, cascade=False)

    deletion.finish_deletions(database)
    assert count(database, tables.dataset_chunks) == count(database, tables.datasets) == 0
