"""What the service says of a dataset and of a search."""

from datetime import datetime
from typing import Literal

from fs_engine.result.base import Record
from fs_engine.result.data import TableProfile
from fs_engine.result.search import RowTable

State = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class Dataset(TableProfile):
    id: str
    sha256: str
    created_at: datetime


class Failure(Record):
    code: str
    detail: str


class Replay(Record):
    of: str
    same: bool | None
    """Whether the statistics are identical. None until this search succeeds."""
    note: str | None = None
    """Says so, if another release computed the original."""


class Status(Record):
    id: str
    status: State
    progress: float
    error: Failure | None
    dataset_id: str
    labels: dict[str, str]
    replay: Replay | None
    created_at: datetime
    finished_at: datetime | None


class StatusPage(Record):
    items: list[Status]
    next_cursor: str | None


class RowPage(Record):
    rows: RowTable
    next_offset: int | None
