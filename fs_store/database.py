"""Connections to Postgres or SQLite, and the few ways in which the two differ."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any

from sqlalchemy import URL, Connection, Double, Engine, create_engine, event, exc, make_url
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from fs_engine.errors import InputError
from fs_store.endings import Endings
from fs_store.settings import Settings

UNAVAILABLE = (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError)
"""Errors that say the database is down or busy, so that the same call may work later."""

UNREADY = (*UNAVAILABLE, exc.ProgrammingError)
"""Those, and the error of a Postgres database that has not been migrated."""

# Without the encoding, a database made under the C locale would answer in bytes.
_POSTGRES_DEFAULTS = {
    "client_encoding": "utf8",
    "connect_timeout": "3",
    "tcp_user_timeout": "30000",
}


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

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.url = _url(settings)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.driver_address: dict[str, Any] = {
            **self.url.translate_connect_args(username="user", database="dbname"),
            **self.url.query,
        }
        self.endings = Endings(None if self.is_sqlite else self.driver_address)
        self._writer = self._engine()
        self._reader = self._engine(isolation_level="AUTOCOMMIT")
        self.dialect = self._reader.dialect
        # SQLite has one writer at a time, and those who find it busy sleep. A lock wakes sooner.
        self._turn: AbstractContextManager[object] = nullcontext()
        if self.is_sqlite:
            self._turn = threading.Lock()
            event.listen(self._writer, "begin", lambda on: on.exec_driver_sql("BEGIN IMMEDIATE"))

    def __reduce__(self) -> tuple[Any, ...]:
        """Sent to another process, it becomes that process's own connections."""
        return _of_this_process, (self.settings,)

    def read(self) -> Connection:
        return self._reader.connect()

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction."""
        with self._turn, self._writer.begin() as connection:
            yield connection

    def scrub(self) -> None:
        """After a deletion, empty SQLite's log, which still holds the deleted pages."""
        if self.is_sqlite:
            with self._turn, self.read() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._writer.dispose()
        self._reader.dispose()

    def _engine(self, **options: Any) -> Engine:
        options |= {"hide_parameters": True, "pool_timeout": 10, "max_overflow": 10}
        if self.is_sqlite:
            engine = create_engine(self.url, connect_args={"timeout": 60}, **options)
        else:
            engine = create_engine(self.url, pool_pre_ping=True, **options)
        event.listen(engine, "connect", self._configure)
        return engine

    def _configure(self, connection: Any, _: object) -> None:
        if self.is_sqlite:
            connection.isolation_level = None
            for pragma in ("journal_mode=WAL", "foreign_keys=ON", "secure_delete=ON"):
                connection.execute(f"PRAGMA {pragma}")
        else:
            # A process that freezes inside a transaction must not keep its locks.
            patience = round(1000 * max(self.settings.lease_seconds, 5))
            connection.execute(f"SET idle_in_transaction_session_timeout = {patience}")
            connection.commit()


@cache
def _of_this_process(settings: Settings) -> Database:
    return Database(settings)


def _url(settings: Settings) -> URL:
    if settings.database_url is None:
        file = settings.data_dir / "fwdsearch.db"
        try:
            settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Opening a database that this process has open would drop SQLite's locks on it.
            if not file.exists():
                file.touch(mode=0o600)
        except OSError as error:
            raise InputError(f"FS_DATA_DIR cannot be used: {error}") from None
        return URL.create("sqlite", database=str(file))
    try:
        url = make_url(settings.database_url.get_secret_value())
    except (exc.ArgumentError, ValueError):
        raise InputError("FS_DATABASE_URL is not a URL.") from None
    if "@" in (url.host or ""):  # The rest of the password, which an error would quote as the host.
        raise InputError("In FS_DATABASE_URL, write an @ of the password as %40.")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg", query={**_POSTGRES_DEFAULTS, **url.query})
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url
    raise InputError("FS_DATABASE_URL must name a Postgres database or a SQLite file.")
