"""How each figure is measured and counted."""

from clbench_aggregator.web.frame import Context, Visit, page
from clbench_schemas import report
from clbench_schemas.catalogue import FULL_GROUPS, METRICS


@page("/method")
async def method(visit: Visit) -> Context:
    return {
        "groups": dict.fromkeys(metric.group for metric in METRICS.values()),
        "full_groups": FULL_GROUPS,
        "report": report,
    }
