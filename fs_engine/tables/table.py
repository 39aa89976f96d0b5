"""A table as it was understood, and the form in which it is stored."""

import io
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from fs_engine.errors import InputError
from fs_engine.result.base import Note, Record
from fs_engine.result.data import ColumnProfile, TableProfile
from fs_engine.tables.numbers import is_number

_SIGNATURE = b"FSTABLE"
_STORED_VERSION = 1  # Rises when an earlier release could not read the layout.
_PREFIX = struct.Struct("<7sBQ")


class Reading(Record):
    """What the reader learnt beside the values."""

    profile: TableProfile
    faults: dict[str, str]
    """Columns of numbers that could not be read, and why. The frame holds their text."""
    not_predictors: dict[str, str]
    """Columns to use only when they are named, and why."""
    not_observations: dict[int, str]
    """Rows that keep their place but hold no data, such as subtotals, and what they are."""
    notes: list[Note]
    column_notes: dict[str, list[Note]] = {}
    """For the results that use the column."""
    codes: dict[str, dict[str, float]] = {}
    """The numbers behind the labels of a column from Stata or SPSS."""
    padded: dict[str, int] = {}
    """The width of each column of numbers that was written with leading zeros."""


class _Header(Record):
    sha256: str
    reading: Reading


@dataclass(frozen=True, eq=False)
class Table:
    frame: pl.DataFrame
    """Dates that were written as text stay text, since a spec may give their format."""
    sha256: str
    """Of the file's bytes, with the sheet or table if one was chosen, or of data from memory."""
    reading: Reading

    @property
    def rows(self) -> int:
        return self.frame.height

    @property
    def profile(self) -> TableProfile:
        return self.reading.profile

    def as_written(self, name: str) -> pl.Series:
        """A column that serves as a label, in which 007 is not 7."""
        width = self.reading.padded.get(name)
        return self.frame[name].cast(pl.String).str.zfill(width) if width else self.frame[name]

    def label_codes(self, name: str) -> dict[str, float]:
        """The number behind each value label, unless the label could be taken for a number."""
        codes = self.reading.codes.get(name, {})
        return {label: code for label, code in codes.items() if not is_number(label)}

    def with_columns(
        self, columns: Sequence[pl.Series], notes: Mapping[str, list[Note]] | None = None
    ) -> Self:
        """With numbers or text that the file does not have, and any notes on them."""
        added = [
            ColumnProfile(
                name=column.name,
                type="number" if column.dtype.is_numeric() else "text",
                missing=column.null_count(),
            )
            for column in columns
        ]
        profile = self.profile.model_copy(update={"columns": [*self.profile.columns, *added]})
        known = {"profile": profile, "column_notes": {**self.reading.column_notes, **(notes or {})}}
        reading = self.reading.model_copy(update=known)
        return replace(self, frame=self.frame.with_columns(columns), reading=reading)

    def to_bytes(self) -> bytes:
        """A signature, a version, the length of a JSON header, that header, an Arrow IPC file."""
        header = _Header(sha256=self.sha256, reading=self.reading).model_dump_json().encode()
        stored = io.BytesIO()
        stored.write(_PREFIX.pack(_SIGNATURE, _STORED_VERSION, len(header)) + header)
        self.frame.write_ipc(stored, compression="uncompressed")
        return stored.getvalue()

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        if not stored.startswith(_SIGNATURE + bytes([_STORED_VERSION])):
            raise InputError("The stored dataset is damaged, or was written by a later release.")
        end = _PREFIX.size + _PREFIX.unpack_from(stored)[2]
        header = _Header.model_validate_json(stored[_PREFIX.size : end])
        return cls(pl.read_ipc(stored[end:]), header.sha256, header.reading)
