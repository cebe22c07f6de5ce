"""The front page."""

from clbench_aggregator.errors import Invalid
from clbench_aggregator.listings.filters import Filters
from clbench_aggregator.web.facets import facets
from clbench_aggregator.web.frame import Context, Visit, page
from clbench_aggregator.web.links import url
from clbench_schemas.catalogue import METRICS, Metric

DEFAULT_METRIC = "fp32"

# Curves have no single figure to rank by.
RANKED = {name: metric for name, metric in METRICS.items() if not metric.x_unit}


def chosen_metric(visit: Visit, default: str = DEFAULT_METRIC) -> Metric:
    name = visit.query.get("metric", default)
    if name not in RANKED:
        raise Invalid(f"metric: choose from {', '.join(RANKED)}")
    return RANKED[name]


def _first_measured(names: list[str], measured: set[str]) -> str:
    """Where a link to these metrics leads: to one with results, if any has."""
    return min(names, key=lambda name: (name not in measured, name != DEFAULT_METRIC))


@page("/")
async def leaderboard(visit: Visit) -> Context:
    held = await visit.read(facets)
    metric = chosen_metric(visit, _first_measured(list(RANKED), held.metrics))
    table = await visit.table("leaderboard", metric=metric.name)
    groups: dict[str, list[str]] = {}
    for name, each in RANKED.items():
        groups.setdefault(each.group, []).append(name)
    filters = {
        name: text
        for name, text in visit.options("leaderboard").items()
        if name in Filters.model_fields and name != "metric"
    }
    # Where the bars of each scale end: the greatest comes last, and stays.
    ends = {row["scale"]: row["q3"] for row in sorted(table.rows, key=lambda row: row["q3"])}
    return {
        "metric": metric,
        "table": table,
        "ends": ends,
        "held": held,
        "groups": {group: _first_measured(names, held.metrics) for group, names in groups.items()},
        "siblings": groups[metric.group],
        "filters": filters,
        "export": url("/api/v1/export.csv", metric=metric.name, **filters),
    }
