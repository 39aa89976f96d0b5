"""A search's result, whole and in pieces."""

from bisect import bisect_left, bisect_right
from typing import Annotated, Any

from fastapi import Query, Request, Response
from pydantic_core import to_json

from fs_engine.errors import InputError
from fs_engine.result import Result
from fs_engine.result.base import Record
from fs_engine.result.search import RowTable, Steps
from fs_service.dependencies import (
    RESULT_ROUTE,
    ResultSearch,
    TheDatabase,
    project_router,
    result_response,
)
from fs_store import results

router = project_router("results")

ModelName = Annotated[str | None, Query(description="The model's name. By default the first.")]


class RowPage(Record):
    rows: RowTable
    total: int
    next_offset: int | None
    """Null on the last page."""


@router.get("/searches/{search_id}/result", response_model=Result, **RESULT_ROUTE)
def get_result(request: Request, database: TheDatabase, search: ResultSearch) -> Response:
    """Above 10,000 rows, each model's `rows` is null here and served in pages."""
    content = results.read(database, search.id, results.RESULT)
    return result_response(request, search, content, gzipped=True)


@router.get("/searches/{search_id}/findings", response_model=results.Findings, **RESULT_ROUTE)
def get_findings(request: Request, database: TheDatabase, search: ResultSearch) -> Response:
    """The result without its long series."""
    content = results.read(database, search.id, results.FINDINGS)
    return result_response(request, search, content, gzipped=True)


@router.get("/searches/{search_id}/steps", response_model=Steps, **RESULT_ROUTE)
def get_steps(
    request: Request,
    database: TheDatabase,
    search: ResultSearch,
    model: ModelName = None,
    first: Annotated[int, Query(alias="from", ge=0, description="The least subset size.")] = 0,
    last: Annotated[int | None, Query(alias="to", ge=0, description="The greatest.")] = None,
) -> Response:
    """A model's stored steps in a range of subset sizes, both ends included."""
    models = results.parse(database, search.id, results.RESULT)["models"]
    steps = models[position_of(model, [each["name"] for each in models])]["steps"]
    last = steps["m"][-1] if last is None else last
    span = slice(bisect_left(steps["m"], first), bisect_right(steps["m"], last))
    deficient = [size for size in steps["rank_deficient"] if first <= size <= last]
    part = _cut(steps, span) | {"rank_deficient": deficient}
    return result_response(request, search, to_json(part))


@router.get("/searches/{search_id}/rows", response_model=RowPage, **RESULT_ROUTE)
def get_rows(
    request: Request,
    database: TheDatabase,
    search: ResultSearch,
    model: ModelName = None,
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int, Query(ge=1, le=100_000)] = 10_000,
) -> Response:
    """A model's entry step, residual and outlier flag for each row used, in the file's order."""
    findings = results.parse(database, search.id, results.FINDINGS)
    position = position_of(model, [each["name"] for each in findings["models"]])
    total = findings["data"]["rows_used"]
    stop = min(offset + limit, total)
    rows = results.rows(database, search.id, position, min(offset, total), stop)
    page = RowPage(rows=rows, total=total, next_offset=stop if stop < total else None)
    return result_response(request, search, to_json(page))


def position_of(model: str | None, names: list[str]) -> int:
    if model is not None and model not in names:
        raise InputError(f"The search has no such model. It has: {', '.join(names)}.", "model")
    return 0 if model is None else names.index(model)


def _cut(series: Any, span: slice) -> Any:
    if isinstance(series, dict):
        return {name: _cut(each, span) for name, each in series.items()}
    return series[span] if isinstance(series, list) else series
