"""For load balancers and monitoring. These need no key, and tell nothing of any project."""

from typing import Literal

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from fs_engine.result.base import Record
from fs_service.dependencies import runtime_of
from fs_service.problems import RETRY_LATER, problems
from fs_store import schema

router = APIRouter(tags=["health"], responses=problems(403))


class Health(Record):
    status: Literal["ok"] = "ok"


@router.get("/healthz")
async def get_liveness() -> Health:
    """The process answers."""
    return Health()


@router.get("/readyz", responses=problems(503))
def get_readiness(request: Request) -> Health:
    """The database answers and has this release's schema, and the broker answers."""
    runtime = runtime_of(request)
    if not schema.is_current(runtime.database):
        detail = "The database's schema is not this release's. Run `fwdsearch migrate`."
        raise HTTPException(503, detail, RETRY_LATER)
    if runtime.queue.waiting() is None:
        detail = "The broker is down. Searches are still accepted, and run when it is back."
        raise HTTPException(503, detail, RETRY_LATER)
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(request: Request) -> Response:
    """In Prometheus's text format."""
    return Response(runtime_of(request).metrics.text(), media_type=CONTENT_TYPE_LATEST)
