"""Which of a report's curves are drawn, and which share a chart."""

from typing import NamedTuple

from clbench_schemas.catalogue import METRICS
from clbench_schemas.report import Record, Result

_TITLES = {"bandwidth_curve": "Cache bandwidth", "latency_curve": "Cache latency"}


class Plot(NamedTuple):
    title: str
    results: list[Result]


def plots(record: Record) -> list[Plot]:
    grouped: dict[str, list[Result]] = {}
    for result in record.results:
        metric = METRICS.get(result.metric)
        # A logarithmic axis has no place for zero.
        if metric and metric.x_unit and any(x > 0 for x, _ in result.curve):
            is_roofline = metric.name.startswith("roofline")
            title = "Roofline" if is_roofline else _TITLES.get(metric.name, metric.name)
            grouped.setdefault(title, []).append(result)
    return [Plot(*item) for item in grouped.items()]
