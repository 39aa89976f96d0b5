"""What routes ask for: the caller, and a search of the caller's project."""

import re
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, HTTPException, Query, Request
from fastapi.security import HTTPBearer
from starlette.requests import HTTPConnection

from fs_service.problems import problems
from fs_service.runtime import Runtime
from fs_store.audit import Caller
from fs_store.database import Database
from fs_store.searches import Search
from fs_store.tables import ID_PATTERN
from fs_worker.logs import request_id

MAX_WAIT_SECONDS = 60
POLL_AGAIN = {"Retry-After": "1"}

# A header that is read straight from the request, for a route's `openapi_extra`.
PREFER = {
    "name": "Prefer",
    "in": "header",
    "description": f"`wait=N` waits for the search to end, for N seconds up to {MAX_WAIT_SECONDS}.",
    "schema": {"type": "string"},
    "example": "wait=1",
}

_WAIT = re.compile(r'(?:^|,)\s*wait\s*=\s*"?([0-9]+)', re.IGNORECASE)


def runtime_of(request: HTTPConnection) -> Runtime:
    runtime: Runtime = request.scope["state"]["runtime"]
    return runtime


def seconds_to_wait(request: Request) -> float:
    asked = _WAIT.search(",".join(request.headers.getlist("prefer")))
    return min(float(asked[1]), MAX_WAIT_SECONDS) if asked else 0


class _KeyCheck(HTTPBearer):
    async def __call__(self, request: HTTPConnection) -> Any:
        caller = await runtime_of(request).authenticator.authenticate(
            request.headers.get("authorization")
        )
        request.scope["state"]["key_id"] = caller.key_id
        return Caller(caller.project, caller.actor, caller.key_id, request_id.get())


caller_of = _KeyCheck(scheme_name="key", description="From `fwdsearch keys create`.")
TheCaller = Annotated[Caller, Depends(caller_of)]


def project_router(tag: str) -> APIRouter:
    """For routes that need a key. Each must depend on `TheCaller`, directly or not."""
    return APIRouter(tags=[tag], responses=problems(401, 403, 422, 503, 507))


async def _database(request: Request) -> Database:
    return runtime_of(request).database


TheDatabase = Annotated[Database, Depends(_database)]


async def succeeded_search(request: Request, caller: TheCaller, search_id: str) -> Search:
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


SucceededSearch = Annotated[Search, Depends(succeeded_search)]


IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        pattern="^[ -~]{1,255}$",
        description="Sent again with the same request, it gives what the first one made.",
    ),
]
Cursor = Annotated[
    str | None, Query(pattern=ID_PATTERN, description="`next_cursor` of the page before.")
]
PageSize = Annotated[int, Query(ge=1, le=500)]
