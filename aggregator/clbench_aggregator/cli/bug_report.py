"""A regression written up for a driver's bug tracker, in Markdown."""

import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from clbench_aggregator.cli.tables import markdown_text
from clbench_aggregator.store.sql import Row
from clbench_aggregator.stored import CHECKED_SOURCE, Stored
from clbench_schemas.catalogue import METRICS, OVERALL, select
from clbench_schemas.report import Record
from clbench_schemas.text import format_value, printable

_STEP = ("vendor", "model", "driver_stack", "os", "source", "from_version", "to_version")


def bug_reports(findings: Iterable[Row], get: Callable[[str], Stored]) -> list[str]:
    """One for each step between two versions. The rows are `regressions(examples=True)`."""
    steps = defaultdict(list)
    for row in findings:
        steps[(*(row[key] for key in _STEP), row["change"] > 0)].append(row)
    return [_write(rows, get) for rows in steps.values()]


def _write(rows: list[Row], get: Callable[[str], Stored]) -> str:
    worst = max(rows, key=lambda row: abs(row["change"]))
    ids = dict.fromkeys(row[key] for row in rows for key in ("from_report", "to_report"))
    records = {report_id: get(report_id).record for report_id in ids}
    before, after = records[worst["from_report"]], records[worst["to_report"]]
    is_loss = worst["change"] < 0
    heads = ("Last good", "First bad") if is_loss else ("Before", "After")
    title = (
        f"{worst['model']}: {worst['metric']} is {abs(worst['change']):.1%} "
        f"{'slower' if is_loss else 'faster'} with {worst['driver_stack']} {worst['to_version']} "
        f"than with {worst['from_version']}"
    )
    others = dict.fromkeys(row["also_changed"] for row in rows if row["also_changed"])
    old, new = _setup(before), _setup(after)
    parts = [
        f"# {markdown_text(title)}",
        _table(
            ("Test", *heads, "Change in speed", "95% interval", "Machines", "q"),
            map(_figures, rows),
        ),
        "Figures are geometric means of one vote per machine. Paired machines ran both versions. "
        "q is the false discovery rate at which the row is still found.",
        f"Also changed on most machines: {markdown_text('; '.join(others))}."
        if others
        else "No change of kernel or LLVM version was seen with it.",
        "## A typical run on each side",
        _table(
            ("", *heads),
            [
                (name, old.get(name), new.get(name))
                for name in old | new
                if old.get(name) or new.get(name)
            ],
        ),
        "## The tests",
        _table(
            ("Test", "What it measures", *heads),
            [
                (
                    row["metric"],
                    METRICS[row["metric"]].meaning,
                    *(
                        _kernel(records[row[key]], row["metric"])
                        for key in ("from_report", "to_report")
                    ),
                )
                for row in rows
            ],
        ),
        "## To reproduce",
        *_rerun(rows, before, after),
    ]
    return "\n\n".join(parts) + "\n"


def _figures(row: Row) -> Sequence[str]:
    return (
        row["metric"],
        *(f"{format_value(row[key])} {row['unit']}" for key in ("from_value", "to_value")),
        f"{row['change']:+.1%}",
        f"{row['low']:+.1%} to {row['high']:+.1%}",
        f"{row['machines']:,} {'paired' if row['paired'] else 'in two groups'}",
        f"{row['q_value']:.1g}",
    )


def _setup(record: Record) -> dict[str, object]:
    device, host = record.device, record.host
    return {
        "Driver version": device.driver_version,
        "Device": device.name,
        "Device version": device.device_version,
        "Platform": device.platform_version or device.platform,
        "Compute units": device.compute_units,
        "Stated clock, MHz": device.clock_mhz,
        "System": " ".join(filter(None, (host.os, host.os_version, host.arch))),
        **(host.environment or {}),
        "clbench version": record.client_version,
        "Report": record.report_id,
    }


def _kernel(record: Record, metric: str) -> str | None:
    unit = METRICS[metric].unit
    work = "bytes" if unit == "GB/s" else "operations" if unit.endswith("OP/s") else "events"
    for result in record.results:
        if result.metric == metric:
            facts = (
                result.variant,
                result.size_bytes and f"{result.size_bytes:,} bytes",
                result.seconds
                and result.work
                and f"{len(result.seconds)} samples of {result.work:.4g} {work}",
            )
            return "; ".join(str(fact) for fact in facts if fact)
    return None


def _rerun(rows: list[Row], before: Record, after: Record) -> list[str]:
    names = ["workload" if row["metric"] == OVERALL else row["metric"] for row in rows]
    runnable = [name for name in dict.fromkeys(names) if name in ("workload", *select(full=True))]
    source = markdown_text(rows[0]["source"])
    origin = (
        "Each kernel's output was checked. Kernels are built with no options but those above."
        if source == CHECKED_SOURCE
        else f"These figures come from {source}, which does not check its kernels' output."
    )
    if not runnable:
        return [origin]

    def command(record: Record, *options: str) -> str:
        device = ["--device", printable(record.device.name)] if record.device.name else []
        only = ["--only", ",".join(runnable)]
        return shlex.join(["clbench-submit", *device, *only, *options])

    return [
        f"{origin} Run the first line with the older driver, and the second with the newer. "
        "The third writes the kernels' source.",
        # An indented block cannot be closed by anything in a device's name.
        f"    {command(before, '--no-upload', '--json', 'before.json')}\n"
        f"    {command(after, '--no-upload', '--compare', 'before.json')}\n"
        f"    {command(after, '--source')} > kernels.cl",
    ]


def _table(head: Sequence[str], body: Iterable[Sequence[object]]) -> str:
    lines = [head, ["---"] * len(head), *body]
    return "\n".join(
        "| " + " | ".join(markdown_text(str(cell or "")) for cell in line) + " |" for line in lines
    )
