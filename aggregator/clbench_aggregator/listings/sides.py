"""The two sides of a comparison: what a user wrote, and the runs that it stands for."""

import re
from collections import defaultdict
from typing import NamedTuple

from clbench_aggregator.errors import Invalid, NotFound
from clbench_aggregator.listings.filters import Filters
from clbench_aggregator.listings.naming import as_report_id, find_model, some
from clbench_aggregator.store.sql import Cursor, Row, column, rows
from clbench_aggregator.stored import CHECKED_SOURCE

# Each is read and compared in turn.
MAX_MODELS = 12

_COLUMNS = {
    "model": "model",
    "stack": "driver_stack",
    "driver": "driver_version",
    "os": "os",
    "source": "source",
    "llvm": "llvm_version",
    "kernel": "kernel_version",
    "machine": "machine",
    "report": "report_id",
}
_SEPARATOR = re.compile(r",\s*(?=\w+\s*=)")


class Side(NamedTuple):
    """The runs of one pool that meet a condition on `visible_reports`."""

    model: str
    condition: str
    arguments: Row
    # Whoever names one report or machine wants to see it, however far it is from its peers.
    with_outliers: bool


def pairs(db: Cursor, a: str, b: str, shared: Filters) -> list[tuple[Side, Side]]:
    """One pair or, if a side names no model, a pair for each model that both sides have."""
    terms = [_terms(db, text) for text in (a, b)]
    sides = [_pools(db, text, its, shared) for text, its in zip((a, b), terms, strict=True)]
    if all(its.keys() & {"model", "report"} for its in terms):
        return [_best(*([pool for pools in side.values() for pool in pools] for side in sides))]
    models = sorted(sides[0].keys() & sides[1].keys())
    if not models:
        raise NotFound(
            f"No model has results under both {a!r} and {b!r}. To compare two models, name one on "
            f"each side, as in 'model=NAME,stack=STACK'. The first has {some(sorted(sides[0]))}. "
            f"The second has {some(sorted(sides[1]))}."
        )
    if len(models) > MAX_MODELS:
        raise Invalid(
            f"Over {MAX_MODELS} models have both. Narrow them by model, vendor or search: "
            f"{some(models)}."
        )
    return [_best(sides[0][model], sides[1][model]) for model in models]


def _terms(db: Cursor, text: str) -> dict[str, str]:
    terms = {}
    for part in _SEPARATOR.split(text):
        key, equals, value = (piece.strip() for piece in part.partition("="))
        if not equals:
            key, value = _key_of(db, key), key
        if key not in _COLUMNS:
            raise Invalid(f"{key!r} cannot choose a side. Use {'=, '.join(_COLUMNS)}=.")
        terms[key] = value
    if "model" in terms:
        terms["model"] = find_model(db, terms["model"])
    if "report" in terms:
        if not (report_id := as_report_id(terms["report"])):
            raise Invalid(f"{terms['report']!r} is not a report's id.")
        terms["report"] = str(report_id)
    return terms


def _key_of(db: Cursor, text: str) -> str:
    """What a bare word is: a whole name of any kind comes before words of a model's."""
    if as_report_id(text):
        return "report"
    tables = {"model": "derived.pools", "stack": "derived.pools", "driver": "derived.cohorts"}
    for key, table in (tables | {"os": "visible_reports"}).items():
        if column(
            db, f"SELECT 1 FROM {table} WHERE lower({_COLUMNS[key]}) = lower(?) LIMIT 1", [text]
        ):
            return key
    return "model"


def _pools(
    db: Cursor, text: str, terms: dict[str, str], shared: Filters
) -> dict[str, list[tuple[Row, Side]]]:
    """By model. A report that is named is compared even if statistics set it aside."""
    conditions = [shared.reports_sql if "report" in terms else shared.counted_sql]
    arguments = shared.arguments(conditions[0])
    for key, value in terms.items():
        is_exact = key in ("model", "report")
        conditions.append(
            f"{_COLUMNS[key]} = $its_{key}"
            if is_exact
            else f"lower({_COLUMNS[key]}) = lower($its_{key})"
        )
        arguments[f"its_{key}"] = value
    condition = " AND ".join(conditions)
    found = rows(
        db,
        f"""SELECT pool_id, model, driver_stack, source, tool_version, runs
            FROM (SELECT pool_id, count(*) AS runs FROM visible_reports WHERE {condition}
                  GROUP BY ALL)
            JOIN derived.pools USING (pool_id) ORDER BY pool_id""",
        arguments,
    )
    if not found:
        raise NotFound(f"No results match {text!r}.")
    pools = defaultdict(list)
    for pool in found:
        in_pool = f"pool_id = {pool['pool_id']} AND {condition}"
        side = Side(pool["model"], in_pool, arguments, "report" in terms or "machine" in terms)
        pools[side.model].append((pool, side))
    return pools


def _best(first: list[tuple[Row, Side]], second: list[tuple[Row, Side]]) -> tuple[Side, Side]:
    """Stacks and tools are never pooled. Like goes with like, ours first, then the most run."""

    def merit(a: Row, b: Row) -> tuple[bool, bool, bool, int]:
        same_tool = a["source"] == b["source"]
        return (
            same_tool,
            same_tool and a["source"] == CHECKED_SOURCE,
            a["tool_version"] == b["tool_version"],
            a["runs"] * b["runs"],
        )

    (_, a), (_, b) = max(
        ((a, b) for a in first for b in second), key=lambda pair: merit(pair[0][0], pair[1][0])
    )
    return a, b
