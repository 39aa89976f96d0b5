"""Brings the database's schema up to this release, through Alembic."""

from contextlib import suppress
from functools import cache
from importlib.resources import files

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, exc, func, inspect, select

from fs_engine.errors import InputError
from fs_store.database import UNAVAILABLE, Database
from fs_store.settings import Settings
from fs_store.tables import VERSION_TABLE

_MIGRATION_LOCK = 0x66776473
# Schema 0001 kept its version in Alembic's usual table. These tell it from another application.
_SHARED_VERSION_TABLE = "alembic_version"
_FIRST_SCHEMA = {_SHARED_VERSION_TABLE, "dataset_chunks", "search_labels", "webhook_deliveries"}


def alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(files("fs_migrations")).replace("%", "%%"))
    return config


def migrate(database: Database) -> None:
    """All or nothing, and safe to run twice or from two processes at once."""
    config = alembic_config()
    with database.write() as connection:
        if not database.is_sqlite:
            _check_encoding(connection)
            # A migration may be slow, or wait for another. Its connection is not used again.
            connection.connection.driver_connection.patience = None  # type: ignore[union-attr]
            connection.detach()
            connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        config.attributes["connection"] = connection
        if _has_first_schema(connection):
            command.stamp(config, "0001")
            _leave_shared_version_table(connection)
        _refuse_unknown(_revision(connection))
        command.upgrade(config, "head")
    if database.is_sqlite:
        _shrink_after_deletions(database)


def is_current(database: Database) -> bool:
    with database.read() as connection:
        return _revision(connection) == _head()


def is_ours(database: Database) -> bool:
    """Whether any release has made its tables here."""
    with database.read() as connection:
        return _revision(connection) is not None or _has_first_schema(connection)


def refuse_later_release(database: Database) -> None:
    with database.read() as connection:
        _refuse_unknown(_revision(connection))


def _refuse_unknown(revision: str | None) -> None:
    known = ScriptDirectory.from_config(alembic_config()).walk_revisions()
    if revision not in (None, *(each.revision for each in known)):
        raise InputError(f"The database is from a later release: its schema is {revision}.")


def _revision(connection: Connection) -> str | None:
    context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
    return context.get_current_revision()


def _has_first_schema(connection: Connection) -> bool:
    tables = set(inspect(connection).get_table_names())
    return tables >= _FIRST_SCHEMA and VERSION_TABLE not in tables


def _leave_shared_version_table(connection: Connection) -> None:
    run = connection.exec_driver_sql
    run(f"DELETE FROM {_SHARED_VERSION_TABLE} WHERE version_num = '0001'")
    if not run(f"SELECT 1 FROM {_SHARED_VERSION_TABLE}").first():
        run(f"DROP TABLE {_SHARED_VERSION_TABLE}")


def _shrink_after_deletions(database: Database) -> None:
    """Makes SQLite give freed pages back to the disk, for which it rewrites the file once."""
    # The rewrite needs room. Without it the store works as it is, and the next start tries again.
    with database.read() as connection, suppress(exc.OperationalError):
        if not connection.exec_driver_sql("PRAGMA auto_vacuum").scalar():
            try:
                connection.exec_driver_sql("PRAGMA auto_vacuum=FULL")
                connection.exec_driver_sql("VACUUM")
            finally:
                database.scrub()


def _check_encoding(connection: Connection) -> None:
    encoding = connection.scalar(select(func.current_setting("server_encoding")))
    if encoding not in ("UTF8", "SQL_ASCII"):  # The second stores whatever bytes it is given.
        raise InputError(
            f"The database's encoding is {encoding}, which cannot hold every name and label. "
            "Use one made with `createdb --encoding UTF8 --template template0`."
        )


@cache
def _head() -> str | None:
    return ScriptDirectory.from_config(alembic_config()).get_current_head()


def open_database(settings: Settings) -> Database:
    """SQLite is migrated as it is opened. Postgres waits for `fwdsearch migrate`."""
    database = Database(settings)
    try:
        if database.is_sqlite:
            migrate(database)
        else:
            with suppress(*UNAVAILABLE), database.read() as connection:  # It may come up later.
                _check_encoding(connection)
    except BaseException:
        database.close()
        raise
    return database
