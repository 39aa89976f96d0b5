"""Takes in request bodies within the size limit."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from tempfile import SpooledTemporaryFile
from typing import Any, BinaryIO, cast

from fastapi import HTTPException, Request
from starlette.datastructures import UploadFile
from starlette.types import Message

from fs_engine.errors import InputError
from fs_store.settings import MEBIBYTE

SMALL_BYTES = MEBIBYTE


def spool() -> BinaryIO:
    """Memory while it is small, then a file with no name, which a killed server cannot leave."""
    return cast(BinaryIO, SpooledTemporaryFile(SMALL_BYTES))


@asynccontextmanager
async def body_of(request: Request, limit: int) -> AsyncIterator[BinaryIO]:
    with spool() as file:
        body = UploadFile(file, size=0)
        async for chunk in _limited(request, limit).stream():
            await body.write(chunk)
        await body.seek(0)
        yield file


@asynccontextmanager
async def file_of(request: Request, limit: int) -> AsyncIterator[tuple[BinaryIO, dict[str, Any]]]:
    """A form's `file` and its other fields with its `file_name`, or else the raw body."""
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        async with body_of(request, limit) as body:
            yield body, {}
        return
    async with _limited(request, limit).form(max_files=1, max_fields=10) as form:
        if not isinstance(file := form.get("file"), UploadFile):
            raise InputError("The form needs a file in a part named `file`.", "file")
        fields = {name: form.getlist(name) for name in form if name != "file"}
        given = {name: own[0] if len(own) == 1 else own for name, own in fields.items()}
        yield file.file, {"file_name": file.filename} | given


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
