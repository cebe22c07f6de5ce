"""Charts as inline SVG. pygal draws them; the style sheet colours them, for light and dark."""

import math
from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any

import numpy as np
import pygal
from markupsafe import Markup
from pygal.etree import etree
from pygal.style import Style

from clbench_aggregator.listings.show import driver_of
from clbench_aggregator.store.sql import Row
from clbench_aggregator.web import words
from clbench_schemas.catalogue import METRICS
from clbench_schemas.report import Result
from clbench_schemas.text import printable

# Near a phone's width and half a desktop's, so that labels keep their size on both.
WIDTH, HEIGHT = 460, 260
FONT_SIZE = 12
# Labels on an axis, at most.
TICKS = 6
VERSION_LABELS = 8
VERSION_CHARACTERS = 14
MAX_BINS = 30

Point = dict[str, Any]


def distribution(votes: Sequence[float], unit: str) -> Markup:
    """How many machines reached each figure."""
    ticks = _ticks(min(votes), max(votes))
    bins = min(max(round(2 * math.sqrt(len(votes))), 10), MAX_BINS)
    counts, edges = np.histogram(votes, bins, (ticks[0], ticks[-1]))
    chart = _chart(pygal.Histogram, x_title=unit, y_title="machines", x_labels=_labels(ticks))
    chart.y_labels = _labels(tick for tick in _ticks(0, int(counts.max())) if tick % 1 == 0)
    bars = [
        {
            "value": (count, low, high),
            "tooltip": f"{words.count(count, 'machine')}: "
            f"{words.figure(low)} to {words.figure(high)} {unit}",
        }
        for count, low, high in zip(counts.tolist(), edges[:-1], edges[1:], strict=True)
        if count
    ]
    chart.add("", bars)
    return _svg(chart, f"A histogram of {words.count(len(votes), 'machine')}")


def drivers(rows: Sequence[Row], regressed: Container[object]) -> Markup:
    """Each version's median and quartiles, oldest first."""
    unit = rows[0]["unit"]
    ticks = _ticks(min(row["q1"] for row in rows), max(row["q3"] for row in rows))
    step = math.ceil(len(rows) / VERSION_LABELS)
    chart = _chart(
        pygal.XY,
        y_title=unit,
        y_labels=_labels(ticks),
        xrange=(-0.5, len(rows) - 0.5),
        x_label_rotation=325,
        truncate_label=VERSION_CHARACTERS,
        # Counted from the newest, which always has its label.
        x_labels=[
            {"value": n, "label": printable(rows[n]["driver_version"] or "unknown")}
            for n in range(len(rows) - 1, -1, -step)
        ],
    )
    medians = []
    for n, row in enumerate(rows):
        slower = driver_of(row) in regressed
        kind = "regressed" if slower else "provisional" if row["provisional"] else "dot"
        tip = (
            f"{row['driver_version'] or 'unknown'}: {words.figure(row['median'])} {unit}, "
            f"{words.count(row['machines'], 'machine')}{', a regression' * slower}"
        )
        node = {"class": kind, "r": 6 if slower else 3.5}
        medians.append({"value": (n, row["median"]), "tooltip": printable(tip), "node": node})
    chart.add("", medians)
    spans = [end for n, r in enumerate(rows) for end in ((n, r["q1"]), (n, r["q3"]), (n, None))]
    chart.add("", spans, show_dots=False, allow_interruptions=True)
    return _svg(chart, f"The medians of {words.count(len(rows), 'driver version')}", "versions")


def curves(results: Sequence[Result]) -> Markup:
    """Curves that share an axis, such as the rooflines. Both axes are logarithmic."""
    metric = METRICS[results[0].metric]
    by_size = metric.x_unit == "bytes"
    name_x: Callable[[float], str] = words.size if by_size else "{:g}".format
    lines = [sorted((x, y) for x, y in result.curve if x > 0) for result in results]
    xs, ys = zip(*(point for line in lines for point in line), strict=True)
    units = dict.fromkeys(METRICS[result.metric].unit for result in results)
    # pygal's own logarithmic view has no margin, and no labels for a base of two.
    chart = _chart(
        pygal.XY,
        x_title="working set" if by_size else metric.x_unit,
        y_title=" or ".join(units),
        x_labels=_log_labels(_powers_of_two(min(xs), max(xs)), name_x),
        y_labels=_log_labels(_round_ratios(min(ys), max(ys)), _number),
        show_x_guides=True,
        dots_size=2,
    )
    for result, line in zip(results, lines, strict=True):
        unit = METRICS[result.metric].unit
        chart.add(
            "",
            [
                {
                    "value": (math.log2(x), math.log2(y)),
                    "tooltip": f"{name_x(x)}: {words.figure(y)} {unit}",
                }
                for x, y in line
            ],
        )
    return _svg(chart, metric.meaning)


def _ticks(low: float, high: float) -> list[float]:
    """Round numbers that enclose a range, widened so that a 0.1% wobble does not fill a chart."""
    lacking = max(0.1 * high - (high - low), 0) / 2
    low, high = max(low - lacking, 0), high + lacking
    least = (high - low) / (TICKS - 1)
    power = 10.0 ** math.floor(math.log10(least))
    step = next(step * power for step in (1, 2, 5, 10, 20) if step * power >= least)
    return [n * step for n in range(math.floor(low / step), math.ceil(high / step) + 1)]


def _round_ratios(low: float, high: float) -> list[float]:
    """Round numbers that enclose a range on a logarithmic axis."""
    steps = (1, 2, 5) if high / low < 100 else (1,)
    powers = range(math.floor(math.log10(low)) - 1, math.ceil(math.log10(high)) + 2)
    every = [step * 10.0**power for power in powers for step in steps]
    first, last = max(n for n in every if n <= low), min(n for n in every if n > high)
    within = [n for n in every if first <= n <= last]
    return within[:: math.ceil(len(within) / (2 * TICKS))]


def _powers_of_two(low: float, high: float) -> list[float]:
    first, last = math.floor(math.log2(low)), math.floor(math.log2(high))
    return [2.0**n for n in range(first, last + 1, math.ceil((last + 1 - first) / TICKS))]


def _number(value: float) -> str:
    return f"{value:,.7g}"


def _labels(ticks: Iterable[float]) -> list[Point]:
    return [{"value": tick, "label": _number(tick)} for tick in ticks]


def _log_labels(ticks: Iterable[float], name: Callable[[float], str]) -> list[Point]:
    return [{"value": math.log2(tick), "label": name(tick)} for tick in ticks]


def _chart(kind: Any, **options: Any) -> Any:
    sizes = {f"{part}_font_size": FONT_SIZE for part in ("label", "major_label", "title")}
    plain = {"margin": 4, "margin_right": 22, "spacing": 10, "truncate_label": -1}
    return kind(
        width=WIDTH,
        height=HEIGHT,
        css=[],
        js=[],
        style=Style(**sizes),
        show_legend=False,
        **plain | options,
    )


def _svg(chart: Any, description: str, kind: str = "") -> Markup:
    """Keep the drawing; pygal's inline styles and script would break the security policy."""
    root = chart.render_tree()
    for parent in list(root.iter()):
        for node in list(parent):
            classes = node.get("class", "").split()
            is_tip = node.tag == "title" and parent.get("class") in ("dots", "histbar")
            is_drawn = node.tag in ("g", "path", "circle", "rect", "text")
            if not (is_tip or is_drawn) or {"background", "tooltip-overlay"} & set(classes):
                parent.remove(node)
    root.attrib.pop("id")
    root.attrib.update({"class": f"chart {kind}", "role": "img", "aria-label": description})
    return Markup(etree.tostring(root, encoding="unicode"))
