"""A request that is sent again under the same key makes nothing new, also after an upgrade."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

from sqlalchemy import Connection, Row, Table, select

from fs_engine.errors import InputError
from fs_engine.result.data import ReadingOptions
from fs_engine.spec import Spec
from fs_store import old_specs, tables

# Release 0.2.0's hashes spell these out when they are null. No later option may be added here.
_ALWAYS_HASHED = ("sheet", "decimal", "missing", "header", "table")


class Keyed(Protocol):
    table: ClassVar[Table]

    def made(self, connection: Connection, row: Row[Any]) -> bool:
        """Whether the row is what this very request made."""


@dataclass(frozen=True)
class KeyedUpload:
    table: ClassVar[Table] = tables.datasets

    file_sha256: str
    options: ReadingOptions

    def sha256(self, data_sha256: str) -> str:
        not_given = {name for name, value in self.options if value is None}
        options = self.options.model_dump_json(exclude=not_given.difference(_ALWAYS_HASHED))
        return _sha256(data_sha256, options)

    def made(self, connection: Connection, row: Row[Any]) -> bool:
        is_same_file = row.profile["source"]["file_sha256"] == self.file_sha256
        return bool(is_same_file and row.request_sha256 == self.sha256(row.sha256))


@dataclass(frozen=True)
class KeyedSearch:
    table: ClassVar[Table] = tables.searches

    data: str
    """The id of a stored dataset, or the hash of a table that came inline."""
    spec: Spec
    replay_of: str | None

    def sha256(self) -> str:
        """Of the fields that were given, so no change of the defaults can alter it."""
        given = self.spec.model_dump(mode="json", exclude_unset=True)
        return _sha256(self.data, given, self.replay_of)

    def made(self, connection: Connection, row: Row[Any]) -> bool:
        if self.replay_of or row.replay_of:
            return bool(row.replay_of == self.replay_of)
        if row.request_sha256 == self.sha256():
            return True
        dataset = tables.datasets.c
        inline = select(dataset.sha256).where(dataset.id == row.dataset_id, dataset.inline)
        is_same_data = self.data in (row.dataset_id, connection.scalar(inline))
        return is_same_data and old_specs.was_stored_as(self.spec, row.spec)


def made_before(
    connection: Connection, project: str, key: str | None, request: Keyed
) -> Row[Any] | None:
    """The row that an earlier request with this key made."""
    if key is None:
        return None
    table = request.table
    same_key = table.c.project == project, table.c.idempotency_key == key
    row = connection.execute(select(table).where(*same_key)).first()
    if row and not request.made(connection, row):
        raise InputError("This Idempotency-Key was used for another request.", "Idempotency-Key")
    return row


def _sha256(*request: object) -> str:
    return hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()
