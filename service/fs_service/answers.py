"""Answers that are made from a search's result: in a child process, with an ETag, and gzipped."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import IO, Annotated, Any

from fastapi import Depends, HTTPException, Request, Response
from fastapi.responses import StreamingResponse

from fs_engine.release import RELEASE
from fs_engine.result import Result
from fs_service.dependencies import PREFER, SucceededSearch, runtime_of
from fs_service.problems import problems
from fs_service.uploads import SMALL_BYTES, spool
from fs_store import results
from fs_store.database import Database
from fs_store.searches import Search

_IF_NONE_MATCH = {"name": "If-None-Match", "in": "header", "schema": {"type": "string"}}

RESULT_ROUTE: dict[str, Any] = {
    "responses": {304: {"description": "The `ETag` matches."}, **problems(404, 409, 413)},
    "openapi_extra": {"parameters": [PREFER, _IF_NONE_MATCH]},
}
"""Describes a route that depends on `TheAnswer`."""


@dataclass(frozen=True)
class Stored:
    """A search that has succeeded, as the child that makes the answer gets it."""

    database: Database
    search: Search

    def result(self, *, with_rows: bool = False) -> Result:
        return results.load(self.database, self.search.id, with_rows=with_rows)

    def parse(self, name: str) -> Any:
        return results.parse(self.database, self.search.id, name)

    def gzipped(self, name: str) -> bytes:
        return results.read(self.database, self.search.id, name)


@dataclass(frozen=True)
class Answer:
    request: Request
    search: Search

    async def made_by(
        self,
        make: Callable[..., bytes],
        *arguments: object,
        media_type: str = "application/json",
        gzipped: bool = False,
    ) -> Response:
        """`make` is given a `Stored`, then the arguments. `gzipped` says what it returns."""
        runtime, headers = runtime_of(self.request), _caching(self.search)
        if wants_gzip := _accepts_gzip(self.request):
            headers["Content-Encoding"] = "gzip"
        content = partial(make, Stored(runtime.database, self.search), *arguments)
        with ExitStack() as opened:
            file = opened.enter_context(spool())
            encoded = partial(_encoded, content, gzipped, wants_gzip)
            await runtime.offload.run(self.search.project, encoded, into=file)
            size = file.tell()
            file.seek(0)
            if size <= SMALL_BYTES:
                return Response(file.read(), headers=headers, media_type=media_type)
            opened.pop_all()
        headers["Content-Length"] = str(size)
        return StreamingResponse(_pieces(file), headers=headers, media_type=media_type)


async def _answer(request: Request, search: SucceededSearch) -> Answer:
    headers = _caching(search)
    seen = [
        tag.strip().removeprefix("W/")
        for tag in request.headers.get("if-none-match", "").split(",")
    ]
    if "*" in seen or headers["ETag"].removeprefix("W/") in seen:
        raise HTTPException(304, headers=headers)
    return Answer(request, search)


TheAnswer = Annotated[Answer, Depends(_answer)]
"""For the search whose result is asked for. Answers 404, 409 or 304 where those apply."""


def _encoded(make: Callable[[], bytes], is_gzipped: bool, wants_gzip: bool) -> bytes:
    if is_gzipped == wants_gzip:
        return make()
    return results.pack(make()) if wants_gzip else results.unpack(make())


def _pieces(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        while piece := file.read(SMALL_BYTES):
            yield piece


def _caching(search: Search) -> dict[str, str]:
    return {
        "ETag": f'W/"{search.id}-{RELEASE}"',
        "Cache-Control": "private, no-cache",
        "Vary": "Accept-Encoding, Authorization",
    }


def _accepts_gzip(request: Request) -> bool:
    codings = request.headers.get("accept-encoding", "").lower().replace(" ", "").split(",")
    return any(re.fullmatch(r"gzip(;q=.*[1-9].*)?", coding) for coding in codings)
