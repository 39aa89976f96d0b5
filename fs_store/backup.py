"""Backs up and restores a SQLite store. A copy is checked before it takes any file's place."""

import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from fs_engine.errors import InputError
from fs_store import drafts, keys, schema
from fs_store.address import database_url, sqlite_file
from fs_store.database import Database
from fs_store.settings import Settings


def back_up(settings: Settings, target: Path) -> None:
    """Safe while the server runs. The store is not migrated, so this can precede an upgrade."""
    store = _store_of(settings)
    if target.exists():
        raise InputError(f"{target} exists. Give the backup a new name.")
    with _checked_copy(store, target.parent, settings) as copy:
        copy.replace(target)


def restore(settings: Settings, source: Path) -> None:
    """Keys stay as they are now: one made since the backup is kept, and one revoked stays so.

    The copy is not migrated, so the release that wrote it can open it again.
    """
    store = _store_of(settings)
    if source.exists() and store.exists() and source.samefile(store):
        raise InputError(f"{source} is the store itself, and not a backup of it.")
    file = store.resolve()  # A link to a larger disk stays a link.
    owner = file if file.exists() else file.parent
    with _checked_copy(source, file.parent, settings, owner) as copy:
        with closing(_open(copy, settings)) as restored:
            schema.refuse_later_release(restored)
            keys.adopt(restored, _keys_of_stopped(store))
        _give_to_owner_of(owner, copy)
        # The old store's log would be played into the new one.
        for log in _logs_of(file):
            log.unlink(missing_ok=True)
        copy.replace(file)


def _store_of(settings: Settings) -> Path:
    if (file := sqlite_file(database_url(settings))) is None:
        raise InputError(
            "The database is Postgres: use pg_dump and pg_restore, as "
            "docs/reference/operations.md shows."
        )
    return file


@contextmanager
def _checked_copy(
    source: Path, folder: Path, settings: Settings, owner: Path | None = None
) -> Iterator[Path]:
    """A copy in `folder` that only its owner can read, whole and on disk."""
    if not source.is_file():
        raise InputError(f"There is no file {source}. Nothing was changed.")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with drafts.draft_in(folder) as copy:
            if owner:  # Who can then remove it, if it is abandoned.
                _give_to_owner_of(owner, copy.parent)
            with closing(_connect(source)) as original, closing(_connect(copy)) as copied:
                original.backup(copied)
                # SQLite pads a last page that was cut short with zeros, and may find no fault.
                is_cut = source.stat().st_size % copied.execute("PRAGMA page_size").fetchone()[0]
                if is_cut or copied.execute("PRAGMA integrity_check").fetchall() != [("ok",)]:
                    raise InputError(f"{source} is damaged. Nothing was changed.")
            with closing(_open(copy, settings)) as database:
                if not schema.is_ours(database):
                    raise InputError(f"{source} is not a fwdsearch store. Nothing was changed.")
            with closing(_connect(copy)) as copied:
                # One plain file, which can be read from a folder that cannot be written to.
                copied.execute("PRAGMA journal_mode=DELETE")
            with copy.open("r+b") as file:
                os.fsync(file.fileno())
            yield copy
    except (sqlite3.Error, OSError) as error:
        raise InputError(f"{source} cannot be copied to {folder}: {error}.") from None


def _give_to_owner_of(model: Path, file: Path) -> None:
    """After `sudo fwdsearch restore`, the server's own user must be able to open the store."""
    if sys.platform != "win32" and os.geteuid() == 0:
        os.chown(file, model.stat().st_uid, model.stat().st_gid, follow_symlinks=False)


def _keys_of_stopped(store: Path) -> list[dict[str, Any]]:
    """No keys, where the store is missing or too damaged to tell. Refuses one that is in use."""
    if not store.exists():
        return []
    with closing(_connect(store, timeout=0)) as connection:
        connection.row_factory = sqlite3.Row
        try:
            # Any process that has the store open holds a lock that rules this mode out.
            connection.execute("PRAGMA locking_mode=EXCLUSIVE")
            connection.execute("BEGIN EXCLUSIVE")
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise InputError("The store is in use. Stop the server first.") from None
        with suppress(sqlite3.DatabaseError):
            return [dict(row) for row in connection.execute("SELECT * FROM api_keys")]
    keys.keep_locked(store)  # It may have had keys.
    return []


def _connect(file: Path, timeout: float = 60) -> sqlite3.Connection:
    """Left to itself, SQLite makes an empty database of a file that is not there."""
    return sqlite3.connect(f"{file.absolute().as_uri()}?mode=rw", uri=True, timeout=timeout)


def _open(file: Path, settings: Settings) -> Database:
    return Database(settings.model_copy(update={"database_url": None, "data_dir": file.parent}))


def _logs_of(store: Path) -> list[Path]:
    return [Path(f"{store}-{ending}") for ending in ("wal", "shm", "journal")]
