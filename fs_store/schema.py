"""Brings the database's schema up to this release, through Alembic."""

from functools import cache
from importlib.resources import files

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from alembic.util import CommandError
from sqlalchemy import func, select

from fs_engine.errors import InputError
from fs_store.database import Database
from fs_store.settings import Settings

_MIGRATION_LOCK = 0x66776473


def alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(files("fs_migrations")).replace("%", "%%"))
    return config


def migrate(database: Database) -> None:
    """All or nothing, and safe to run twice or from two processes at once."""
    config = alembic_config()
    with database.write() as connection:
        if not database.is_sqlite:
            connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        config.attributes["connection"] = connection
        try:
            command.upgrade(config, "head")
        except CommandError as error:
            raise InputError(f"The database is from a later release: {error}") from None


def is_current(database: Database) -> bool:
    with database.read() as connection:
        return MigrationContext.configure(connection).get_current_revision() == _head()


@cache
def _head() -> str | None:
    return ScriptDirectory.from_config(alembic_config()).get_current_head()


def open_database(settings: Settings) -> Database:
    """SQLite is migrated as it is opened. Postgres waits for `fwdsearch migrate`."""
    database = Database(settings)
    if database.is_sqlite:
        migrate(database)
    return database
