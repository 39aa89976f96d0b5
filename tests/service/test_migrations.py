"""The move from schema 0001, on what release 0.1.0 stored, and beside another application."""

import subprocess
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import inspect, select, text

from fs_store import schema, tables, tasks
from fs_store.database import Database
from fs_store.settings import Settings
from tests.release.kept import unpacked
from tests.service.processes import program


@pytest.fixture(params=["sqlite", "postgres"])
def empty(request, tmp_path):
    is_postgres = request.param == "postgres"
    url = request.getfixturevalue("postgres").new_database() if is_postgres else None
    with closing(Database(Settings(data_dir=tmp_path, database_url=url))) as database:
        yield database


@pytest.fixture
def released(empty):
    if empty.file:
        empty.file.write_bytes(unpacked("fwdsearch.db"))
    else:
        url = empty.settings.database_url.get_secret_value()
        restore = [program("pg_restore"), "--exit-on-error", "--dbname", url]
        subprocess.run(restore, input=unpacked("fwdsearch.dump"), check=True)
    return empty


def execute(database, *statements):
    with database.write() as connection:
        for statement in statements:
            connection.execute(text(statement))


def other_versions(database):
    with database.read() as connection:
        return connection.scalars(text("SELECT * FROM alembic_version")).all()


def test_the_first_schema_becomes_todays_and_keeps_every_row(released):
    with released.read() as connection:
        names = set(inspect(connection).get_table_names()) - {"alembic_version"}
        queries = []
        for name in names:
            columns = [column["name"] for column in inspect(connection).get_columns(name)]
            table = tables.metadata.tables[name]
            queries.append(select(*table.c[tuple(columns)]).order_by(*table.primary_key))
        before = [connection.execute(query).all() for query in queries]
    assert not schema.is_current(released)

    for _ in range(2):
        schema.migrate(released)
    assert schema.is_current(released)
    with released.read() as connection:
        assert [connection.execute(query).all() for query in queries] == before
        context = MigrationContext.configure(
            connection, opts={"version_table": tables.VERSION_TABLE}
        )
        assert compare_metadata(context, tables.metadata) == []
        if released.is_sqlite:
            assert connection.scalar(text("PRAGMA auto_vacuum")) == 1
    assert tasks.claim_next(released)


def test_another_applications_version_beside_the_first_schemas_is_kept(released):
    execute(released, "INSERT INTO alembic_version VALUES ('5f1c0e7a9b3d')")
    schema.migrate(released)
    assert schema.is_current(released)
    assert other_versions(released) == ["5f1c0e7a9b3d"]


@pytest.mark.parametrize("version", ["5f1c0e7a9b3d", "0001"])
def test_another_applications_version_is_not_taken_for_ours(empty, version):
    execute(
        empty,
        "CREATE TABLE alembic_version (version_num text PRIMARY KEY)",
        f"INSERT INTO alembic_version VALUES ('{version}')",
    )
    assert not schema.is_ours(empty)
    schema.migrate(empty)
    assert schema.is_current(empty)
    assert tasks.claim_next(empty) is None
    assert other_versions(empty) == [version]
