"""Projects and their API keys. A key is 256 random bits, so a plain hash of it is safe to store."""

import hashlib
import re
import secrets
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Row, bindparam, delete, insert, literal, or_, select, update

from fs_engine.errors import InputError
from fs_store import audit
from fs_store.database import NOW, Database
from fs_store.errors import NotFound
from fs_store.projects import ensure_project
from fs_store.tables import api_keys

OPEN_PROJECT = "default"
"""The project of a server that has no keys. The first migration makes it."""

TRUSTED_SECONDS = 0.25
"""How long a server may go on trusting a key that it has looked up."""

CALLERS = select(api_keys.c.sha256, api_keys.c.project, api_keys.c.holder, api_keys.c.id).where(
    api_keys.c.sha256.in_(bindparam("keys")), api_keys.c.revoked_at.is_(None)
)
"""Who holds each key that is in use, by its hash."""

ANY_KEY = select(literal("any")).select_from(api_keys).limit(1)
"""Revoked keys count: revoking the last key must not open the server."""


def digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def create(database: Database, project: str, holder: str | None = None) -> str:
    """A new key, which cannot be read back. The project is made if it is new."""
    holder = holder or project
    if not all(re.fullmatch(r"\w[\w .@+-]{0,99}", name) for name in (project, holder)):
        raise InputError("A name has 1 to 100 letters, digits, spaces and the signs _ . @ + -")
    key_id = secrets.token_hex(6)
    key = f"fs_{key_id}_{secrets.token_hex(32)}"
    with database.write() as connection:
        ensure_project(connection, project)
        connection.execute(
            insert(api_keys).values(
                id=key_id, project=project, holder=holder, sha256=digest(key), created_at=NOW
            )
        )
        audit.record(connection, audit.operator_of(project), "key.created", key_id)
    if database.file:
        keep_locked(database.file)
    return key


def keep_locked(store: Path) -> None:
    """Notes beside a SQLite file that it has had keys, since the file can be lost or emptied."""
    with suppress(OSError):  # Its keys lock it meanwhile, and the server's next start tries again.
        _lock_of(store).touch(0o600)


def has_been_locked(database: Database) -> bool:
    if database.file is None or _lock_of(database.file).exists():
        return True
    with database.read() as connection:
        if connection.scalar(ANY_KEY) is None:
            return False
    keep_locked(database.file)
    return True


def _lock_of(store: Path) -> Path:
    return Path(f"{store}-locked")


def adopt(database: Database, rows: list[dict[str, Any]]) -> None:
    """Takes in another store's keys. A key that either store has revoked is revoked."""
    with database.write() as connection:
        for key in rows:
            ensure_project(connection, key["project"])
            removing = delete(api_keys).where(api_keys.c.id == key["id"])
            revoked_at = connection.scalar(removing.returning(api_keys.c.revoked_at))
            connection.execute(
                insert(api_keys), key | {"revoked_at": key["revoked_at"] or revoked_at}
            )


def revoke(database: Database, key_or_id: str) -> None:
    """When this returns, no server accepts the key."""
    named = or_(api_keys.c.id == key_or_id, api_keys.c.sha256 == digest(key_or_id))
    revoking = update(api_keys).where(named, api_keys.c.revoked_at.is_(None)).values(revoked_at=NOW)
    with database.write() as connection:
        key = connection.execute(revoking.returning(api_keys.c.id, api_keys.c.project)).first()
        if key is None:
            raise NotFound("key in use")
        audit.record(connection, audit.operator_of(key.project), "key.revoked", key.id)
    time.sleep(TRUSTED_SECONDS)


def every_key(database: Database) -> list[Row[Any]]:
    with database.read() as connection:
        return list(connection.execute(select(api_keys).order_by(api_keys.c.created_at)))
