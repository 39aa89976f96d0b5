"""One reader for the command, the upload and Python."""

from fs_engine.tables.limits import ReadLimits
from fs_engine.tables.reading import as_table, read_table
from fs_engine.tables.table import Table

__all__ = ["ReadLimits", "Table", "as_table", "read_table"]
