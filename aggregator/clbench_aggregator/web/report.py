"""One report, which an uploader's receipt links to."""

import asyncio
from uuid import UUID

from clbench_aggregator.errors import NotFound
from clbench_aggregator.store import reports
from clbench_aggregator.web.curves import plots
from clbench_aggregator.web.frame import Context, Visit, page
from clbench_schemas.catalogue import METRICS
from clbench_schemas.peak import estimated_peak


@page("/reports/{report_id}")
async def report(visit: Visit) -> Context:
    try:
        report_id = UUID(visit.request.path_params["report_id"])
    except ValueError:
        raise NotFound("This is not a report's id. Part of the address may be missing.") from None
    stored, results, found = await asyncio.gather(
        visit.service.read(lambda db: reports.get(db, report_id)),
        visit.rows("show", target=str(report_id)),
        visit.rows("runs", report=report_id),
    )
    if not found:
        raise NotFound(f"There is no report {report_id}.")
    device = stored.record.device
    known = [row for row in results if row["metric"] in METRICS]
    return {
        "about": found[0],
        "stored": stored,
        "figures": [row for row in known if row["value"] is not None],
        "flagged": [row for row in known if row["flag"]],
        "failed": [row for row in results if row["status"] not in ("ok", "unsupported")],
        "unsupported": [row for row in results if row["status"] == "unsupported"],
        "unknown": [row["metric"] for row in results if row["metric"] not in METRICS],
        "peaks": {row["metric"]: estimated_peak(device, row["metric"]) for row in known},
        "plots": plots(stored.record),
    }
