"""A search's report, and each of its charts and tables."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import anyio.to_process
import anyio.to_thread
from fastapi import HTTPException, Path, Request, Response
from pydantic_core import to_json

from fs_engine.report import Table, render_report, tables_of
from fs_engine.report.table import Cell
from fs_engine.result import Result
from fs_engine.result.base import Record
from fs_service.dependencies import (
    RESULT_ROUTE,
    ResultSearch,
    TheDatabase,
    TheResult,
    project_router,
    result_response,
)
from fs_store import results

if TYPE_CHECKING:
    from fs_engine.charts import Chart

router = project_router("reports")

_Item = TypeVar("_Item")
ChartKey = Annotated[str, Path(description="From the list.", examples=["model-0-deletion-t"])]
TableKey = Annotated[str, Path(description="From the list.", examples=["model-0-verdicts"])]


class Exhibit(Record):
    key: str
    title: str
    caption: str
    """How to read it."""
    model: str | None
    """The name of the model that it is about."""


class Exhibits(Record):
    items: list[Exhibit]


class TableContents(Exhibit):
    columns: list[str]
    rows: list[list[Cell]]


def _answering(media_type: str) -> dict[str, Any]:
    responses = {200: {"content": {media_type: {}}}, **RESULT_ROUTE["responses"]}
    return RESULT_ROUTE | {"responses": responses, "response_class": Response}


@router.get("/searches/{search_id}/report", **_answering("text/html"))
def get_report(request: Request, search: ResultSearch, result: TheResult) -> Response:
    """One HTML file that works offline and prints well."""
    return result_response(request, search, render_report(result).encode(), "text/html")


@router.get("/searches/{search_id}/charts", response_model=Exhibits, **RESULT_ROUTE)
def list_charts(request: Request, search: ResultSearch, result: TheResult) -> Response:
    return result_response(request, search, _listing(_charts_of(result)))


@router.get("/searches/{search_id}/charts/{key}.json", **_answering("application/json"))
def get_chart(request: Request, search: ResultSearch, result: TheResult, key: ChartKey) -> Response:
    """A Vega-Lite 6 specification with its data."""
    return result_response(request, search, to_json(_one(_charts_of(result), key).vega_lite()))


@router.get("/searches/{search_id}/charts/{key}.png", **_answering("image/png"))
async def get_chart_image(
    request: Request, search: ResultSearch, result: TheResult, key: ChartKey
) -> Response:
    spec = await anyio.to_thread.run_sync(lambda: _one(_charts_of(result), key).vega_lite())
    from fs_engine.charts.chart import png_of

    # Drawing holds Python's lock, so in the server's process it would stall polling.
    image = await anyio.to_process.run_sync(png_of, spec)
    return result_response(request, search, image, "image/png")


@router.get("/searches/{search_id}/tables", response_model=Exhibits, **RESULT_ROUTE)
def list_tables(request: Request, search: ResultSearch, result: TheResult) -> Response:
    for model in result.models:
        model.rows = model.rows or model.point_rows  # Listed, without loading a million rows.
    return result_response(request, search, _listing(tables_of(result)))


@router.get("/searches/{search_id}/tables/{key}.json", response_model=TableContents, **RESULT_ROUTE)
def get_table(
    request: Request, database: TheDatabase, search: ResultSearch, key: TableKey
) -> Response:
    table = _table(database, search, key)
    contents = _described(key, table) | {"columns": table.columns, "rows": table.rows}
    return result_response(request, search, to_json(contents))


@router.get("/searches/{search_id}/tables/{key}.csv", **_answering("text/csv"))
def get_table_csv(
    request: Request, database: TheDatabase, search: ResultSearch, key: TableKey
) -> Response:
    """UTF-8 with a byte order mark. Text that a spreadsheet would run begins with an apostrophe."""
    content = _table(database, search, key).csv().encode("utf-8-sig")
    response = result_response(request, search, content, "text/csv")
    response.headers["Content-Disposition"] = f'attachment; filename="{key}.csv"'
    return response


def _charts_of(result: Result) -> "dict[str, Chart]":
    from fs_engine.charts import charts_of  # Altair's import would slow every start of the server.

    return charts_of(result)


def _table(database: TheDatabase, search: ResultSearch, key: str) -> Table:
    with_rows = key.startswith("model-") and key.endswith(("-rows", "-outliers"))
    return _one(tables_of(results.load(database, search.id, with_rows=with_rows)), key)


def _one(by_key: Mapping[str, _Item], key: str) -> _Item:
    if key not in by_key:
        raise HTTPException(404, f"There is no such key. The keys are: {', '.join(by_key)}.")
    return by_key[key]


def _described(key: str, item: "Chart | Table") -> dict[str, object]:
    return {"key": key, "title": item.title, "caption": item.caption, "model": item.model}


def _listing(by_key: "Mapping[str, Chart | Table]") -> bytes:
    return to_json({"items": [_described(key, item) for key, item in by_key.items()]})
