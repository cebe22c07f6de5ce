"""What every route and page shares: the database, its writer, and cached answers."""

import asyncio
from collections.abc import AsyncIterator, Callable, Hashable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request

from clbench_aggregator.backends.local import Local
from clbench_aggregator.errors import Unavailable
from clbench_aggregator.limits import MAX_QUEUED_QUERIES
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
        self.metrics = Metrics(self.writer.queue.qsize, lambda: self.refresher.stale_models)
        self._threads = ThreadPoolExecutor(QUERY_THREADS, "query")
        self._queries = 0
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
            self._threads.shutdown(cancel_futures=True)

    async def read(self, query: Callable[[Cursor], T]) -> T:
        """Run a function over a cursor that sees one moment, off the event loop."""

        def run() -> T:
            with self.database.reading() as db:
                return query(db)

        if self._queries >= MAX_QUEUED_QUERIES:
            raise Unavailable(f"{MAX_QUEUED_QUERIES} queries are waiting already.")
        self._queries += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, run)
        finally:
            self._queries -= 1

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
                rows = await self.read(lambda db: listing.query(db, params))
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
