"""The templates, and what they may call."""

from hashlib import sha256
from itertools import groupby
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from clbench_aggregator.caveats import caveat
from clbench_aggregator.stats import rules, thresholds
from clbench_aggregator.store.sql import Row
from clbench_aggregator.stored import CHECKED_SOURCE
from clbench_aggregator.web import charts, links, words
from clbench_schemas.catalogue import METRICS
from clbench_schemas.text import printable

STATIC = Path(__file__).with_name("static")


def _inert(value: Any) -> Any:
    """Escaping stops markup; this stops what would reorder or hide the text around it."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _grouped(rows: list[Row], key: str = "metric") -> list[tuple[str, list[Row]]]:
    """Rows under the catalogue's groups, in its order."""
    by_name = {row[key]: row for row in rows}
    present = (metric for metric in METRICS.values() if metric.name in by_name)
    return [
        (group, [by_name[metric.name] for metric in members])
        for group, members in groupby(present, lambda metric: metric.group)
    ]


_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    finalize=_inert,
    undefined=StrictUndefined,
    auto_reload=False,
    lstrip_blocks=True,
)
_templates.filters.update(words.FILTERS, grouped=_grouped)
_templates.globals.update(
    METRICS=METRICS,
    CHECKED_SOURCE=CHECKED_SOURCE,
    STATUSES=words.STATUSES,
    rules=rules,
    thresholds=thresholds,
    charts=charts,
    caveat=caveat,
    zip=zip,
    url=links.url,
    pool_of=links.pool_of,
    model_side=links.model_side,
    side=links.side,
    model_url=links.model_url,
    # Browsers keep a static file for good, so its address changes with its content.
    static={
        file.name: f"/static/{file.name}?v={sha256(file.read_bytes()).hexdigest()[:8]}"
        for file in STATIC.iterdir()
    },
)


def compile_templates() -> None:
    for name in _templates.list_templates():
        _templates.get_template(name)


def render(name: str, context: dict[str, Any]) -> str:
    return _templates.get_template(f"{name}.html").render(context)
