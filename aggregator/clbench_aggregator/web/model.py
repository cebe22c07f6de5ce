"""One model: its figures, its machines, its drivers and what it supports."""

import asyncio
import math
from collections import defaultdict
from statistics import median
from typing import Any
from uuid import UUID

from clbench_aggregator.errors import NotFound
from clbench_aggregator.listings.naming import find_model
from clbench_aggregator.listings.show import driver_of
from clbench_aggregator.store import reports
from clbench_aggregator.store.sql import Cursor, Row
from clbench_aggregator.web.curves import plots
from clbench_aggregator.web.facets import MENU_ENTRIES
from clbench_aggregator.web.frame import Context, Visit, page
from clbench_aggregator.web.leaderboard import DEFAULT_METRIC, chosen_metric
from clbench_aggregator.web.links import pool_of
from clbench_schemas.report import MAX_TEXT

# The histogram's sample. Every run of a popular model would take longer than a page may.
SAMPLED_RUNS = 400
# Models shown on either side of this one.
NEIGHBOURS = 3
# The newest driver versions that the chart and the table show. The leaderboard has them all.
CHARTED_VERSIONS, LISTED_VERSIONS = 24, 100


@page("/model")
async def model(visit: Visit) -> Context:
    wanted = visit.query.get("model", "")
    if not 0 < len(wanted) <= MAX_TEXT:
        raise NotFound("This address names no model.")
    try:
        name, pools = await visit.read(lambda db: _find(db, wanted))
    except NotFound:
        # A new model's first report links here before the statistics have heard of it.
        await visit.service.refresher.caught_up()
        name, pools = await visit.read(lambda db: _find(db, wanted))
    named = {"model": name, "vendor": visit.query.get("vendor")}
    narrowed = named | {key: visit.query.get(key) for key in ("stack", "source")}
    by_metric: dict[str, Row] = {}
    # Of a metric with several scales, the newest comes first, and the page keeps to that one.
    for row in await visit.rows("leaderboard", metric="all", **narrowed):
        by_metric.setdefault(row["metric"], row)
    default = DEFAULT_METRIC if DEFAULT_METRIC in by_metric else next(iter(by_metric), None)
    metric = chosen_metric(visit, default or DEFAULT_METRIC)
    focus = by_metric.get(metric.name)
    pool = pool_of(focus) if focus else narrowed
    scale = focus["scale"] if focus else None
    tool = {"tool_version": focus["tool_version"]} if focus and scale else {}
    runs, drivers, board, regressions = await asyncio.gather(
        visit.rows("runs", metric=metric.name, limit=SAMPLED_RUNS, **pool, **tool),
        visit.rows("show", target=name, vendor=named["vendor"]),
        visit.rows("leaderboard", metric=metric.name),
        visit.rows("regressions", **named),
    )
    if not runs:
        raise NotFound(f"{name} has no reports with this vendor, driver stack and tool.")
    counted = [run for run in runs if run["value"] and not run["flag"] and not run["set_aside"]]
    example = _example(counted, focus) or runs[0]
    stored = await visit.read(lambda db: reports.get(db, UUID(example["report_id"])))
    versions = [row for row in drivers if (row["metric"], row["scale"]) == (metric.name, scale)]
    return {
        "about": focus or runs[0],
        "metric": metric,
        "focus": focus,
        "pool": pool,
        "figures": list(by_metric.values()),
        "pools": pools,
        "votes": _votes(counted),
        "is_sample": len(runs) == SAMPLED_RUNS,
        "runs": runs,
        "versions": versions[:LISTED_VERSIONS],
        "history": [row for row in versions if pool_of(row) == pool][:CHARTED_VERSIONS][::-1],
        "regressions": regressions,
        "regressed": {
            (row["source"], row["driver_stack"], row["to_version"])
            for row in regressions
            if row["metric"] == metric.name
        },
        "example": example,
        "stored": stored,
        "plots": plots(stored.record),
        **_standing([row for row in board if row["scale"] == scale], focus),
        **_fastest(drivers),
    }


def _find(db: Cursor, text: str) -> tuple[str, list[tuple[str, str]]]:
    """The model's name, and each stack and tool that it has reports from."""
    name = find_model(db, text)
    sql = f"""SELECT DISTINCT driver_stack, source FROM derived.pools WHERE model = ?
              ORDER BY ALL LIMIT {MENU_ENTRIES}"""
    return name, db.execute(sql, [name]).fetchall()


def _votes(runs: list[Row]) -> list[float]:
    by_machine = defaultdict(list)
    for run in runs:
        by_machine[run["machine"]].append(run["value"])
    return [median(values) for values in by_machine.values()]


def _example(runs: list[Row], focus: Row | None) -> Row | None:
    """The run whose curves and capabilities are shown: one with curves, nearest the median."""
    if not focus:
        return None
    return min(
        runs,
        key=lambda run: (not run["curves"], abs(math.log(run["value"] / focus["median"]))),
        default=None,
    )


def _standing(board: list[Row], focus: Row | None) -> dict[str, Any]:
    own = focus and (focus["vendor"], focus["model"])
    place = next((n for n, row in enumerate(board) if (row["vendor"], row["model"]) == own), None)
    if place is None:
        return {"own": None, "neighbours": []}
    start = max(min(place - NEIGHBOURS, len(board) - 2 * NEIGHBOURS - 1), 0)
    return {
        "own": board[place],
        "ranked": len(board),
        "neighbours": board[start : start + 2 * NEIGHBOURS + 1],
    }


def _fastest(drivers: list[Row]) -> dict[str, Any]:
    """The fastest driver over all metrics, with its rivals measured by the same tool."""
    fastest = next((row for row in drivers if row["fastest"]), None)
    rivals = {
        driver_of(row): row["score"]
        for row in drivers
        if fastest and row["source"] == fastest["source"] and not row["fastest"]
    }
    lead = fastest["score"] / median(rivals.values()) - 1 if fastest and rivals else None
    return {"fastest": fastest, "rivals": len(rivals), "lead": lead}


@page("/runs")
async def runs(visit: Visit) -> Context:
    metric = chosen_metric(visit)
    return {"metric": metric, "table": await visit.table("runs"), "filters": visit.options("runs")}
