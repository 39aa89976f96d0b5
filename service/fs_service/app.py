"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI
from pydantic.json_schema import models_json_schema

from fs_engine.release import RELEASE
from fs_service import examples, web
from fs_service.intake import SearchRequest
from fs_service.middleware import AroundRequests
from fs_service.problems import Problem, answer_errors_with_problems
from fs_service.routes import (
    audit,
    changes,
    datasets,
    designs,
    health,
    models,
    outcomes,
    overview,
    reports,
    results,
    searches,
)
from fs_service.runtime import Runtime, running
from fs_store.settings import Settings
from fs_worker.webhooks import SearchEnded

# Routes are matched in order, and polling is the first route of the first.
ROUTERS = [
    searches.router,
    results.router,
    reports.router,
    overview.router,
    changes.router,
    outcomes.router,
    designs.router,
    datasets.router,
    models.router,
    audit.router,
    health.router,
    web.router,
]


class Application(FastAPI):
    def openapi(self) -> dict[str, Any]:
        if self.openapi_schema is None:
            schemas = super().openapi()["components"]["schemas"]
            # Models that no route declares, because their bodies are read or written by hand.
            _, others = models_json_schema(
                [
                    (SearchRequest, "validation"),
                    (Problem, "serialization"),
                    (SearchEnded, "serialization"),
                ],
                ref_template="#/components/schemas/{model}",
            )
            schemas.update(others["$defs"] | schemas)
            for name, values in examples.OF_SCHEMAS.items():
                schemas[name]["examples"] = values
        return super().openapi()


def create_app(settings: Settings, *, loopback: bool = False) -> FastAPI:
    """`loopback` promises that the server listens on a loopback address alone."""

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Runtime]]:
        with running(settings, loopback) as runtime:
            app.state.runtime = runtime
            yield {"runtime": runtime}

    app = Application(
        title="fwdsearch",
        version=RELEASE,
        summary="The Forward Search: which rows of data do a model's conclusions rest on?",
        lifespan=lifespan,
        generate_unique_id_function=lambda route: route.name,
        redirect_slashes=False,
        docs_url=None,  # FastAPI's own page loads from another host.
        redoc_url=None,
        # Traces would carry queries and the text of exceptions, which can quote data.
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.add_middleware(AroundRequests)
    answer_errors_with_problems(app)
    for router in ROUTERS:
        app.include_router(router)
    app.webhooks.add_api_route(
        "search-ended", search_ended, methods=["POST"], openapi_extra=_WEBHOOK
    )
    return app


def search_ended() -> None:
    """Sent to the operator's endpoints, signed to the Standard Webhooks scheme."""


_WEBHOOK = {
    "requestBody": {
        "content": {"application/json": {"schema": {"$ref": "#/components/schemas/SearchEnded"}}}
    }
}
