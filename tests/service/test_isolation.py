"""What one caller's data can do to the server and to other callers."""

import io
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from fs_store.settings import MEBIBYTE, Settings
from fs_worker import children
from tests.service import samples
from tests.service.processes import eventually, open_files
from tests.service.samples import spec
from tests.service.stack import Stack


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("isolation")
    (folder / "tmp").mkdir()
    settings = {"module": "tests.service.rigged", "lease_seconds": 2, "max_attempts": 1}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TMPDIR", str(folder / "tmp"))
        with Stack(folder, **settings) as stack:
            patch.undo()
            yield stack


def test_the_apis_memory_follows_neither_a_file_nor_a_result(stack, api):
    search_id = api.run(spec(dataset={"id": api.upload(samples.csv(samples.columns(60_000, 1)))}))
    paths = [f"/searches/{search_id}/{piece}" for piece in ("entries", "tables/model-0-rows.csv")]
    content = samples.packed_tightly(1_000_000, 12)
    assert len(content) < MEBIBYTE
    with stack.api.memory_growth() as growth, ThreadPoolExecutor(4) as pool:
        api.upload(content)
        plain = {"Accept-Encoding": "identity"}
        entries, rows, *_ = pool.map(lambda path: api.get(path, headers=plain), 2 * paths)
    assert entries.json()["total"] == len(rows.text.splitlines()) - 1 == 60_000
    assert growth.pop(stack.api.popen.pid) < 20 * MEBIBYTE
    assert max(growth.values()) > 90 * MEBIBYTE


def test_a_search_that_is_killed_takes_neither_the_server_nor_another_search(stack, api, hold):
    held = hold(stack.client())
    held.reached()
    killed = api.submit(spec(labels={"break": "kill"}))
    if len(os.sched_getaffinity(0)) == 1:
        held.release()
    assert api.wait(killed)["error"]["code"] == "worker_lost"
    held.release()
    assert held.api.wait(held.id)["status"] == "succeeded"


def test_a_server_killed_during_an_upload_leaves_no_file_and_no_process(stack, api):
    def stored_in_temporary_folder():
        return [path for path in (stack.folder / "tmp").rglob("*") if path.is_file()]

    def is_spooling():
        return any(str(stack.folder / "tmp") in file for file in open_files(stack.api.popen.pid))

    def is_gone(pid):
        stat = Path(f"/proc/{pid}/stat")
        return not stat.exists() or stat.read_text().rpartition(")")[2].split()[0] == "Z"

    # Stopped, the children take no body, so that it is whole and in hand when the server dies.
    server, *others = stack.api.family()
    for pid in others:
        os.kill(pid, signal.SIGSTOP)
    with ThreadPoolExecutor() as pool:
        pool.submit(api.post, "/datasets", content=b"y,x\n" + b"1,2\n" * 2 * MEBIBYTE)
        eventually(is_spooling)
        time.sleep(0.3)
        os.kill(server, signal.SIGKILL)
    for pid in others:
        os.kill(pid, signal.SIGCONT)
    assert stored_in_temporary_folder() == []
    eventually(lambda: all(map(is_gone, others)), 20, [OSError])


def test_children_also_work_where_they_are_spawned(monkeypatch):
    monkeypatch.setattr(children, "START_METHOD", "spawn")
    body, answer = b"ab" * MEBIBYTE, io.BytesIO()
    with closing(children.Children(Settings())) as pool:
        pool.run(bytes.upper, io.BytesIO(body), answer)
        assert answer.getvalue() == body.upper()
        with pytest.raises(ValueError, match="invalid literal"):
            pool.run(int, io.BytesIO(b"x"))
        assert pool.run(os.getpid) == pool.run(os.getpid) != os.getpid()


def test_a_child_that_was_killed_while_idle_fails_no_call():
    children.preload("fs_service.preloaded")  # As servers in this process will want it.
    with closing(children.Children(Settings())) as pool:
        for _ in range(3):
            os.kill(pool.run(os.getpid), signal.SIGKILL)
        assert pool.run(int) == 0


def test_children_start_where_the_temporary_folder_can_hold_no_socket(tmp_path):
    (folder := tmp_path / ("long" * 30)).mkdir()
    script = (
        "from fs_store.settings import Settings; from fs_worker import children;"
        "children.preload('json'); print(children.Children(Settings()).run(int))"
    )
    environment = os.environ | {"TMPDIR": str(folder)}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment) == b"0\n"
