"""Which extensions are how common, and who has one."""

import asyncio

from clbench_aggregator.web.facets import facets
from clbench_aggregator.web.frame import Context, Visit, page


@page("/extensions")
async def extensions(visit: Visit) -> Context:
    filters = visit.options("extensions")
    by = filters.pop("by", "extension")
    table, held = await asyncio.gather(visit.table("extensions", by=by), visit.read(facets))
    return {"table": table, "held": held, "by": by, "filters": filters}
