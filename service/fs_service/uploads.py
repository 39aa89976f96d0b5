"""Takes in request bodies within the size limit, and parses large ones in another process."""

import logging
import shutil
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from tempfile import SpooledTemporaryFile, TemporaryDirectory
from typing import BinaryIO, TypeVar, cast

import anyio
import anyio.to_process
from fastapi import HTTPException, Request
from starlette.datastructures import UploadFile
from starlette.types import Message

from fs_engine.errors import InputError
from fs_store.settings import MEBIBYTE
from fs_worker.logs import log

_Answer = TypeVar("_Answer")

SMALL_BYTES = 4 * MEBIBYTE


class Parser:
    """Parsing holds Python's lock, so in the server's process a large job would stall polling."""

    def __init__(self) -> None:
        # These bound the memory in use. Bodies that wait their turn are on disk.
        self._small = anyio.CapacityLimiter(4)
        self._large = anyio.CapacityLimiter(2)

    async def run(self, work: Callable[[], _Answer], *, large: bool) -> _Answer:
        if not large:
            return await anyio.to_thread.run_sync(work, limiter=self._small)
        async with self._large:
            return await _in_another_process(work)

    async def run_on(self, body: UploadFile, work: Callable[[bytes], _Answer]) -> _Answer:
        if (body.size or 0) <= SMALL_BYTES:
            return await anyio.to_thread.run_sync(work, await body.read(), limiter=self._small)
        async with self._large:
            # By way of a file, because copying it whole into a pipe would hold the lock too.
            with TemporaryDirectory(prefix="fwdsearch-") as folder:
                path = Path(folder, "body")
                await anyio.to_thread.run_sync(_copy, body.file, path)
                return await _in_another_process(partial(_run_on_file, work, path))


def _copy(source: BinaryIO, path: Path) -> None:
    with path.open("wb") as target:
        shutil.copyfileobj(source, target, MEBIBYTE)


def _run_on_file(work: Callable[[bytes], _Answer], path: Path) -> _Answer:
    content = path.read_bytes()
    path.unlink()  # At once, so that a server that is killed while parsing leaves no data behind.
    return work(content)


async def _in_another_process(work: Callable[[], _Answer]) -> _Answer:
    try:
        return await anyio.to_process.run_sync(work)
    except (anyio.BrokenWorkerProcess, MemoryError) as error:
        log("parser died", logging.ERROR, error)
        detail = "The server could not finish reading the data, most likely for want of memory."
        raise HTTPException(413, detail) from None


@asynccontextmanager
async def body_of(request: Request, limit: int) -> AsyncIterator[UploadFile]:
    """The raw body, in a file with no name, which is gone even if the server is killed."""
    with SpooledTemporaryFile(SMALL_BYTES) as file:
        body = UploadFile(cast(BinaryIO, file), size=0)
        async for chunk in _limited(request, limit).stream():
            await body.write(chunk)
        await body.seek(0)
        yield body


@asynccontextmanager
async def file_of(request: Request, limit: int) -> AsyncIterator[tuple[UploadFile, dict[str, str]]]:
    """A form's `file` and its other fields, or else the raw body."""
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        async with body_of(request, limit) as body:
            yield body, {}
        return
    async with _limited(request, limit).form(max_files=1, max_fields=10) as form:
        if not isinstance(file := form.get("file"), UploadFile):
            raise InputError("The form needs a file in a part named `file`.", "file")
        yield file, {name: value for name, value in form.items() if isinstance(value, str)}


def _limited(request: Request, limit: int) -> Request:
    received = 0

    def check(size: int) -> None:
        if size > limit:
            detail = f"The body is larger than the limit of {limit:,} bytes (FS_MAX_BODY_BYTES)."
            raise HTTPException(413, detail)

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        check(received)
        return message

    check(int(request.headers.get("content-length", 0)))
    return Request(request.scope, receive)
