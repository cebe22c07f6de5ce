"""The pages that list what went wrong: regressions, failures and flagged results."""

import asyncio

from clbench_aggregator.web.facets import facets
from clbench_aggregator.web.frame import Context, Visit, page


async def _listed(visit: Visit, listing: str) -> Context:
    table, held = await asyncio.gather(visit.table(listing), visit.read(facets))
    return {"table": table, "held": held, "filters": visit.options(listing)}


@page("/regressions")
async def regressions(visit: Visit) -> Context:
    shown, series = await asyncio.gather(
        _listed(visit, "regressions"), visit.rows("coverage", **visit.options("coverage"))
    )
    return shown | {key: sum(row[key] for row in series) for key in ("tested", "too_little_data")}


@page("/failures")
async def failures(visit: Visit) -> Context:
    return await _listed(visit, "failures")


@page("/outliers")
async def outliers(visit: Visit) -> Context:
    return await _listed(visit, "outliers")
