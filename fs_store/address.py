"""Where the database is, from the settings."""

import re
import sqlite3
import sys
from pathlib import Path

from sqlalchemy import URL, exc, make_url

from fs_engine.errors import InputError
from fs_store.settings import Settings

FILE_NAME = "fwdsearch.db"
_OLDEST_SQLITE = (3, 35)  # The first with RETURNING.

_POSTGRES_DEFAULTS = {
    # Without the encoding, a database made under the C locale would answer in bytes.
    "client_encoding": "utf8",
    "connect_timeout": "3",
    "tcp_user_timeout": "30000",
    # Of several hosts the first to answer may be a standby.
    "target_session_attrs": "read-write",
}
_SEVERAL_HOSTS = re.compile(r"(postgres[^:/]*://(?:[^@/]*@)?)([^@/?]*,[^@/?]*)([/?].*)?")


def database_url(settings: Settings) -> URL:
    url = URL.create("sqlite", database=str(settings.data_dir / FILE_NAME))
    if settings.database_url is not None:
        url = _parsed(settings.database_url.get_secret_value())
    if url.get_backend_name() in ("postgres", "postgresql"):
        if sys.platform == "win32":
            raise InputError(
                "Postgres is not supported on Windows, whose event loop its driver cannot use. "
                "Run the service on Linux, or leave FS_DATABASE_URL unset to use SQLite."
            )
        return url.set(drivername="postgresql+psycopg", query={**_POSTGRES_DEFAULTS, **url.query})
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise InputError("FS_DATABASE_URL must name a Postgres database or a SQLite file.")
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise InputError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and the server needs "
            f"{'.'.join(map(str, _OLDEST_SQLITE))} or later. Use a newer Python, or Postgres."
        )
    return url


def sqlite_file(url: URL) -> Path | None:
    return Path(str(url.database)) if url.get_backend_name() == "sqlite" else None


def _parsed(address: str) -> URL:
    try:
        # Postgres writes `HOST:PORT,HOST:PORT`, which SQLAlchemy wants as `?host=...&host=...`.
        if several := _SEVERAL_HOSTS.fullmatch(address):
            before, hosts, after = several.groups("")
            return make_url(before + after).update_query_dict({"host": hosts.split(",")})
        url = make_url(address)
    except (exc.ArgumentError, ValueError):
        raise InputError("FS_DATABASE_URL is not a URL.") from None
    if "@" in (url.host or ""):  # The rest of the password, which an error would quote as the host.
        raise InputError("In FS_DATABASE_URL, write an @ of the password as %40.")
    return url
