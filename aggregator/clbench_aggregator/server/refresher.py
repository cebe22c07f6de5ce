"""Refreshing the statistics behind the commits, without starving the uploads."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from clbench_aggregator.errors import Unavailable
from clbench_aggregator.store.database import Database
from clbench_aggregator.store.receipts import Receipts
from clbench_aggregator.store.refresh import BATCH_REPORTS, Stale, first_batch

log = logging.getLogger(__name__)

# Changes gather this long between refreshes, unless a reader is waiting for them.
REST_SECONDS = 1.0
# The longest a reader waits for fresh figures before taking the ones there are.
PATIENCE_SECONDS = 5.0
# With this many changes between two refreshes, the event loop needs a core of its own.
FLOOD_CHANGES = 200


class Refresher:
    def __init__(self, database: Database, receipts: Receipts) -> None:
        self._database, self._receipts = database, receipts
        self._changed, self._awaited = asyncio.Event(), asyncio.Event()
        self._progress = asyncio.Condition()
        self.receipts_ready = asyncio.Event()
        # Times are on the monotonic clock. Every change made before `_fresh_at` is counted.
        self._changed_at = self._looked_at = self._fresh_at = time.monotonic()
        # For each stale model, a time before which all its changes are counted.
        self._waiting: dict[int, float] = {}
        # Always the same thread, since the allocator keeps each thread's freed memory apart.
        self._thread = ThreadPoolExecutor(1, "refresher")
        self._changes = 0
        self.notify()

    @property
    def lag_seconds(self) -> float:
        """At most this long has passed since the oldest change that is not yet counted."""
        return time.monotonic() - self._fresh_at if self._fresh_at <= self._changed_at else 0.0

    def notify(self) -> None:
        """Call after each change is committed."""
        self._changes += 1
        was_fresh = self._fresh_at > self._changed_at
        self._changed_at = time.monotonic()
        if was_fresh:
            self._fresh_at = self._changed_at
        self._changed.set()

    async def caught_up(self) -> None:
        """Wait, within reason, until the statistics include every change made so far."""
        wanted = self._changed_at
        if self._fresh_at > wanted:
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(PATIENCE_SECONDS), self._progress:
                while self._fresh_at <= wanted:
                    self._awaited.set()
                    await self._progress.wait()

    async def run(self) -> None:
        try:
            await self._in_thread(self._receipts.load_commonest)
        except Unavailable as error:
            log.error("Receipts will lack standings at first: %s", error)
        finally:
            self.receipts_ready.set()
        while True:
            await self._changed.wait()
            self._changed.clear()
            self._awaited.clear()
            began = time.monotonic()
            is_flood, self._changes = self._changes >= FLOOD_CHANGES, 0
            try:
                await self._in_thread(partial(self._refresh, is_flood))
            except Exception as error:
                is_bug = not isinstance(error, Unavailable)
                log.error("Statistics not refreshed: %s", error, exc_info=is_bug)
                self._changed.set()
                await asyncio.sleep(REST_SECONDS)
                continue
            self._looked_at = began
            self._fresh_at = min(self._waiting.values(), default=began)
            async with self._progress:
                self._progress.notify_all()
            # One more round gives the core back after a flood.
            if self._waiting or is_flood:
                self._changed.set()
            if self._changed_at > began or not self._waiting:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._awaited.wait(), REST_SECONDS)

    async def _in_thread(self, work: Callable[[], None]) -> None:
        await asyncio.get_running_loop().run_in_executor(self._thread, work)

    def close(self) -> None:
        self._thread.shutdown()

    def _refresh(self, is_flood: bool) -> None:
        self._database.leave_a_core(is_flood)
        stale = self._database.stale()
        counted_to = max(self._looked_at, self._fresh_at)
        waiting = {model.id: self._waiting.get(model.id, counted_to) for model in stale}
        if batch := choose(stale, waiting):
            self._database.refresh_models(batch)
            self._receipts.load(batch)
        self._waiting = {model: waiting[model] for model in waiting.keys() - set(batch)}


def choose(stale: list[Stale], waiting: dict[int, float]) -> list[int]:
    """Half a batch of the models that waited longest, and half of those that changed most.

    Under a flood, a new model shows at once while a large one, which hardly moves, takes its turn.
    """
    oldest = first_batch(sorted(stale, key=lambda model: waiting[model.id]), BATCH_REPORTS // 2)
    taken = set(oldest)
    others = [model for model in stale if model.id not in taken and model.size < BATCH_REPORTS // 2]
    others.sort(key=lambda model: -model.changed_share)
    return oldest + first_batch(others, BATCH_REPORTS // 2)
