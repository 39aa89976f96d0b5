"""For load balancers and monitoring. These need no key, and tell nothing of any project."""

import shutil
import tempfile
from typing import Literal

import anyio
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from fs_engine.result.base import Record
from fs_service.dependencies import runtime_of
from fs_service.problems import RETRY_LATER, TEMPORARY_FOLDER_FULL, problems
from fs_service.runtime import Runtime
from fs_store import schema
from fs_store.errors import StorageFull
from fs_store.reserve import LOW_BYTES

router = APIRouter(tags=["health"], responses=problems(403))

_READY_SECONDS = 3


class Health(Record):
    status: Literal["ok"] = "ok"


@router.get("/healthz")
async def get_liveness() -> Health:
    """The process answers."""
    return Health()


@router.get("/readyz", responses=problems(503))
async def get_readiness(request: Request) -> Health:
    """The database answers, has this release's schema and has room, and the broker answers."""
    fault: str | None = f"The database or the broker did not answer in {_READY_SECONDS} seconds."
    with anyio.move_on_after(_READY_SECONDS):
        fault = await anyio.to_thread.run_sync(_fault, runtime_of(request), abandon_on_cancel=True)
    if fault:
        raise HTTPException(503, fault, RETRY_LATER)
    return Health()


def _fault(runtime: Runtime) -> str | None:
    if not schema.is_current(runtime.database):
        return "The database's schema is not this release's. Run `fwdsearch migrate`."
    if not runtime.database.has_room():
        return str(StorageFull())
    if shutil.disk_usage(tempfile.gettempdir()).free < LOW_BYTES:
        return TEMPORARY_FOLDER_FULL
    if runtime.queue.waiting() is None:
        return "The broker is down. Searches are still accepted, and run when it is back."
    return None


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(request: Request) -> Response:
    """In Prometheus's text format."""
    return Response(runtime_of(request).metrics.text(), media_type=CONTENT_TYPE_LATEST)
