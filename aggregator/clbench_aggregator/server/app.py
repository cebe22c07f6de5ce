"""The routes, put together."""

import time
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from clbench_aggregator import web
from clbench_aggregator.errors import AggregatorError
from clbench_aggregator.export import routes as exports
from clbench_aggregator.server import admin, listings, reports
from clbench_aggregator.server.problems import problems, refuse
from clbench_aggregator.server.service import Served, Service
from clbench_aggregator.store.sql import column
from clbench_schemas.catalogue import SUITE_VERSION
from clbench_schemas.report import Report

API = "/api/v1"
VERSION = version("clbench")

_operation = APIRouter(tags=["operation"])


class Health(BaseModel):
    status: str = "ok"
    version: str = VERSION
    suite_version: int = SUITE_VERSION
    licence: str
    reports: int
    statistics_lag_seconds: float


@_operation.get("/health")
async def health(service: Served) -> Health:
    """Answers 200 while the database can be read."""
    [count] = await service.read(lambda db: column(db, "SELECT count(*) FROM visible_reports"))
    lag = round(service.refresher.lag_seconds, 3)
    return Health(licence=service.database.licence, reports=count, statistics_lag_seconds=lag)


def _metrics(service: Served) -> Response:
    return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Adds the upload's body, which FastAPI does not see: the route reads it within limits."""
        description = super().openapi()
        schemas = description["components"]["schemas"]
        if "Report" not in schemas:
            report = Report.model_json_schema(ref_template="#/components/schemas/{model}")
            schemas.update(report.pop("$defs"), Report=report)
        return description


def create_app(service: Service) -> ASGIApp:
    app = _Api(
        title="clbench",
        version=VERSION,
        openapi_url=f"{API}/openapi.json",
        # Those pages load their scripts from another host.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        lifespan=lambda _: service.running(),
        exception_handlers={AggregatorError: refuse, RequestValidationError: refuse},
    )
    app.state.service = service
    for router in (reports.router, listings.router, exports.router, _operation, admin.router):
        app.include_router(router, prefix=API, responses=problems(422, 503))
    app.get("/metrics", name="metrics", include_in_schema=False)(_metrics)
    app.get("/openapi.json", include_in_schema=False)(app.openapi)
    web.mount(app)
    return _Front(app, service)


class _Front:
    """Times every request, and takes uploads past the framework, which would double their cost."""

    def __init__(self, app: FastAPI, service: Service) -> None:
        self._app, self._service = app, service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, status = time.perf_counter(), 500

        async def answer(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-content-type-options", b"nosniff")]
            await send(message)

        is_upload = scope["method"] == "POST" and scope["path"] == f"{API}/reports"
        try:
            await (self._upload if is_upload else self._app)(scope, receive, answer)
        finally:
            route = "upload" if is_upload else getattr(scope.get("route"), "name", "other")
            elapsed = time.perf_counter() - began
            self._service.metrics.requests(route, status).observe(elapsed)

    async def _upload(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            response = await reports.upload(request, self._service)
        except AggregatorError as error:
            response = await refuse(request, error)
        await response(scope, receive, send)
