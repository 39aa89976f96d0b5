"""Every error is an RFC 9457 problem document."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from fs_engine.errors import InputError
from fs_engine.result.base import Record
from fs_store.database import UNREADY
from fs_store.errors import Conflict, NotFound, QueueFull
from fs_worker.logs import log_outage, request_id

MEDIA_TYPE = "application/problem+json"
RETRY_LATER = {"Retry-After": "5"}

_MEANINGS = {
    400: "The request is malformed.",
    401: "The key is missing, unknown or revoked.",
    403: "A server with no keys was called from another site or under another name.",
    404: "There is no such thing in the key's project.",
    409: "The thing is not in a state that allows this.",
    413: "The body is larger than the limit.",
    422: "The input cannot be used, or is past a limit. `detail` says why.",
    429: "The project has too many unfinished searches. See `Retry-After`.",
    503: "A service that this one needs is down. See `Retry-After`.",
}


class Problem(Record):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    """The cause, for a person to read."""
    field: str | None
    """The spec's field, or the parameter, that is at fault."""
    request_id: str | None
    """Finds the request in the log."""


def problem(
    status: int, detail: str, field: str | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    title = HTTPStatus(status).phrase
    body = Problem(
        title=title, status=status, detail=detail, field=field, request_id=request_id.get()
    )
    return Response(body.model_dump_json(), status, headers, MEDIA_TYPE)


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """A route's errors, for its `responses`."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": _MEANINGS[status], "content": content} for status in statuses}


def answer_errors_with_problems(app: FastAPI) -> None:
    app.exception_handler(InputError)(_bad_input)
    app.exception_handler(HTTPException)(_refusal)
    app.exception_handler(RequestValidationError)(_bad_parameter)
    app.exception_handler(ClientDisconnect)(_cut_short)
    for kind in UNREADY:
        app.exception_handler(kind)(_database_down)


async def _bad_input(_: Request, error: InputError) -> Response:
    status = {NotFound: 404, Conflict: 409, QueueFull: 429}.get(type(error), 422)
    return problem(status, str(error), error.field, RETRY_LATER if status == 429 else None)


async def _refusal(_: Request, error: HTTPException) -> Response:
    if error.status_code == HTTPStatus.NOT_MODIFIED:
        return Response(status_code=error.status_code, headers=error.headers)
    return problem(error.status_code, error.detail, headers=error.headers)


async def _bad_parameter(_: Request, error: RequestValidationError) -> Response:
    faults = [(".".join(map(str, fault["loc"][1:])), fault["msg"]) for fault in error.errors()]
    return problem(422, "; ".join(f"{name}: {text}" for name, text in faults), faults[0][0])


async def _cut_short(_: Request, error: ClientDisconnect) -> Response:
    return problem(400, "The connection closed before the body ended.")


async def _database_down(_: Request, error: Exception) -> Response:
    log_outage("database unavailable", error, during="request")
    detail = "The database is down, or has not been migrated. Try again shortly."
    return problem(503, detail, headers=RETRY_LATER)
