"""`fwdsearch backup` and `restore`: nothing is replaced unchecked, and no server is reopened."""

import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from fs_engine.tables import as_table
from fs_service.authentication import Authenticator
from fs_store import datasets, deletion, drafts, keys, schema
from fs_store.audit import Caller
from fs_store.settings import Settings
from fs_store.tables import project_turns
from tests.client.command import fwdsearch
from tests.release.kept import unpacked
from tests.service import samples
from tests.service.processes import eventually


class Store:
    def __init__(self, folder):
        self.folder, self.file = folder, folder / "fwdsearch.db"

    def opened(self):
        return closing(schema.open_database(Settings(data_dir=self.folder)))

    def add_dataset(self):
        with self.opened() as database:
            return datasets.create(database, Caller("default", "test"), as_table(samples.columns()))

    def datasets(self):
        with self.opened() as database:
            return datasets.page(database, "default", None, 50).items

    def is_open(self):
        with (
            self.opened() as database,
            closing(Authenticator(database, loopback=True)) as authenticator,
        ):
            return authenticator.may_be_open


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.delenv("FS_DATABASE_URL", raising=False)
    monkeypatch.setenv("FS_DATA_DIR", str(tmp_path / "data #1?"))
    return Store(tmp_path / "data #1?")


@pytest.fixture
def copy(tmp_path):
    return tmp_path / "backup.db"


def succeeds(*arguments):
    done = fwdsearch(*arguments)
    assert done.code == 0, done.err
    return done.out.strip()


def refusal(*arguments):
    done = fwdsearch(*arguments)
    assert done.code == 2
    return done.err


def test_a_backup_of_a_store_in_use_restores_it_and_both_are_private(store, copy):
    kept = store.add_dataset()
    with store.opened():
        succeeds("backup", copy)
        assert "Stop the server" in refusal("restore", copy)
    store.add_dataset()
    succeeds("restore", copy)
    assert store.datasets() == [kept]
    assert [file.stat().st_mode & 0o777 for file in (copy, store.file)] == [0o600] * 2
    assert sorted(file.name for file in copy.parent.iterdir()) == [copy.name, store.folder.name]


def test_a_backup_needs_a_store_and_overwrites_nothing(store, copy):
    assert "no file" in refusal("backup", copy)
    assert not copy.exists()
    kept = store.add_dataset()
    assert "exists" in refusal("backup", store.file)
    assert store.datasets() == [kept]


def executing(statement):
    def spoil(file):
        with closing(sqlite3.connect(file)) as connection, connection:
            connection.execute(statement)

    return spoil


def with_a_page_overwritten(file):
    content = file.read_bytes()
    file.write_bytes(content[:20_480] + b"\xff" * 4096 + content[24_576:])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda file: file.unlink(), "no file"),
        (lambda file: file.write_bytes(b""), "not a fwdsearch store"),
        (lambda file: file.write_bytes(b"y,x\n" * 500), "not a database"),
        (lambda file: file.write_bytes(file.read_bytes()[:50_000]), "malformed"),
        (lambda file: file.write_bytes(file.read_bytes()[:-1]), "damaged"),
        (with_a_page_overwritten, "damaged|malformed"),
        (executing("DROP TABLE fwdsearch_version"), "not a fwdsearch store"),
        (executing("UPDATE fwdsearch_version SET version_num = '9999'"), "later release"),
    ],
    ids=["absent", "empty", "text", "cut", "last byte", "damaged", "foreign", "later"],
)
def test_a_bad_backup_replaces_nothing(store, copy, spoil, cause):
    kept = store.add_dataset()
    succeeds("backup", copy)
    spoil(copy)
    message = refusal("restore", copy)
    assert any(words in message for words in cause.split("|")), message
    assert store.datasets() == [kept]


def test_a_restore_keeps_new_keys_and_revocations(store, copy):
    old = succeeds("keys", "create", "risk")
    succeeds("backup", copy)
    succeeds("keys", "revoke", old)
    succeeds("keys", "create", "audit")
    succeeds("restore", copy)
    with store.opened() as database:
        states = [(key.project, bool(key.revoked_at)) for key in keys.every_key(database)]
    assert states == [("risk", True), ("audit", False)]


@pytest.mark.parametrize("accident", ["none", "lost", "garbled"])
def test_a_backup_from_before_the_first_key_does_not_reopen_the_server(store, copy, accident):
    kept = store.add_dataset()
    succeeds("backup", copy)
    assert store.is_open()
    succeeds("keys", "create", "risk")
    if accident == "lost":
        store.file.unlink()
        assert not store.is_open()
    elif accident == "garbled":
        store.file.write_bytes(b"garbage" * 1000)
    succeeds("restore", copy)
    assert store.datasets() == [kept]
    assert not store.is_open()


def test_the_first_releases_store_is_backed_up_as_it_is_and_restored(store, copy):
    store.folder.mkdir()
    store.file.write_bytes(content := unpacked("fwdsearch.db"))
    succeeds("backup", copy)
    assert store.file.read_bytes()[100:] == content[100:]
    store.file.unlink()
    succeeds("restore", copy)
    assert "active" in succeeds("keys", "list")
    assert not store.is_open()


def test_a_restore_goes_back_to_the_first_releases_schema_and_keeps_later_keys(store, copy):
    copy.write_bytes(unpacked("fwdsearch.db"))
    succeeds("keys", "create", "newcomer")
    succeeds("restore", copy)
    with closing(sqlite3.connect(store.file)) as connection:
        assert connection.execute("SELECT * FROM alembic_version").fetchall() == [("0001",)]
    with store.opened() as database, database.read() as connection:
        assert "newcomer" in [key.project for key in keys.every_key(database)]
        assert "newcomer" in connection.scalars(project_turns.select()).all()


def test_a_restored_store_keeps_its_place_and_its_owner(store, copy, tmp_path):
    kept = store.add_dataset()
    succeeds("backup", copy)
    store.add_dataset()
    store.file.symlink_to(elsewhere := store.file.rename(tmp_path / "elsewhere.db"))
    os.chown(elsewhere, owner := os.geteuid() or 65534, -1)  # Only root can give a file away.
    succeeds("restore", copy)
    assert (store.file.resolve(), elsewhere.stat().st_uid) == (elsewhere, owner)
    assert store.datasets() == [kept]


STALLING = """
import sys, time
from pathlib import Path
from fs_store import backup, settings

backup.os.fsync = lambda _: (print(flush=True), time.sleep(60))  # The copy is whole by then.
getattr(backup, sys.argv[1])(settings.read_settings(), Path(sys.argv[2]))
"""


@pytest.mark.parametrize(
    ("action", "stop"),
    [("restore", signal.SIGTERM), ("restore", signal.SIGKILL), ("back_up", signal.SIGKILL)],
)
def test_a_stopped_backup_or_restore_leaves_no_copy(store, copy, tmp_path, action, stop):
    kept = store.add_dataset()
    if action == "restore":
        succeeds("backup", copy)
    before = set(tmp_path.rglob("*.db"))
    command = [sys.executable, "-c", STALLING, action, copy]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
        try:
            process.stdout.readline()
            [draft] = set(tmp_path.rglob("*.db")) - before
            drafts.remove_abandoned(draft.parent.parent)
            assert draft.stat().st_size, "A draft that is in use is kept."
        finally:
            os.killpg(process.pid, stop)
    eventually(lambda: not draft.parent.exists())
    assert set(tmp_path.rglob("*.db")) == before
    assert store.datasets() == [kept]


def test_a_copy_that_a_power_cut_left_goes_with_the_next_server_or_backup(store, copy):
    store.add_dataset()
    abandoned = [folder / "fwdsearch-draft-x" for folder in (store.folder, copy.parent)]
    for draft in abandoned:
        draft.mkdir()
        (draft / "fwdsearch.db").write_bytes(store.file.read_bytes())
    with store.opened() as database:
        deletion.finish_deletions(database)
    assert [draft.exists() for draft in abandoned] == [False, True]
    succeeds("backup", copy)
    assert not abandoned[1].exists()


def test_postgres_is_left_to_its_own_tools(store, copy, monkeypatch):
    monkeypatch.setenv("FS_DATABASE_URL", "postgresql://localhost/risk")
    assert "pg_dump" in refusal("backup", copy)
