"""The streamed exports, under /api/v1."""

import asyncio
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from starlette.types import Receive, Scope, Send

from clbench_aggregator.errors import Unavailable
from clbench_aggregator.export.options import MEDIA_TYPES, ExportParams
from clbench_aggregator.limits import CLIENT_SECONDS
from clbench_aggregator.server.service import Served
from clbench_aggregator.store.database import Database

router = APIRouter(tags=["exports"])

# Each holds about 30 MB, but nothing in the database.
MAX_EXPORTS = 4
# A client has CLIENT_SECONDS to take this much, or STALLED_SECONDS if another wants its place.
SEND_BYTES = 256 * 1024
STALLED_SECONDS = 2

# One thread serves every export in turn, which leaves the other cores to uploads and queries.
_worker = ThreadPoolExecutor(1, "export")
_running: set["_Download"] = set()


def _pieces(database: Database, params: ExportParams, form: str) -> Iterator[bytes]:
    # Arrow takes a fifth of a second to load, so the export's thread loads it.
    from clbench_aggregator.export.formats import encode

    yield from encode(database, params, form)


class _Download(Response):
    """A stream that gives up on a client that has gone, or has stopped reading."""

    def __init__(self, pieces: Iterator[bytes], form: str) -> None:
        self._pieces, self.background = pieces, None
        self.status_code, self.media_type = 200, MEDIA_TYPES[form]
        self.init_headers({"Content-Disposition": f'attachment; filename="clbench.{form}"'})
        self._ahead: Future[Any] | None = None
        self._sending: asyncio.Timeout | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if len(_running) >= MAX_EXPORTS and not any(other._give_way() for other in list(_running)):
            raise Unavailable(f"{MAX_EXPORTS} exports are running already. Try again soon.")
        _running.add(self)
        gone = asyncio.create_task(_disconnection(receive))
        try:
            # An early failure can still be answered with its status. A later one, or a timeout,
            # breaks the connection off, so that no client takes a part for the whole.
            piece = await self._next()
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            with suppress(TimeoutError):
                while piece is not None and not gone.done():
                    await self._send(piece, send)
                    piece = await self._next()
                await send({"type": "http.response.body"})
        finally:
            gone.cancel()
            _running.discard(self)
            self._pieces, self._ahead = iter(()), None

    async def _next(self) -> bytes | None:
        """The piece after this one is made while this one is sent."""
        made = self._ahead or _worker.submit(next, self._pieces, None)
        piece: bytes | None = await asyncio.wrap_future(made)
        self._ahead = _worker.submit(next, self._pieces, None)
        return piece

    async def _send(self, piece: bytes, send: Send) -> None:
        for start in range(0, len(piece), SEND_BYTES):
            async with asyncio.timeout(CLIENT_SECONDS) as self._sending:
                body = piece[start : start + SEND_BYTES]
                await send({"type": "http.response.body", "body": body, "more_body": True})
        self._sending = None

    def _give_way(self) -> bool:
        if self._sending is None or self._sending.expired():
            return False
        now = asyncio.get_running_loop().time()
        if (self._sending.when() or now) - now > CLIENT_SECONDS - STALLED_SECONDS:
            return False
        self._sending.reschedule(now)
        _running.discard(self)
        return True


async def _disconnection(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


def _add(form: str) -> None:
    @router.get(
        f"/export.{form}",
        name=f"export_{form}",
        description="Every result that the filters select, streamed. `columns` is the guide.",
        response_class=Response,
        responses={200: {"content": {MEDIA_TYPES[form]: {}}}},
    )
    async def export(service: Served, params: Annotated[ExportParams, Query()]) -> Response:
        return _Download(_pieces(service.database, params, form), form)


for _form in MEDIA_TYPES:
    _add(_form)
