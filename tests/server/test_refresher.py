import asyncio

from clbench_aggregator.server.refresher import FLOOD_CHANGES, Refresher
from clbench_aggregator.store.receipts import Receipts
from clbench_aggregator.store.sql import column


def test_a_flood_takes_a_thread_from_duckdb_only_while_it_lasts(database):
    def threads():
        with store.cursor() as db:
            return column(db, "SELECT current_setting('threads')")[0]

    async def flood(usual):
        refresher = Refresher(store, Receipts(store))
        running = asyncio.create_task(refresher.run())
        for _ in range(FLOOD_CHANGES):
            refresher.notify()
        async with asyncio.timeout(20):
            for expected in (max(usual - 1, 1), usual):
                while threads() != expected:
                    await asyncio.sleep(0.01)
        running.cancel()
        refresher.close()

    with database.backend() as local:
        store = local.database
        usual = threads()
        asyncio.run(flood(usual))
        assert threads() == usual
