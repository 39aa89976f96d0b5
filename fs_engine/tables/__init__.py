"""One reader for the command, the upload and Python."""

import hashlib
import os
from pathlib import Path
from typing import Any

import polars as pl

from fs_engine.errors import InputError
from fs_engine.tables.limits import DEFAULT_LIMITS, ReadLimits
from fs_engine.tables.table import Table

__all__ = ["ReadLimits", "Table", "as_table", "read_table"]


def read_table(
    source: str | os.PathLike[str] | bytes,
    *,
    sheet: str | None = None,
    decimal: str | None = None,
    limits: ReadLimits = DEFAULT_LIMITS,
) -> Table:
    try:
        content = source if isinstance(source, bytes) else Path(source).read_bytes()
        frame = pl.read_csv(content, try_parse_dates=True, infer_schema_length=None)
    except (OSError, pl.exceptions.PolarsError) as error:
        raise InputError(f"The file cannot be read: {error}") from None
    limits.check_shape(*frame.shape)
    return Table(frame, hashlib.sha256(content).hexdigest())


def as_table(data: Any, limits: ReadLimits = DEFAULT_LIMITS) -> Table:
    if isinstance(data, Table):
        return data
    if hasattr(data, "iloc"):
        data = {str(name): data[name].to_numpy() for name in data}
    frame = pl.DataFrame(data, strict=False)
    limits.check_shape(*frame.shape)
    return Table(frame, hashlib.sha256(frame.write_ipc(None).getvalue()).hexdigest())
