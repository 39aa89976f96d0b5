"""What routes ask for: the caller, a search of the caller's project, and its result."""

import re
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.security import HTTPBearer
from starlette.requests import HTTPConnection

from fs_engine.result import Result
from fs_service.problems import problems
from fs_service.runtime import Runtime
from fs_store import results
from fs_store.audit import Caller
from fs_store.database import Database
from fs_store.searches import Search
from fs_store.tables import ID_PATTERN
from fs_store.tasks import RELEASE
from fs_worker.logs import request_id

MAX_WAIT_SECONDS = 60
POLL_AGAIN = {"Retry-After": "1"}

# Headers that are read straight from the request, for a route's `openapi_extra`.
PREFER = {
    "name": "Prefer",
    "in": "header",
    "description": f"`wait=N` waits for the search to end, for N seconds up to {MAX_WAIT_SECONDS}.",
    "schema": {"type": "string"},
    "example": "wait=1",
}
IF_NONE_MATCH = {"name": "If-None-Match", "in": "header", "schema": {"type": "string"}}

_WAIT = re.compile(r'(?:^|,)\s*wait\s*=\s*"?([0-9]+)', re.IGNORECASE)


def runtime_of(request: HTTPConnection) -> Runtime:
    runtime: Runtime = request.scope["state"]["runtime"]
    return runtime


def seconds_to_wait(request: Request) -> float:
    asked = _WAIT.search(",".join(request.headers.getlist("prefer")))
    return min(float(asked[1]), MAX_WAIT_SECONDS) if asked else 0


class _KeyCheck(HTTPBearer):
    async def __call__(self, request: HTTPConnection) -> Any:
        caller = await runtime_of(request).door.admit(request.headers.get("authorization"))
        request.scope["state"]["key_id"] = caller.key_id
        return Caller(caller.project, caller.actor, caller.key_id, request_id.get())


caller_of = _KeyCheck(scheme_name="key", description="From `fwdsearch keys create`.")
TheCaller = Annotated[Caller, Depends(caller_of)]


def project_router(tag: str) -> APIRouter:
    """For routes that need a key. Each must depend on `TheCaller`, directly or not."""
    return APIRouter(tags=[tag], responses=problems(401, 403, 422, 503))


async def _database(request: Request) -> Database:
    return runtime_of(request).database


TheDatabase = Annotated[Database, Depends(_database)]


async def _succeeded_search(request: Request, caller: TheCaller, search_id: str) -> Search:
    watcher = runtime_of(request).watcher
    search = await watcher.search(caller.project, search_id, seconds_to_wait(request))
    if not search.ended:
        raise HTTPException(
            409, f"The search is {search.status}: it has no result yet.", POLL_AGAIN
        )
    if search.error:
        raise HTTPException(409, f"The search failed, so it has no result. {search.error.detail}")
    if search.status == "cancelled":
        raise HTTPException(409, "The search was cancelled, so it has no result.")
    return search


SucceededSearch = Annotated[Search, Depends(_succeeded_search)]


async def _unseen_search(request: Request, search: SucceededSearch) -> Search:
    headers = _caching(search)
    seen = [
        tag.strip().removeprefix("W/")
        for tag in request.headers.get("if-none-match", "").split(",")
    ]
    if "*" in seen or headers["ETag"].removeprefix("W/") in seen:
        raise HTTPException(304, headers=headers)
    return search


ResultSearch = Annotated[Search, Depends(_unseen_search)]
"""The search whose result is asked for. Answers 404, 409 or 304 where those apply."""


def _result(database: TheDatabase, search: ResultSearch) -> Result:
    return results.load(database, search.id)


TheResult = Annotated[Result, Depends(_result)]
"""As it is served. `results.load(..., with_rows=True)` adds the row tables of large data."""

RESULT_ROUTE: dict[str, Any] = {
    "responses": {304: {"description": "The `ETag` matches."}, **problems(404, 409)},
    "openapi_extra": {"parameters": [PREFER, IF_NONE_MATCH]},
}
"""Describes a route that depends on `ResultSearch`."""


def result_response(
    request: Request,
    search: Search,
    content: bytes,
    media_type: str = "application/json",
    *,
    gzipped: bool = False,
) -> Response:
    """Anything made from a result, with its ETag, and gzipped if the caller accepts that."""
    headers = _caching(search)
    if _accepts_gzip(request):
        headers["Content-Encoding"] = "gzip"
        content = content if gzipped else results.pack(content)
    elif gzipped:
        content = results.unpack(content)
    return Response(content, headers=headers, media_type=media_type)


def _caching(search: Search) -> dict[str, str]:
    return {
        "ETag": f'W/"{search.id}-{RELEASE}"',
        "Cache-Control": "private, no-cache",
        "Vary": "Accept-Encoding, Authorization",
    }


def _accepts_gzip(request: Request) -> bool:
    codings = request.headers.get("accept-encoding", "").lower().replace(" ", "").split(",")
    return any(re.fullmatch(r"gzip(;q=.*[1-9].*)?", coding) for coding in codings)


Cursor = Annotated[
    str | None, Query(pattern=ID_PATTERN, description="`next_cursor` of the page before.")
]
PageSize = Annotated[int, Query(ge=1, le=500)]
