"""Two models, drivers, stacks, systems or reports: their ratios, and what else differs."""

import math
from collections.abc import Iterator
from typing import Any

from pydantic import Field
from typing_extensions import TypedDict

from clbench_aggregator.listings.filters import Filters, Words
from clbench_aggregator.listings.frame import listing
from clbench_aggregator.listings.sides import Side, pairs
from clbench_aggregator.stats.thresholds import LEAST_CHANGE
from clbench_aggregator.store.sql import Cursor, Row, rows
from clbench_schemas.catalogue import METRICS

# These say what each side is, and are shown even where they agree.
_NAMING = ("model", "driver_stack", "driver_version", "source")
_OF_RUN = ("os", "arch", "kernel_version", "llvm_version", "on_battery")
_SETTINGS = (*_NAMING, "tool_version", *_OF_RUN)
_OF_DEVICE = (
    "platform_version",
    "device_version",
    "opencl_c_version",
    "compute_units",
    "clock_mhz",
)


class CompareParams(Filters):
    a: Words = Field(
        description="A model, stack, driver version, system or report id; or terms such as "
        "'stack=pocl,llvm=15.0.6'. The "
        "keys are model, stack, driver, os, source, llvm, kernel, machine and report."
    )
    b: Words = Field(description="The other side, in the same form.")

    @property
    def is_costly(self) -> bool:
        return False


class CompareRow(TypedDict):
    kind: str
    model: str
    name: str
    unit: str | None
    a: float | str | bool | None
    b: float | str | bool | None
    ratio: float | None
    low: float | None
    high: float | None
    machines_a: int | None
    machines_b: int | None
    basis: str | None
    verdict: str | None


@listing(CompareParams, CompareRow, positional=("a", "b"))
def compare(db: Cursor, params: CompareParams) -> list[Row]:
    """Compare two models, drivers, stacks, systems or reports. A ratio over 1 means B is faster."""
    blank = dict.fromkeys(CompareRow.__annotations__)
    found = []
    for a, b in pairs(db, params.a, params.b, params):
        model = {"model": " / ".join(dict.fromkeys((a.model, b.model)))}
        found += [blank | model | row for row in _ratios(db, a, b, params)]
        found += [blank | model | row for row in _differences(_facts(db, a), _facts(db, b))]
    return params.cut(found)


def _ratios(db: Cursor, a: Side, b: Side, params: Filters) -> Iterator[Row]:
    import numpy as np

    from clbench_aggregator.stats.comparison import Members, evidence

    def members(side: Side) -> Members:
        sql = f"SELECT report, machine_id FROM visible_reports WHERE {side.condition}"
        report, machine = map(np.asarray, db.execute(sql, side.arguments).fetchnumpy().values())
        return Members(report, machine, side.with_outliers)

    kinds = [(kind, kind.ratio.margin) for kind in evidence(db, members(a), members(b))]
    sql = f"SELECT metric_id, metric FROM metrics WHERE {params.metric_sql} ORDER BY metric_id"
    for n, metric in db.execute(sql).fetchall():
        best, margins = next(kind for kind in kinds if kind[0].is_enough[n])
        log, margin = best.ratio.log[n], margins[n]
        if math.isnan(log):
            continue
        gain = -log if METRICS[metric].lower_is_better else log
        row = {
            "kind": "metric",
            "name": metric,
            "unit": METRICS[metric].unit,
            "a": float(best.first_value[n]),
            "b": float(best.first_value[n] * math.exp(log)),
            "ratio": math.exp(gain),
            "machines_a": int(best.machines[0][n]),
            "machines_b": int(best.machines[1][n]),
            "basis": best.basis,
            "verdict": "too little data",
        }
        if best.basis:
            is_clear = abs(gain) > max(margin, math.log1p(LEAST_CHANGE))
            which = "b is faster" if gain > 0 else "b is slower"
            row["verdict"] = which if is_clear else "no clear difference"
            # Wildly scattered runs could overflow.
            row["low"], row["high"] = (math.exp(gain + sign * min(margin, 50)) for sign in (-1, 1))
        yield row


def _facts(db: Cursor, side: Side) -> dict[str, Any]:
    """The side's settings, with the device and variables of a run on its newest driver."""
    from clbench_aggregator.store import reports

    variants = rows(
        db,
        f"""SELECT {", ".join(_SETTINGS)}, report
            FROM (SELECT cohort_id, {", ".join(_OF_RUN)}, max(report) AS report FROM visible_reports
                  WHERE {side.condition} GROUP BY ALL)
            JOIN derived.cohorts USING (cohort_id) JOIN derived.pools USING (pool_id)
            ORDER BY version_order DESC, report DESC""",
        side.arguments,
    )
    # A report that the statistics have not reached yet has no cohort.
    if not variants:
        return dict.fromkeys(("setting", "extension", "limit"))
    settings = {name: _told({row[name] for row in variants}) for name in _SETTINGS}
    record = next(reports.read(db, "report = ?", [variants[0]["report"]]))[1].record
    settings |= {name: getattr(record.device, name) for name in _OF_DEVICE}
    settings |= {f"${name}": value for name, value in (record.host.environment or {}).items()}
    extensions = record.device.extensions
    return {
        "setting": settings,
        "extension": None if extensions is None else dict.fromkeys(sorted(extensions), True),
        "limit": record.device.limits,
    }


def _told(values: set[Any]) -> Any:
    known = sorted(values - {None})
    if len(known) > 1:
        return ", ".join(map(str, known)) if len(known) <= 3 else f"{len(known):,} different"
    return known[0] if known else None


def _differences(first: dict[str, Any], second: dict[str, Any]) -> Iterator[Row]:
    """Where one side never stated its extensions or a limit, nothing is known to differ."""
    for kind, ours in first.items():
        if ours is None or (theirs := second[kind]) is None:
            continue
        absent = False if kind == "extension" else None
        for name in ours | theirs:
            a, b = ours.get(name, absent), theirs.get(name, absent)
            is_known = kind != "limit" or None not in (a, b)
            if (a != b and is_known) or (kind == "setting" and name in _NAMING):
                yield {"kind": kind, "name": name, "a": a, "b": b}
