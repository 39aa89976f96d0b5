"""The tables. Times are seconds since 1970 by the database's clock, which all processes share."""

import re
import secrets
import time
from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    CheckConstraint,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    false,
)

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pkey",
        "fk": "%(table_name)s_%(column_0_name)s_fkey",
        "uq": "%(table_name)s_%(column_0_N_name)s_key",
        "ck": "%(table_name)s_%(constraint_name)s_check",
        "ix": "%(table_name)s_%(column_0_N_name)s_index",
    }
)

VERSION_TABLE = "fwdsearch_version"
"""Alembic's record. Under its usual name, another application's could be taken for ours."""

ID_PATTERN = "^[0-9a-f]{32}$"
is_id = re.compile(ID_PATTERN).fullmatch


def new_id() -> str:
    """Ids sort by age, so the last id of a page is the cursor of the next."""
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(9)}"


def _required(name: str, kind: Any, **options: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **options)


def _project() -> Column[Any]:
    return Column("project", Text, ForeignKey("projects.name"), nullable=False)


def _owner(name: str, target: str, **options: Any) -> Column[Any]:
    """The row that this one is deleted with."""
    return Column(name, Text, ForeignKey(target, ondelete="CASCADE"), nullable=False, **options)


projects = Table("projects", metadata, Column("name", Text, primary_key=True))

# Apart from the project's own row, which a large submission keeps locked for seconds.
project_turns = Table(
    "project_turns",
    metadata,
    _owner("project", "projects.name", primary_key=True),
    _required("served_at", Double),
)

api_keys = Table(
    "api_keys",
    metadata,
    Column("id", Text, primary_key=True),
    _project(),
    _required("holder", Text),
    _required("sha256", Text, unique=True),
    _required("created_at", Double),
    Column("revoked_at", Double),
)

datasets = Table(
    "datasets",
    metadata,
    Column("id", Text, primary_key=True),
    _project(),
    _required("sha256", Text),
    _required("rows", Integer),
    _required("profile", JSON),
    _required("chunks", Integer),
    _required("inline", Boolean),
    _required("created_at", Double),
    Column("idempotency_key", Text),
    Column("request_sha256", Text),
    _required("deleted", Boolean, server_default=false(), index=True),
    Index(None, "project", "idempotency_key", unique=True),
    Index(None, "project", "id"),
)

dataset_chunks = Table(
    "dataset_chunks",
    metadata,
    _owner("dataset_id", "datasets.id", primary_key=True),
    Column("position", Integer, primary_key=True),
    _required("content", LargeBinary),
)

# Polling reads this table alone, so nothing in it grows with the data or the result.
searches = Table(
    "searches",
    metadata,
    Column("id", Text, primary_key=True),
    _project(),
    Column("dataset_id", Text, ForeignKey("datasets.id"), nullable=False, index=True),
    _required("spec", Text),
    _required("labels", JSON),
    Column("idempotency_key", Text),
    _required("request_sha256", Text),
    _required("status", Text),
    _required("progress", Double),
    _required("estimated_seconds", Double),
    _required("worked_seconds", Double),
    _required("turn", Double),
    Column("error_code", Text),
    Column("error_detail", Text),
    Column("result_sha256", Text),
    Column("replay_of", Text),
    Column("expected_sha256", Text),
    _required("created_at", Double),
    Column("started_at", Double),
    Column("finished_at", Double),
    # These three are null before schema 0003.
    Column("release", Text),  # That which accepted the search, and then that which finished it.
    Column("expected_release", Text),
    Column("planned_spec", Text),  # Until the search ends, for a later release to run.
    CheckConstraint(
        "status IN ('queued', 'running', 'succeeded', 'failed', 'cancelled')", name="status"
    ),
    CheckConstraint("(status IN ('queued', 'running')) = (finished_at IS NULL)", name="finished"),
    CheckConstraint("(status = 'succeeded') = (result_sha256 IS NOT NULL)", name="result"),
    CheckConstraint("(status = 'failed') = (error_code IS NOT NULL)", name="error"),
    UniqueConstraint("project", "idempotency_key"),
    Index(None, "project", "id"),
    Index(None, "status", "project", "id"),
)

search_labels = Table(
    "search_labels",
    metadata,
    _owner("search_id", "searches.id", primary_key=True),
    Column("label", Text, primary_key=True),
    Index(None, "label", "search_id"),
)

# The work of unfinished searches. A search's tasks are deleted when it ends.
tasks = Table(
    "tasks",
    metadata,
    _owner("search_id", "searches.id", primary_key=True),
    Column("name", Text, primary_key=True),
    _required("position", Integer),
    _required("needs", JSON),
    _required("share", Double),
    _required("state", Text, index=True),
    _required("done", Double),
    _required("attempt", Integer),
    _required("crashes", Integer),
    Column("lease_until", Double),
    Column("release", Text),
    Column("output", LargeBinary),
    CheckConstraint("state IN ('waiting', 'ready', 'running', 'done')", name="state"),
    CheckConstraint("(state = 'running') = (lease_until IS NOT NULL)", name="lease"),
)

# A result, as pieces of gzipped JSON that are served as they are stored.
documents = Table(
    "documents",
    metadata,
    _owner("search_id", "searches.id", primary_key=True),
    Column("name", Text, primary_key=True),
    _required("content", LargeBinary),
)

audit_events = Table(
    "audit_events",
    metadata,
    Column("id", Text, primary_key=True),
    _project(),
    _required("at", Double),
    _required("action", Text),
    _required("subject", Text, index=True),
    _required("actor", Text),
    Column("key_id", Text),
    Column("request_id", Text),
    Index(None, "project", "id"),
)

webhook_endpoints = Table(
    "webhook_endpoints",
    metadata,
    Column("id", Text, primary_key=True),
    _project(),
    _required("url", Text),
    _required("secret", Text),
)

webhook_deliveries = Table(
    "webhook_deliveries",
    metadata,
    _owner("search_id", "searches.id", primary_key=True),
    _owner("endpoint_id", "webhook_endpoints.id", primary_key=True),
    _required("attempts", Integer),
    Column("due_at", Double, index=True),
    Column("delivered_at", Double),
)
