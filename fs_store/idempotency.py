"""A request that is sent again under the same key makes nothing new."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, Row, Table, select

from fs_engine.errors import InputError


def request_sha256(*request: object) -> str:
    return hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()


def made_before(connection: Connection, table: Table, fields: Mapping[str, Any]) -> Row[Any] | None:
    """The row that an earlier request with the key in `fields` made."""
    if (key := fields["idempotency_key"]) is None:
        return None
    same_key = table.c.project == fields["project"], table.c.idempotency_key == key
    row = connection.execute(select(table).where(*same_key)).first()
    if row and row.request_sha256 != fields["request_sha256"]:
        raise InputError("This Idempotency-Key was used for another request.", "Idempotency-Key")
    return row
