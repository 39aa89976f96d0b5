"""Connections to Postgres or SQLite, and the few ways in which the two differ."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Double, create_engine, event, exc
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from fs_engine.errors import InputError
from fs_store.address import database_url, sqlite_file
from fs_store.endings import Endings
from fs_store.errors import StorageFull
from fs_store.reserve import LOW_BYTES, Reserve
from fs_store.settings import Settings

UNAVAILABLE = (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError)
"""Errors that say the database is down or busy, so that the same call may work later."""

UNREADY = (*UNAVAILABLE, exc.ProgrammingError)
"""Those, and the error of a Postgres database that has not been migrated."""

_SQLITE_BUSY_SECONDS = 60
_SQLITE_PRAGMAS = (
    "journal_mode=WAL",
    f"journal_size_limit={LOW_BYTES}",
    "foreign_keys=ON",
    "secure_delete=ON",
)
_SCRUB_SECONDS = 0.25
_SQLITE_DISK_FULL = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE)
_POSTGRES_DISK_FULL = "53100"
_FULL_FOR_SECONDS = 30


class _Now(FunctionElement[float]):
    type = Double()
    inherit_cache = True


@compiles(_Now, "postgresql")
def _postgres_now(*_: Any, **__: Any) -> str:
    return "date_part('epoch', clock_timestamp())"


@compiles(_Now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


NOW = _Now()


class Database:
    """One process's connections. Make it after any fork."""

    def __init__(self, settings: Settings, connections: int = 15) -> None:
        """No more than `connections` are open at once."""
        self.settings = settings
        self.url = database_url(settings)
        self.file = sqlite_file(self.url)
        self.is_sqlite = self.file is not None
        self.owes_scrub = self.is_sqlite  # The last process may have died owing one.
        self._full_until = 0.0
        options: dict[str, Any] = {"hide_parameters": True, "pool_timeout": 10}
        options |= {"pool_size": min(connections, 5), "max_overflow": max(connections - 5, 0)}
        self._turn: AbstractContextManager[object] = nullcontext()
        self._reserve = self.file and Reserve(self.file)
        if self.file:
            if settings.database_url is None:
                _make_private(self.file)
            waiting = {"timeout": _SQLITE_BUSY_SECONDS, "isolation_level": None}
            self._writer = self._reader = create_engine(self.url, connect_args=waiting, **options)
            event.listen(self._writer, "connect", _configure_sqlite)
            # SQLite's writers sleep when they find it busy. A lock wakes them sooner.
            self._turn = threading.Lock()
        else:
            # Whoever has waited for a lock must see what its holder wrote, whatever the default.
            options |= {"isolation_level": "READ COMMITTED", "pool_pre_ping": True}
            try:
                self._writer = create_engine(self.url, **options)
            except exc.ArgumentError:
                raise InputError("The hosts and ports of FS_DATABASE_URL do not match.") from None
            self._reader = self._writer.execution_options(isolation_level="AUTOCOMMIT")
            event.listen(self._writer, "do_connect", self._connect_to_postgres)
        self.dialect = self._writer.dialect
        self.driver_address = dict(self.dialect.create_connect_args(self.url)[1])
        self.endings = Endings(None if self.is_sqlite else self.driver_address)

    def __reduce__(self) -> tuple[Any, ...]:
        """Sent to another process, it becomes that process's own connection."""
        return of_this_process, (self.settings,)

    def read(self) -> Connection:
        return self._reader.connect()

    @contextmanager
    def write(self, adding: int | None = None) -> Iterator[Connection]:
        """A transaction. One that is `adding` so many bytes of content may not use the reserve."""
        try:
            with self._turn, self._writer.begin() as connection:
                if self._reserve:
                    spare = self._reserve.spare_bytes()
                    # Content is written twice: to the log, and from there to the file.
                    if adding is not None and spare < 2 * adding:
                        raise StorageFull
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection
        except exc.OperationalError as error:
            if not _is_disk_full(error.orig):
                raise
            if self._reserve:
                self._reserve.release()
            raise StorageFull from None

    def note_full_disk(self) -> None:
        """Postgres does not say how much room it has, so a refused write is the only sign."""
        self._full_until = time.monotonic() + _FULL_FOR_SECONDS

    def has_room(self) -> bool:
        if self._reserve:
            return self._reserve.spare_bytes() >= 0
        return time.monotonic() >= self._full_until

    def scrub(self) -> None:
        """After a deletion, empty SQLite's log, which still holds the deleted pages.

        That cannot be done under an open reader, and to wait for one would stop every writer. So
        it is tried for a moment, and is otherwise left owing.
        """
        deadline = time.monotonic() + _SCRUB_SECONDS
        while self.is_sqlite and not self._try_to_scrub() and time.monotonic() < deadline:
            time.sleep(0.01)

    def close(self) -> None:
        self._writer.dispose()

    def _try_to_scrub(self) -> bool:
        with self._turn, self.read() as connection:
            self.owes_scrub = True
            connection.exec_driver_sql("PRAGMA busy_timeout=0")
            try:
                if not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                    self.owes_scrub = False
            except exc.OperationalError as error:
                if not _is_disk_full(error.orig):
                    raise
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout={1000 * _SQLITE_BUSY_SECONDS}")
            return not self.owes_scrub

    def _connect_to_postgres(self, _: object, __: object, args: Any, options: Any) -> Any:
        from fs_store import postgres  # Here, so that an embedded server never loads the driver.

        connection = postgres.Connection.connect(*args, **options)
        connection.patience = self.settings.database_timeout_seconds
        # A process that freezes inside a transaction must not keep its locks.
        idle = round(1000 * max(self.settings.lease_seconds, 5))
        connection.execute(f"SET idle_in_transaction_session_timeout = {idle}")
        connection.commit()
        return connection


@cache
def of_this_process(settings: Settings) -> Database:
    """For a process that does one thing at a time. There are many, so each has one connection."""
    return Database(settings, connections=1)


def _make_private(file: Path) -> None:
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Opening a database that this process has open would drop SQLite's locks on it.
        if not file.exists():
            file.touch(mode=0o600)
    except OSError as error:
        raise InputError(f"FS_DATA_DIR cannot be used: {error}") from None


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _is_disk_full(error: BaseException | None) -> bool:
    if isinstance(error, sqlite3.Error):
        return error.sqlite_errorcode in _SQLITE_DISK_FULL
    return getattr(error, "sqlstate", None) == _POSTGRES_DISK_FULL
