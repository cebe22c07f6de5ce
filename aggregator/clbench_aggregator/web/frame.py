"""A page is a function from a visit to what its template shows."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from fastapi import APIRouter, Request, Response
from fastapi.exception_handlers import http_exception_handler
from fastapi.responses import HTMLResponse

from clbench_aggregator.errors import AggregatorError
from clbench_aggregator.listings import LISTINGS
from clbench_aggregator.server.service import Served, Service
from clbench_aggregator.store.sql import Cursor, Row
from clbench_aggregator.web.links import url
from clbench_aggregator.web.rendering import render

log = logging.getLogger(__name__)
router = APIRouter(include_in_schema=False)

ROWS_SHOWN = 50
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    # A withdrawn report must not live on in a proxy.
    "Cache-Control": "no-cache",
}

T = TypeVar("T")
Context = dict[str, Any]


@dataclass(frozen=True)
class Table:
    """One page of a listing, with the addresses of its neighbours and of its rows as CSV."""

    rows: list[Row]
    first: int
    previous: str | None
    next: str | None
    csv: str


class Visit:
    """A request for a page, whose whole state is in its address."""

    def __init__(self, request: Request, service: Service) -> None:
        self.request, self.service = request, service
        # A form sends its empty fields too.
        stripped = {name: text.strip() for name, text in request.query_params.items()}
        self.query = {name: text for name, text in stripped.items() if text}

    @property
    def server(self) -> str:
        return str(self.request.base_url).rstrip("/")

    def link(self, **changes: Any) -> str:
        """This page from its first row, with some options changed; None removes one."""
        return url(self.request.url.path, **{**self.query, "offset": None, **changes})

    def options(self, listing: str) -> dict[str, Any]:
        """The filters in the address. Others, such as those that trackers add, are ignored."""
        known = LISTINGS[listing].params.model_fields.keys() - {"limit", "offset"}
        return {name: text for name, text in self.query.items() if name in known}

    async def read(self, query: Callable[[Cursor], T]) -> T:
        """For what the statistics know of. It does not wait for the uploads of the last moment."""
        return await self.service.read(query, latest=False)

    async def rows(self, listing: str, /, **options: Any) -> list[Row]:
        given = {name: value for name, value in options.items() if value is not None}
        return await self.service.listing(listing, given)

    async def table(self, listing: str, /, **fixed: Any) -> Table:
        options = self.options(listing) | fixed
        offset = LISTINGS[listing].parse({"offset": self.query.get("offset", 0), **options}).offset
        # One row more tells whether there is a next page.
        rows = await self.rows(listing, **options, offset=offset, limit=ROWS_SHOWN + 1)
        return Table(
            rows[:ROWS_SHOWN],
            offset + 1,
            self.link(offset=max(offset - ROWS_SHOWN, 0) or None) if offset else None,
            self.link(offset=offset + ROWS_SHOWN) if len(rows) > ROWS_SHOWN else None,
            url(f"/csv/{listing}", **options, offset=offset or None, limit=ROWS_SHOWN),
        )


Page = Callable[[Visit], Awaitable[Context]]
Answer = Callable[[Visit], Awaitable[Response]]


def route(path: str) -> Callable[[Answer], Answer]:
    """Serve GET and HEAD, and answer whatever goes wrong with a page."""

    def register(answer: Answer) -> Answer:
        @router.api_route(path, methods=["GET", "HEAD"], name=f"page {path}")
        async def serve(request: Request, service: Served) -> Response:
            visit = Visit(request, service)
            try:
                return await answer(visit)
            except AggregatorError as error:
                return await _show(visit, "error", {"message": str(error)}, error.http_status)
            except Exception:
                log.exception("The page %s failed", path)
                return await _show(visit, "error", {"message": None}, 500)

        return answer

    return register


def page(path: str) -> Callable[[Page], Page]:
    """Serve the template that has the function's name."""

    def register(gather: Page) -> Page:
        @route(path)
        async def answer(visit: Visit) -> Response:
            return await _show(visit, gather.__name__, await gather(visit))

        return gather

    return register


async def refused(request: Request, error: Any) -> Response:
    """An address that no route has. The API keeps its JSON."""
    if request.url.path.startswith("/api/"):
        return await http_exception_handler(request, error)
    visit = Visit(request, request.app.state.service)
    return await _show(visit, "error", {"message": "There is no page at this address."}, 404)


async def _show(visit: Visit, name: str, context: Context, status: int = 200) -> Response:
    status = context.get("status", status)
    context = context | {"visit": visit, "page": name, "status": status}
    # Off the event loop, so that uploads do not wait for a chart.
    text = await asyncio.to_thread(render, name, context)
    return HTMLResponse(text, status, HEADERS)
