"""Group commit: uploads that arrive while one transaction is written share the next."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor

from clbench_aggregator.errors import Unavailable
from clbench_aggregator.limits import MAX_QUEUED_UPLOADS
from clbench_aggregator.store.database import Database
from clbench_aggregator.store.entry import Entry
from clbench_aggregator.store.ledger import Outcome

log = logging.getLogger(__name__)


class Writer:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.queue: asyncio.Queue[tuple[Entry, asyncio.Future[Outcome]]] = asyncio.Queue(
            MAX_QUEUED_UPLOADS
        )

    async def add(self, entry: Entry) -> Outcome:
        """Return once the report is on disk."""
        answer: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        try:
            self.queue.put_nowait((entry, answer))
        except asyncio.QueueFull:
            raise Unavailable(f"{MAX_QUEUED_UPLOADS} uploads are waiting already.") from None
        return await answer

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        with ThreadPoolExecutor(1, "writer") as thread:
            while True:
                batch = [await self.queue.get()]
                batch += [self.queue.get_nowait() for _ in range(self.queue.qsize())]
                outcomes = await loop.run_in_executor(thread, self._store, [e for e, _ in batch])
                for (_, answer), outcome in zip(batch, outcomes, strict=True):
                    if answer.cancelled():
                        continue
                    if isinstance(outcome, Unavailable):
                        answer.set_exception(outcome)
                    else:
                        answer.set_result(outcome)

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
