"""A result as people read it: its tables, and one HTML file that works offline."""

from fs_engine.report.table import Table
from fs_engine.report.tables import tables_of
from fs_engine.result import Result

__all__ = ["Table", "render_report", "tables_of"]


def render_report(result: Result) -> str:
    from fs_engine.report.page import page_of  # Tables alone must not cost Altair's import.

    return page_of(result)
