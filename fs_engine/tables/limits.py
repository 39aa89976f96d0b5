"""How large a table may be."""

from dataclasses import dataclass

from fs_engine.errors import InputError


@dataclass(frozen=True)
class ReadLimits:
    """How large a table may be. Past a limit, the message names it. The service sets its own.

    `max_unpacked_bytes` is of an archive, a workbook or a Parquet file unpacked, of any table at
    8 bytes a cell, and of a SAS, Stata or SPSS file at 40.
    """

    max_rows: int = 5_000_000
    max_columns: int = 2_000
    max_unpacked_bytes: int = 2_000_000_000
    max_json_depth: int = 20

    def check_shape(self, rows: int, columns: int) -> None:
        if rows > self.max_rows:
            raise InputError(f"The table has more than the limit of {self.max_rows:,} rows.")
        if columns > self.max_columns:
            raise InputError(f"The table has more than the limit of {self.max_columns:,} columns.")
        self.check_unpacked(8 * rows * columns)

    def check_unpacked(self, size: int) -> None:
        if size > self.max_unpacked_bytes:
            raise InputError(
                f"The table unpacks to more than the limit of {self.max_unpacked_bytes:,} bytes."
            )


DEFAULT_LIMITS = ReadLimits()
