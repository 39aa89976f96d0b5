"""A result as a person reads it in a terminal."""

from rich import box
from rich.console import Console
from rich.table import Table

from fs_engine.result import ModelResult, Result
from service.cli.terminal import printable

_LISTED_ROWS = 20


def print_summary(result: Result) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    data = result.data
    console.print(printable(f"{data.response}: {data.rows_used:,} rows used."))
    for dropped in data.rows_dropped[:_LISTED_ROWS]:
        console.print(printable(f"Row {dropped.row} was set aside: {dropped.reason}"))
    for column in data.columns_left_out:
        console.print(printable(f"Column {column.column} was left out: {column.reason}"))
    for note in data.notes:
        console.print(printable(note.text))
    for model in result.models:
        console.print(printable(f"Model: {model.name}"), style="bold")
        rows = model.outliers.rows
        console.print(f"Outliers: {len(rows):,} {rows[:_LISTED_ROWS] or ''}")
        console.print(_deletion_table(model))


def _deletion_table(model: ModelResult) -> Table:
    table = Table("Predictor", "Deletion t on all rows", box=box.SIMPLE_HEAD)
    for name, curve in model.deletion_t.items():
        table.add_row(printable(name), "" if curve.t[-1] is None else f"{curve.t[-1]:.2f}")
    return table
