"""Parquet files."""

import io
import json
from typing import Any

import polars as pl
import pyarrow.parquet

from fs_engine.errors import InputError
from fs_engine.tables.cells import Cells
from fs_engine.tables.limits import ReadLimits
from fs_engine.tables.memory import INDEX, polars_cells


def read_parquet(content: bytes, limits: ReadLimits) -> Cells:
    try:
        scan = pl.scan_parquet(io.BytesIO(content))
        limits.check_shape(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        limits.check_unpacked(_unpacked_size(content))
        frame, index = scan.collect(), _index_columns(content)
    except (
        pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
        pyarrow.ArrowException,
        OSError,
    ):
        raise InputError("The Parquet file is damaged or was cut short.") from None
    cells = polars_cells(frame, limits)
    for column in cells.columns:
        if column.name in index:
            column.not_a_predictor = INDEX
    return cells


def _index_columns(content: bytes) -> list[Any]:
    """pandas saves a frame's index as ordinary columns, and names them in the metadata."""
    try:
        metadata = pl.read_parquet_metadata(io.BytesIO(content))
        return list(json.loads(metadata["pandas"])["index_columns"])
    except (KeyError, TypeError, ValueError, RecursionError):
        return []


def _unpacked_size(content: bytes) -> int:
    """From the file's footer, which Polars does not show."""
    footer = pyarrow.parquet.read_metadata(io.BytesIO(content))
    groups = map(footer.row_group, range(footer.num_row_groups))
    chunks = (group.column(at) for group in groups for at in range(group.num_columns))
    return sum(max(chunk.total_uncompressed_size, 8 * chunk.num_values) for chunk in chunks)
