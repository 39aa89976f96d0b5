"""What happens around every request: its id, the check for other sites, its log line and timing."""

import logging
import re
import secrets
import time
from http import HTTPMethod

from polars.exceptions import PanicException
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fs_service.authentication import is_foreign
from fs_service.problems import answer_to, problem
from fs_service.runtime import Runtime
from fs_store.tables import is_id
from fs_worker.logs import log, request_id

_is_request_id = re.compile(r"[A-Za-z0-9-]{8,64}").fullmatch

# Asked so often that their successes would drown the log.
_POLLED = {"/searches/{search_id}", "/healthz", "/readyz", "/metrics"}


class AroundRequests:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        began, status = time.perf_counter(), 0
        runtime: Runtime = scope["state"]["runtime"]
        headers = Headers(scope=scope)
        identifier = headers.get("x-request-id", "")
        if not _is_request_id(identifier):
            identifier = secrets.token_hex(8)
        request_id.set(identifier)

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [
                    *message.get("headers", ()),
                    (b"x-request-id", identifier.encode()),
                    (b"x-content-type-options", b"nosniff"),
                ]
            await send(message)

        try:
            app = self.app
            if (
                runtime.authenticator.may_be_open
                and is_foreign(headers)
                and await runtime.authenticator.is_open()
            ):
                detail = "A server with no keys answers only its own pages, at a loopback address."
                app = problem(403, detail)
            await app(scope, receive, send_with_id)
        except (Exception, PanicException) as error:
            answer = answer_to(error)
            if not status:
                await answer(scope, receive, send_with_id)
        return _record(runtime, scope, status, time.perf_counter() - began)


def _record(runtime: Runtime, scope: Scope, status: int, seconds: float) -> None:
    # The route's pattern, not the path or the query, which could hold anything.
    route = getattr(scope.get("route"), "path", "other")
    method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
    runtime.metrics.requests(method, route, status).observe(seconds)
    search_id = scope.get("path_params", {}).get("search_id", "")
    log(
        "request",
        logging.DEBUG if method == "GET" and status == 200 and route in _POLLED else logging.INFO,
        method=method,
        route=route,
        status=status,
        seconds=round(seconds, 4),
        search_id=search_id if is_id(search_id) else None,
        key_id=scope["state"].get("key_id"),
    )
