"""Runs one small query from the event loop. Passing it to a thread would cost more than it does."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from sqlalchemy import Select, exc

from fs_store.database import Database

if TYPE_CHECKING:
    from psycopg import AsyncCursor


class SqliteReader:
    """SQLite's readers never wait, so this holds up the loop only for the query's own work."""

    def __init__(self, database: Database, query: Select[Any]) -> None:
        self._connection = database.read()
        self._query = query

    async def rows(self, parameters: Mapping[str, Any]) -> Sequence[Any]:
        return self._connection.execute(self._query, parameters).all()

    def close(self) -> None:
        self._connection.close()


class PostgresReader:
    """On the driver's own asynchronous connection, which serves one call at a time."""

    def __init__(self, database: Database, query: Select[Any]) -> None:
        self._address = database.driver_address
        self._patience = database.settings.database_timeout_seconds
        self._query = query.compile(dialect=database.dialect)
        self._cursor: AsyncCursor[Any] | None = None

    async def rows(self, parameters: Mapping[str, Any]) -> Sequence[Any]:
        import psycopg  # Here, so that an embedded server never loads it.

        from fs_store.postgres import AsyncConnection

        if self._cursor is not None:
            with suppress(psycopg.Error):  # The database may have restarted since the last call.
                return await self._fetch(self._cursor, parameters)
            self.close()
        try:
            connection = await AsyncConnection.connect(**self._address, autocommit=True)
            connection.patience = self._patience
            self._cursor = connection.cursor(row_factory=psycopg.rows.namedtuple_row)
            # A plan prepared while the table was small would go on scanning all of it.
            await self._cursor.execute("SET enable_seqscan = off")
            return await self._fetch(self._cursor, parameters)
        except psycopg.Error as error:
            statement = self._query.string if self._cursor else None
            raise exc.DBAPIError.instance(statement, None, error, psycopg.Error) from None

    def close(self) -> None:
        cursor, self._cursor = self._cursor, None
        if cursor is not None:
            cursor.connection.pgconn.finish()

    async def _fetch(self, cursor: "AsyncCursor[Any]", parameters: Mapping[str, Any]) -> list[Any]:
        expanded = self._query.construct_expanded_state(parameters)
        await cursor.execute(expanded.statement, expanded.parameters)
        return await cursor.fetchall()


def loop_reader(database: Database, query: Select[Any]) -> SqliteReader | PostgresReader:
    """It has a connection of its own, so it never waits behind slow requests."""
    return (SqliteReader if database.is_sqlite else PostgresReader)(database, query)
