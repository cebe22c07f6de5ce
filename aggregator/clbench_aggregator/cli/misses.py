"""Why an answer is empty. After a misspelt name, "No test failed" would be false comfort."""

from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

from clbench_aggregator.listings.frame import Listing
from clbench_schemas.catalogue import METRICS

if TYPE_CHECKING:
    from clbench_aggregator.connection import Connection

# The options that take a whole name, and the key under which listings give it.
_NAMED = {
    "model": "model",
    "vendor": "vendor",
    "stack": "driver_stack",
    "driver": "driver_version",
    "source": "source",
    "os": "os",
}
# Suggestions come from this many of the latest reports, which takes no longer than a listing.
RECENT_REPORTS = 2000


def why_empty(connection: "Connection", listing: Listing, options: dict[str, Any]) -> str:
    if unknown := unknown_name(connection, options):
        return unknown
    if options.get("limit") == "0" or options.get("offset", "0") != "0":
        return "No row is within this limit and offset."
    if listing.name == "leaderboard":
        metric = METRICS.get(options.get("metric", ""))
        if metric and metric.x_unit:
            return f"{metric.name} is a curve, so it has no ranking. `export --samples` has it."
        if options.keys() - {"metric", "by", "sort", "limit"}:
            return "No results match these filters."
    return listing.when_empty


def unknown_name(connection: "Connection", options: dict[str, Any]) -> str | None:
    """A sentence about the first filter that no report matches."""
    for option, text in options.items():
        if option not in (*_NAMED, "search") or connection.runs(limit=1, **{option: text}):
            continue
        if option == "search":
            return f"No vendor, model or driver stack has the words {text!r}."
        recent = connection.runs(limit=RECENT_REPORTS)
        if option == "model":
            recent = connection.runs(search=text, limit=RECENT_REPORTS) or recent
        names = {name.lower(): name for row in recent if (name := row[_NAMED[option]])}
        near = [name for name in names if text.lower() in name][:3]
        near = near or get_close_matches(text.lower(), names)
        hint = f" Did you mean {' or '.join(repr(names[name]) for name in near)}?" * bool(near)
        return f"No report has the {option} {text!r}.{hint}"
    return None
