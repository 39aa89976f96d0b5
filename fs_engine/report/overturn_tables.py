"""The tables of overturning sets: one line a conclusion, and one line for each row of each set."""

from collections.abc import Iterator
from functools import partial

from fs_engine.report import table as cell
from fs_engine.report.row_tables import SET_NAMES, figures_caption, row_figures
from fs_engine.report.table import Column, Columns, Table, optional, picked, row_list
from fs_engine.result import ModelResult, Result
from fs_engine.result.display import overturns_of
from fs_engine.result.named_rows import NamedRows
from fs_engine.result.overturn import Overturn
from fs_engine.result.search import RowTable

_SIGNIFICANCE, _SIGN = "To end significance", "To reverse the sign"


def overturn_tables(result: Result) -> Iterator[tuple[str, Table]]:
    every_row = result.models[0].rows
    for key, model, found in overturns_of(result):
        caption = (
            "The fewest rows found whose removal overturns the result on all rows, each set proved "
            "by a refit. A blank beside a significant t, or under the sign, means that no set of "
            f"up to {next(iter(found.values())).limit:,} rows was found. Clean is what clean data "
            "with the same t would need: a count far below it marks a fragile result, and one "
            "near it a weak one."
        )
        title = "The fewest rows that overturn each result"
        yield f"{key}-overturn", Table(title, partial(_summary, found), caption, model)
        owner = next((own for own in result.models if own.name == model), None)
        if any(own.sets() for own in found.values()):
            caption = "Every row of each set, the most influential first."
            caption += f" {figures_caption(result, owner)}" if owner else ""
            rows = partial(_rows, found, owner, owner.named_rows if owner else every_row)
            yield (
                f"{key}-overturn-rows",
                Table("Rows of each overturning set", rows, caption, model),
            )
        if owner and any(own.held_down_by or own.held_up_by for own in found.values()):
            caption = (
                "Outliers or not. The change is in the estimate, once these few rows have left."
            )
            title = "Rows that move each coefficient most"
            yield f"{key}-movers", Table(title, partial(_movers, found, owner), caption, model)


def _summary(found: dict[str, Overturn]) -> Columns:
    records = list(found.values())
    columns: Columns = [
        Column("Result", list(found), cell.name),
        Column("Estimate", picked(records, "estimate"), cell.number),
        Column("t", picked(records, "t"), cell.statistic),
        Column("Significant", picked(records, "significant")),
    ]
    for field, heading in (("significance", _SIGNIFICANCE), ("sign", _SIGN)):
        columns += [
            Column("Rows", picked(records, f"{field}.count"), cell.count, heading),
            Column("Clean", picked(records, f"{field}.clean_count"), cell.count, heading),
            Column("t after", picked(records, f"{field}.t"), group=heading, detail=True),
        ]
        for kind in records[0].groups:
            counts = picked([own.groups[kind] for own in records], f"{field}.count")
            columns.append(Column(kind.capitalize(), counts, cell.count, heading))
    return [*columns, Column("Finding", picked(records, "sentence"), detail=True)]


def _rows(
    found: dict[str, Overturn], model: ModelResult | None, known: NamedRows | RowTable | None
) -> Columns:
    sets = [(name, *each) for name, own in found.items() for each in own.sets().items()]
    rows = [row for _, _, own in sets for row in own.rows]
    ids = dict(zip(known.row, known.id or (), strict=False)) if known else {}
    for _, _, own in sets:
        ids.update(zip(own.rows, own.ids or (), strict=False))
    return [
        Column("Result", [name for name, _, own in sets for _ in own.rows], cell.name),
        Column("Set", [SET_NAMES[kind] for _, kind, own in sets for _ in own.rows]),
        Column("Order", [place + 1 for _, _, own in sets for place in range(own.count)]),
        Column("Row", rows),
        optional("Id", [ids.get(row) for row in rows] if ids else None, cell.name),
        *(row_figures(model, rows) if model else ()),
    ]


def _movers(found: dict[str, Overturn], model: ModelResult) -> Columns:
    columns: Columns = [
        Column("Predictor", list(found), cell.name),
        Column("Estimate", picked(list(found.values()), "estimate"), cell.number),
    ]
    for field, heading in (("held_down_by", "Held down by"), ("held_up_by", "Held up by")):
        each = picked(list(found.values()), field)
        columns += [
            Column("Rows", [row_list(model, own.rows, own.ids) for own in each], group=heading),
            Column(
                "Change",
                [sum(filter(None, own.changes), 0.0) for own in each],
                cell.number,
                heading,
            ),
        ]
    return columns
