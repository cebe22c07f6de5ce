"""Uploads on their way to the disk: prepared in short turns, then committed in groups."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeAlias

from clbench_aggregator.errors import Unavailable
from clbench_aggregator.limits import MAX_QUEUED_UPLOADS
from clbench_aggregator.store.database import Database
from clbench_aggregator.store.entry import Entry
from clbench_aggregator.store.ledger import Outcome

log = logging.getLogger(__name__)

# Spent on uploads in one turn of the event loop. A query needs several turns, so they stay short.
TURN_SECONDS = 0.001

Answer: TypeAlias = asyncio.Future[tuple[Entry, Outcome]]


class Writer:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._arrived: asyncio.Queue[tuple[Callable[[], Entry], Answer]] = asyncio.Queue()
        self._prepared: asyncio.Queue[tuple[Entry, Answer]] = asyncio.Queue()

    def waiting(self) -> int:
        return self._arrived.qsize() + self._prepared.qsize()

    async def add(self, prepare: Callable[[], Entry]) -> tuple[Entry, Outcome]:
        """Return once the report is on disk, or raise what `prepare` raised."""
        if self.waiting() >= MAX_QUEUED_UPLOADS:
            raise Unavailable(f"{MAX_QUEUED_UPLOADS} uploads are waiting already.")
        answer: Answer = asyncio.get_running_loop().create_future()
        self._arrived.put_nowait((prepare, answer))
        return await answer

    async def run(self) -> None:
        await asyncio.gather(self._prepare(), self._commit())

    async def _prepare(self) -> None:
        spent = 0.0
        while True:
            prepare, answer = await self._arrived.get()
            began = time.perf_counter()
            try:
                self._prepared.put_nowait((prepare(), answer))
            except Exception as error:
                if not answer.cancelled():
                    answer.set_exception(error)
            spent += time.perf_counter() - began
            if spent > TURN_SECONDS:
                spent = 0.0
                await asyncio.sleep(0)

    async def _commit(self) -> None:
        """Uploads that are prepared while one transaction is written share the next."""
        loop, queue = asyncio.get_running_loop(), self._prepared
        with ThreadPoolExecutor(1, "writer") as thread:
            while True:
                batch = [await queue.get()]
                batch += [queue.get_nowait() for _ in range(queue.qsize())]
                outcomes = await loop.run_in_executor(thread, self._store, [e for e, _ in batch])
                for (entry, answer), outcome in zip(batch, outcomes, strict=True):
                    if answer.cancelled():
                        continue
                    if isinstance(outcome, Unavailable):
                        answer.set_exception(outcome)
                    else:
                        answer.set_result((entry, outcome))

    def _store(self, entries: list[Entry]) -> list[Outcome | Unavailable]:
        try:
            return [*self._database.add(entries)]
        except Unavailable as error:
            return [Unavailable(str(error)) for _ in entries]
        except Exception:
            if len(entries) > 1:
                # One of them is at fault; the others must not suffer for it.
                return [outcome for entry in entries for outcome in self._store([entry])]
            log.exception("Could not store report %s", entries[0].report_id)
            return [Unavailable("The report could not be stored.")]
