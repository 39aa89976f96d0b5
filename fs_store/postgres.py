"""Connections to Postgres that give up on a server that does not answer.

A frozen server's kernel still acknowledges every packet, so no timeout of TCP's ends the wait, and
nor does one of the server's own. psycopg does all its waiting in `wait`, so the limit goes there.
"""

from typing import Any

import psycopg
from psycopg.pq import TransactionStatus


class Connection(psycopg.Connection[Any]):
    patience: float | None = None
    """The seconds that one exchange with the server may take."""

    def wait(self, gen: Any, *args: Any, **options: Any) -> Any:
        try:
            return super().wait(gen, *args, **{"timeout": self.patience, **options})
        except psycopg.OperationalError:
            _close_if_unanswered(self)
            raise


class AsyncConnection(psycopg.AsyncConnection[Any]):
    patience: float | None = None

    async def wait(self, gen: Any, *args: Any, **options: Any) -> Any:
        try:
            return await super().wait(gen, *args, **{"timeout": self.patience, **options})
        except psycopg.OperationalError:
            _close_if_unanswered(self)
            raise


def _close_if_unanswered(connection: Connection | AsyncConnection) -> None:
    """A late answer would be taken for that of the next statement."""
    if connection.pgconn.transaction_status == TransactionStatus.ACTIVE:
        connection.pgconn.finish()
