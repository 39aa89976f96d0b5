"""The gist of several results, for a list of searches."""

from functools import partial
from typing import Annotated, Any, Literal

from fastapi import Query, Request
from pydantic import Field

from fs_engine.result.base import Record
from fs_service.dependencies import TheCaller, project_router, runtime_of
from fs_store import results, searches
from fs_store.database import Database
from fs_store.errors import NotFound
from fs_store.tables import ID_PATTERN

router = project_router("results")


class SearchOutcome(Record):
    gate: Literal["pass", "fail", "inconclusive"] | None
    rows_used: int
    outliers: dict[str, int]
    """How many rows are set aside, the remote ones too, by the model's name."""


@router.get("/outcomes")
async def list_outcomes(
    request: Request,
    caller: TheCaller,
    search: Annotated[list[Annotated[str, Field(pattern=ID_PATTERN)]], Query(max_length=50)],
) -> dict[str, SearchOutcome]:
    """By the search's id, for those of the given searches that have a result."""
    runtime = runtime_of(request)
    work = partial(_outcomes, runtime.database, caller.project, search)
    return await runtime.offload.run(caller.project, work)


def _set_aside(model: dict[str, Any]) -> int:
    remote = (group["rows"] for group in model.get("remote", ()))
    return len(set(model["outliers"]["rows"]).union(*remote))


def _outcomes(database: Database, project: str, ids: list[str]) -> dict[str, SearchOutcome]:
    found = {}
    for search_id in set(ids):
        try:
            with database.read() as connection:
                searches.find(connection, project, search_id)
            findings = results.parse(database, search_id, results.FINDINGS)
        except NotFound:
            continue
        found[search_id] = SearchOutcome(
            gate=findings["gate"] and findings["gate"]["outcome"],
            rows_used=findings["data"]["rows_used"],
            outliers={model["name"]: _set_aside(model) for model in findings["models"]},
        )
    return found
