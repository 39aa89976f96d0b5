"""A table as it was understood, and the form in which it is stored."""

import io
from dataclasses import dataclass
from typing import Self

import polars as pl

from fs_engine.result.data import ColumnProfile, TableProfile


@dataclass(frozen=True, eq=False)
class Table:
    frame: pl.DataFrame
    sha256: str

    @property
    def rows(self) -> int:
        return self.frame.height

    @property
    def profile(self) -> TableProfile:
        columns = [
            ColumnProfile(
                name=c.name,
                type="number" if c.dtype.is_numeric() else "text",
                missing=c.null_count(),
            )
            for c in self.frame
        ]
        return TableProfile(rows=self.rows, columns=columns, lines_skipped=[])

    def to_bytes(self) -> bytes:
        return self.sha256.encode() + self.frame.write_ipc(None).getvalue()

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        return cls(pl.read_ipc(io.BytesIO(stored[64:])), stored[:64].decode())
