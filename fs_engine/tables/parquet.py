"""Parquet files."""

import io
import json
from typing import Any

import polars as pl

from fs_engine.errors import InputError
from fs_engine.tables.cells import Cells
from fs_engine.tables.limits import ReadLimits
from fs_engine.tables.memory import INDEX, polars_cells

# Field numbers in the format's parquet.thrift.
_ROW_GROUPS, _COLUMN_CHUNKS, _CHUNK_METADATA, _VALUES, _UNCOMPRESSED_SIZE = 4, 1, 3, 5, 6


def read_parquet(content: bytes, limits: ReadLimits) -> Cells:
    try:
        scan = pl.scan_parquet(io.BytesIO(content))
        limits.check_shape(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        limits.check_unpacked(_unpacked_size(content))
        frame, index = scan.collect(), _index_columns(content)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, LookupError):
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
    length = int.from_bytes(content[-8:-4], "little")
    footer = _Thrift(content[-8 - length : -8]).struct()
    chunks = [
        chunk[_CHUNK_METADATA] for group in footer[_ROW_GROUPS] for chunk in group[_COLUMN_CHUNKS]
    ]
    return sum(max(chunk[_UNCOMPRESSED_SIZE], 8 * chunk[_VALUES]) for chunk in chunks)


class _Thrift:
    """Thrift's compact protocol, as far as whole numbers, lists and structures."""

    def __init__(self, encoded: bytes) -> None:
        self.encoded, self.position = encoded, 0

    def byte(self) -> int:
        self.position += 1
        return self.encoded[self.position - 1]

    def varint(self) -> int:
        value, shift = 0, 0
        while (byte := self.byte()) & 0x80:
            value, shift = value | (byte & 0x7F) << shift, shift + 7
        return value | byte << shift

    def struct(self) -> dict[int, Any]:
        fields, number = {}, 0
        while header := self.byte():
            step, kind = divmod(header, 16)
            number = number + step if step else self.value(4)
            # The header of a boolean field is also its value.
            fields[number] = kind == 1 if kind < 3 else self.value(kind)
        return fields

    def value(self, kind: int) -> Any:
        if kind in (4, 5, 6):
            zigzag = self.varint()
            return (zigzag >> 1) ^ -(zigzag & 1)
        if kind in (9, 10):
            size, element = divmod(self.byte(), 16)
            return [self.value(element) for _ in range(self.varint() if size == 15 else size)]
        if kind == 12:
            return self.struct()
        skipped = self.varint() if kind == 8 else {1: 1, 2: 1, 3: 1, 7: 8}[kind]
        self.position += skipped
        return None
