"""Parquet files."""

import io
import json
from contextlib import suppress

import polars as pl
import pyarrow.parquet
from pyarrow import ArrowException

from fs_engine.errors import InputError
from fs_engine.tables.cells import Cells
from fs_engine.tables.limits import ReadLimits
from fs_engine.tables.memory import INDEX, polars_cells


def read_parquet(content: bytes, limits: ReadLimits) -> Cells:
    try:
        footer = pyarrow.parquet.read_metadata(io.BytesIO(content))
        scan = pl.scan_parquet(io.BytesIO(content))
        limits.check_shape(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        groups = map(footer.row_group, range(footer.num_row_groups))
        chunks = (group.column(at) for group in groups for at in range(group.num_columns))
        limits.check_unpacked(sum(max(c.total_uncompressed_size, 8 * c.num_values) for c in chunks))
        frame = scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, ArrowException, OSError):
        raise InputError("The Parquet file is damaged or was cut short.") from None
    cells = polars_cells(frame, limits)
    # pandas saves a frame's index as ordinary columns, and names them in the metadata.
    with suppress(KeyError, TypeError, ValueError, RecursionError):
        index = json.loads(footer.metadata[b"pandas"])["index_columns"]
        for column in cells.columns:
            column.not_a_predictor = INDEX if column.name in index else column.not_a_predictor
    return cells
