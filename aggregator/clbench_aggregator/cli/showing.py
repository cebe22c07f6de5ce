"""`clbench show` and `clbench compare`, whose rows a reader wants arranged."""

from collections import defaultdict
from itertools import groupby

from clbench_aggregator.caveats import caveat
from clbench_aggregator.cli.frame import Format
from clbench_aggregator.cli.listings import add_listing
from clbench_aggregator.cli.output import filled, print_paragraph, print_rows
from clbench_aggregator.cli.tables import Figure
from clbench_aggregator.listings.show import driver_of
from clbench_aggregator.store.sql import Row
from clbench_aggregator.stored import CHECKED_SOURCE
from clbench_schemas.catalogue import METRICS
from clbench_schemas.text import format_value

# Columns of drivers that fit a terminal.
SIDE_BY_SIDE = 5


def _table(rows: list[Row], form: Format, *keys: str) -> None:
    """Without the columns that are empty throughout."""
    if rows:
        keys = keys or tuple(dict.fromkeys(key for row in rows for key in row))
        print_rows(rows, form, filled(rows, keys))
        print()


def _driver(row: Row) -> str:
    source, stack, version = driver_of(row)
    return " ".join(filter(None, (stack, version))) + f" ({source})" * (source != CHECKED_SOURCE)


def _show(rows: list[Row], form: Format) -> None:
    (_report if "report_id" in rows[0] else _model)(rows, form)


def _model(rows: list[Row], form: Format) -> None:
    drivers = {name: list(its) for name, its in groupby(rows, _driver)}
    summary = [
        {
            "driver": name,
            "speed": Figure(f"{its[0]['score']:.1%}"),
            **{key: max(row[key] for row in its) for key in ("machines", "runs")},
            "excluded": sum(row["excluded"] for row in its),
            "first": min(
                (r["first_measured"][:10] for r in its if r["first_measured"]), default=None
            ),
            "last": max((r["last_measured"][:10] for r in its if r["last_measured"]), default=None),
            "provisional": all(row["provisional"] for row in its),
        }
        for name, its in drivers.items()
    ]
    fastest = [name for name, its in drivers.items() if its[0]["fastest"]]
    title = " ".join(filter(None, (rows[0]["vendor"], rows[0]["model"])))
    print_paragraph(title + "".join(f". Fastest driver: {name}" for name in fastest), form)
    _table(summary, form)
    # The fastest, then each stack's newest, then the newest of the rest.
    newest = {its[0]["driver_stack"]: name for name, its in reversed(drivers.items())}
    shown = list(dict.fromkeys([*fastest, *reversed(newest.values()), *drivers]))[:SIDE_BY_SIDE]
    medians: dict[tuple[str, str | None], Row] = defaultdict(dict)
    for row in rows:
        if (name := _driver(row)) in shown:
            labels = {key: row[key] for key in ("metric", "scale", "unit")}
            medians[row["metric"], row["scale"]] |= labels | {name: row["median"]}
    in_order = sorted(medians.values(), key=lambda row: list(METRICS).index(row["metric"]))
    _table(in_order, form, "metric", "scale", "unit", *shown)
    note = "Figures are medians. Speed is the mean share of each metric's best, within one tool."
    more = " --format csv holds every driver, with quartiles and intervals."
    print_paragraph(note + more * (len(drivers) > len(shown)), form)


def _report(rows: list[Row], form: Format) -> None:
    first = rows[0]
    facts = (first["model"], _driver(first), first["os"], first["measured_at"])
    print_paragraph(", ".join(filter(None, facts)), form)
    if first["set_aside"]:
        print_paragraph(f"This report counts in no statistic: {first['set_aside']}.", form)
    table = [
        row
        | {
            "percentile": row["percentile"] and round(row["percentile"]),
            "samples": _samples(row["samples"]),
            "note": row["flag"]
            or (row["status"] if row["status"] != "ok" else "noisy" if row["noisy"] else None),
        }
        for row in rows
    ]
    _table(
        table,
        form,
        "metric",
        "value",
        "unit",
        "percentile",
        "median",
        "machines",
        "samples",
        "note",
    )
    reasons = defaultdict(list)
    for row in rows:
        if reason := row["flag_reason"] or row["reason"]:
            reasons[reason].append(row["metric"])
    for reason, metrics in reasons.items():
        print_paragraph(f"{', '.join(metrics)}: {reason}", form)


def _samples(values: list[float]) -> str | None:
    if not values:
        return None
    return f"{len(values)} from {format_value(min(values))} to {format_value(max(values))}"


def _compare(rows: list[Row], form: Format) -> None:
    for _, of_model in groupby(rows, lambda row: row["model"]):
        kinds = defaultdict(list)
        for row in of_model:
            kinds[row["kind"]].append({row["kind"]: row["name"]} | row)
        for row in kinds["metric"]:
            row["ratio"] = Figure(f"{row['ratio']:,.3f}")
            row["interval"] = row["basis"] and f"{row['low']:.3f} to {row['high']:.3f}"
            row["machines"] = f"{row['machines_a']:,}, {row['machines_b']:,}"
        for row in kinds["setting"]:
            row |= {side: str(row[side]) for side in "ab" if type(row[side]) is int}
        _table(kinds["setting"], form, "setting", "a", "b")
        if not kinds["metric"]:
            print_paragraph("No metric has a result that counts on both sides.", form)
        elif warning := caveat(kinds["setting"]):
            print_paragraph(warning, form)
        figures = ("a", "b", "unit", "ratio", "interval", "machines", "basis", "verdict")
        _table(kinds["metric"], form, "metric", *figures)
        for kind in ("extension", "limit"):
            _table(kinds[kind], form, kind, "a", "b")


add_listing("show", _show)
add_listing("compare", _compare)
