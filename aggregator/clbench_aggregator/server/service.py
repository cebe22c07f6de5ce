"""What every route and page shares: the database, its writer, and cached answers."""

import asyncio
from collections.abc import AsyncIterator, Callable, Hashable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request

from clbench_aggregator.backends.local import Local
from clbench_aggregator.errors import Unavailable
from clbench_aggregator.limits import MAX_QUEUED_COSTLY, MAX_QUEUED_QUERIES
from clbench_aggregator.listings import LISTINGS
from clbench_aggregator.listings.frame import Params
from clbench_aggregator.server.gates import Bodies, RateLimit
from clbench_aggregator.server.metrics import Metrics
from clbench_aggregator.server.refresher import Refresher
from clbench_aggregator.server.writer import Writer
from clbench_aggregator.store.database import Database
from clbench_aggregator.store.receipts import Receipts
from clbench_aggregator.store.sql import Cursor, Row

T = TypeVar("T")

# More at once would only share the same cores and memory.
QUERY_THREADS = 4
# Rows of cached listings, at about 2 KB each.
CACHED_ROWS = 30_000


class _Lane:
    def __init__(self, threads: int, depth: int) -> None:
        self.threads = ThreadPoolExecutor(threads, "query")
        self._depth, self._queued = depth, 0

    async def run(self, work: Callable[[], T]) -> T:
        if self._queued >= self._depth:
            raise Unavailable(f"{self._depth} queries like this one are waiting already.")
        self._queued += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self.threads, work)
        finally:
            self._queued -= 1


class Service:
    def __init__(self, database: Database, admin_token: str, uploads_per_minute: int) -> None:
        self.database = database
        self.local = Local(database)
        self.admin_token = admin_token
        self.rate_limit = RateLimit(uploads_per_minute)
        self.bodies = Bodies()
        self.receipts = Receipts(database)
        self.writer = Writer(database)
        self.refresher = Refresher(database, self.receipts)
        self.metrics = Metrics(self.writer.waiting, lambda: self.refresher.lag_seconds)
        self._quick = _Lane(QUERY_THREADS, MAX_QUEUED_QUERIES)
        # One at a time, so that they neither fill the memory nor delay the quick ones.
        self._costly = _Lane(1, MAX_QUEUED_COSTLY)
        self._answers: dict[Hashable, asyncio.Future[list[Row]]] = {}
        self._answers_generation = self._answers_rows = 0

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        tasks = [asyncio.create_task(part.run()) for part in (self.writer, self.refresher)]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
            self.refresher.close()
            for lane in (self._quick, self._costly):
                lane.threads.shutdown(cancel_futures=True)

    async def read(
        self, query: Callable[[Cursor], T], *, costly: bool = False, latest: bool = True
    ) -> T:
        """Run a function over a cursor that sees one moment, off the event loop."""

        def run() -> T:
            with self.database.reading(latest=latest) as db:
                return query(db)

        return await (self._costly if costly else self._quick).run(run)

    async def change(self, operation: Callable[..., T], *arguments: Any) -> T:
        """Run a write other than an upload, and let the statistics follow before answering."""
        outcome = await asyncio.to_thread(operation, *arguments)
        self.refresher.notify()
        await self.refresher.caught_up()
        return outcome

    async def listing(self, name: str, options: Params | Mapping[str, Any]) -> list[Row]:
        """A listing's rows, which the caller must not change: they are shared until a refresh."""
        listing = LISTINGS[name]
        params = options if isinstance(options, Params) else listing.parse(options)
        if self._answers_generation != self.database.generation or self._answers_rows > CACHED_ROWS:
            self._answers, self._answers_rows = {}, 0
            self._answers_generation = self.database.generation
        answers, key = self._answers, (name, params.model_dump_json())

        async def compute() -> list[Row]:
            try:
                rows = await self.read(
                    lambda db: listing.query(db, params),
                    costly=params.is_costly,
                    latest=params.needs_latest,
                )
            except BaseException:
                del answers[key]
                raise
            self._answers_rows += len(rows) + 1
            return rows

        if key not in answers:
            answers[key] = asyncio.create_task(compute())
        return await asyncio.shield(answers[key])


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    if request.method == "GET" and "no-cache" in request.headers.get("cache-control", ""):
        await service.refresher.caught_up()
    return service


# A route's parameter. A request with `Cache-Control: no-cache` first waits for fresh statistics.
Served = Annotated[Service, Depends(_service)]
