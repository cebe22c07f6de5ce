"""Refreshing the statistics behind the commits, without starving the uploads."""

import asyncio
import logging
import time
from contextlib import suppress

from clbench_aggregator.errors import Unavailable
from clbench_aggregator.store.database import Database
from clbench_aggregator.store.receipts import Receipts
from clbench_aggregator.store.refresh import BATCH_REPORTS

log = logging.getLogger(__name__)

# Changes gather this long between refreshes, unless a reader is waiting for them.
REST_SECONDS = 1.0
# The longest a reader waits for fresh figures before taking the ones there are.
PATIENCE_SECONDS = 5.0


class Refresher:
    def __init__(self, database: Database, receipts: Receipts) -> None:
        self._database, self._receipts = database, receipts
        self._changed, self._awaited = asyncio.Event(), asyncio.Event()
        self._progress = asyncio.Condition()
        # On the monotonic clock: the last change, and the moment the statistics are complete to.
        self._changed_at, self._fresh_at = 0.0, time.monotonic()
        self.stale_models = 0
        self.receipts_ready = asyncio.Event()
        self.notify()

    def notify(self) -> None:
        self._changed_at = time.monotonic()
        self._changed.set()

    async def caught_up(self, patience_seconds: float | None = PATIENCE_SECONDS) -> None:
        """Wait until the statistics include every change made so far."""
        wanted = self._changed_at
        with suppress(TimeoutError):
            async with asyncio.timeout(patience_seconds), self._progress:
                while self._fresh_at <= wanted:
                    self._awaited.set()
                    await self._progress.wait()

    async def run(self) -> None:
        try:
            await asyncio.to_thread(self._receipts.load_commonest)
        except Unavailable as error:
            log.error("Receipts will lack standings at first: %s", error)
        finally:
            self.receipts_ready.set()
        while True:
            await self._changed.wait()
            self._changed.clear()
            self._awaited.clear()
            began = time.monotonic()
            try:
                self.stale_models = await asyncio.to_thread(self._refresh)
            except Exception as error:
                log.error("Statistics not refreshed: %s", error, exc_info=_is_bug(error))
                self._changed.set()
                await asyncio.sleep(REST_SECONDS)
                continue
            if self.stale_models:
                self._changed.set()
            else:
                self._fresh_at = began
            async with self._progress:
                self._progress.notify_all()
            if self._changed_at > began or not self.stale_models:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._awaited.wait(), REST_SECONDS)

    def _refresh(self) -> int:
        done = self._database.refresh(BATCH_REPORTS)
        if done.models:
            self._receipts.load(done.models)
        return done.still_stale


def _is_bug(error: Exception) -> bool:
    return not isinstance(error, Unavailable)
