"""Every error is an RFC 9457 problem document."""

import errno
import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any, cast

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from fs_engine.errors import InputError
from fs_engine.result.base import Record
from fs_store.database import UNREADY
from fs_store.errors import Conflict, NotFound, QueueFull, StorageFull
from fs_worker.logs import log, log_outage, request_id

MEDIA_TYPE = "application/problem+json"
RETRY_LATER = {"Retry-After": "5"}
TEMPORARY_FOLDER_FULL = "The disk that holds the server's temporary folder is full."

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
    507: "A disk of the server's is full. `detail` says which.",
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
    app.exception_handler(StorageFull)(_storage_full)
    for kind in (*UNREADY, OSError):
        app.exception_handler(kind)(_fault)


def plain_error(error: BaseException) -> Exception:
    """What the caller may be told of an error, in a form that can leave a child process."""
    if isinstance(error, InputError | HTTPException | StorageFull):
        return error
    if isinstance(error, UNREADY):
        log_outage("database unavailable", error, during="request")
        detail = "The database is down, or has not been migrated. Try again shortly."
        return HTTPException(503, detail, RETRY_LATER)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        log_outage("disk full", error, during="request")
        return HTTPException(507, TEMPORARY_FOLDER_FULL)
    log("request raised", logging.ERROR, error)
    return HTTPException(500, "A fault in fwdsearch stopped the request. The log has the place.")


def answer_to(error: BaseException) -> Response:
    """For an error that is no fault of the caller's."""
    plain = cast(HTTPException, plain_error(error))
    return problem(plain.status_code, plain.detail, headers=plain.headers)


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


async def _storage_full(request: Request, error: StorageFull) -> Response:
    log_outage("disk full", error, during="request")
    request.state.runtime.database.note_full_disk()
    return problem(507, str(error))


async def _fault(_: Request, error: Exception) -> Response:
    return answer_to(error)
