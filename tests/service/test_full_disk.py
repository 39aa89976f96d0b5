"""A server on a small disk of its own, which the test fills to the last byte."""

import os
import sys
from contextlib import closing

from fs_store.settings import MEBIBYTE
from tests.reference import ROOT
from tests.service import samples
from tests.service.processes import Process, eventually, free_port
from tests.service.samples import spec
from tests.service.small_disk import small_disk
from tests.service.stack import Api


def assert_full(response, status, disk):
    assert response.status_code == status, response.text
    assert f"{disk} is full" in response.json()["detail"]


def test_a_full_disk_is_named_and_deleting_frees_it(tmp_path, hold):
    (folder := tmp_path / "disk").mkdir()
    disk, port = small_disk(folder), free_port()
    environment = {name: value for name, value in os.environ.items() if name[:3] != "FS_"}
    environment |= {"FS_DATA_DIR": str(folder / "data"), "TMPDIR": str(folder)}
    command = [sys.executable, "-m", "tests.service.rigged", "serve", "--port", port]
    server = Process([*disk.prefix, *command], tmp_path / "log", env=environment, cwd=ROOT)
    try:
        with closing(Api(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False)) as api:
            server.wait_until(lambda: server.events("worker ready"))
            # 96 MB when stored, which is more than the reserve.
            large = api.upload(samples.packed_tightly(1_000_000, 12))
            finished, held = api.run(spec()), hold(api)
            held.reached()

            disk.fill(server, "first")
            held.release()
            assert api.wait(held.id)["error"]["code"] == "storage_full"
            assert_full(api.get("/readyz"), 503, "database")
            assert_full(api.post("/searches", json=spec()), 507, "database")
            assert_full(api.post("/datasets", content=b"y,x\n1,2\n"), 507, "database")

            second = disk.fill(server, "second")
            assert_full(api.post("/datasets", content=bytes(3 * MEBIBYTE)), 507, "temporary folder")
            assert api.result(finished)
            second.unlink()

            assert api.delete(f"/searches/{finished}").status_code == 204
            assert api.delete(f"/datasets/{large}").status_code == 204
            eventually(lambda: api.get("/readyz").is_success, 20)
            api.run(spec())
    finally:
        server.kill()


def test_postgres_refusing_for_want_of_space_is_named(on_postgres):
    api, database = on_postgres()

    def run_out_of_room_for(table):
        with database.write() as connection:
            connection.exec_driver_sql(
                "CREATE OR REPLACE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS "
                "'BEGIN RAISE disk_full; END';"
                f"CREATE TRIGGER no_room BEFORE INSERT ON {table} EXECUTE FUNCTION no_room()"
            )
        return api.post("/searches", json=spec(), headers={"Prefer": "wait=60"})

    assert run_out_of_room_for("documents").json()["error"]["code"] == "storage_full"
    assert_full(run_out_of_room_for("dataset_chunks"), 507, "database")
    assert_full(api.get("/readyz"), 503, "database")
