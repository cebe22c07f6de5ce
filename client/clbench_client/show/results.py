"""A device and its results, as the volunteer sees them."""

from clbench_client.devices import Found
from clbench_client.show.console import say
from clbench_client.show.tables import print_table
from clbench_schemas.catalogue import METRICS, OVERALL
from clbench_schemas.peak import estimated_peak
from clbench_schemas.report import Device, Report, Result
from clbench_schemas.text import format_value

# A curve is shown by this many of its points; the report holds them all.
CURVE_POINTS_SHOWN = 5


def show_device(device: Device, first: str = "") -> None:
    board = f" ({device.board_name})" if device.board_name else ""
    say(f"{device.name}{board}", first=first)
    memory = (device.limits or {}).get("global_mem_size")
    details = [
        device.type,
        device.platform,
        device.driver_version and f"driver {device.driver_version}",
        device.compute_units and f"{device.compute_units} CU",
        device.clock_mhz and f"{device.clock_mhz} MHz",
        memory and _size(memory),
    ]
    say(", ".join(str(detail) for detail in details if detail), first=" " * len(first))


def show_found(found: Found, facts: Device) -> None:
    first = f"{found.number}: "
    show_device(facts, first)
    if found.driver.library and not found.driver.registered_by:
        say(f"found unregistered: {found.driver.library}", first=" " * len(first))


def show_report(report: Report) -> None:
    say()
    show_device(report.device)
    # A newer client's curve has no known unit, so it gets a row with only its status.
    rows = [_row(report, result) for result in report.results if not result.curve]
    if (overall := report.values().get(OVERALL)) is not None:
        rows.append([OVERALL, format_value(overall), METRICS[OVERALL].unit, "", "", ""])
    if rows:
        say()
        headings = ["metric", ">value", "unit", ">spread", ">of peak", "note"]
        print_table(headings, rows, wrapping=["note"])
    for result in report.results:
        if result.curve:
            _show_curve(result)
    _show_reasons(report.results)


def _show_reasons(results: list[Result]) -> None:
    metrics_by_reason: dict[str, list[str]] = {}
    for result in results:
        if result.reason:
            metrics_by_reason.setdefault(result.reason, []).append(result.metric)
    if metrics_by_reason:
        say()
    for reason, metrics in metrics_by_reason.items():
        say(f"{', '.join(metrics)}: {reason}", first="- ")


def _row(report: Report, result: Result) -> list[str]:
    if result.value is None:
        return [result.metric, "-", "", "", "", result.status]
    peak = estimated_peak(report.device, result.metric)
    notes = ["noisy"] if result.noisy else []
    if report.drifting and report.repeat and report.repeat.metric == result.metric:
        notes.append(f"drift -{report.drift:.0%}")
    return [
        result.metric,
        format_value(result.value),
        METRICS[result.metric].unit,
        "" if result.spread is None else f"{result.spread:.1%}",
        f"{result.value / peak:.0%}" if peak else "",
        ", ".join(notes),
    ]


def _show_curve(result: Result) -> None:
    metric, curve = METRICS[result.metric], result.curve
    steps = range(CURVE_POINTS_SHOWN)
    picked = sorted({round(step * (len(curve) - 1) / steps[-1]) for step in steps})
    points = [curve[index] for index in picked]
    along = [_size(x) if metric.x_unit == "bytes" else f"{x:.4g}" for x, _ in points]
    axis = "size" if metric.x_unit == "bytes" else "ops/byte"
    say()
    print_table(
        [f"{metric.name} by {axis}".ljust(26), *(f">{x:>8}" for x in along)],
        [[metric.unit, *(format_value(value) for _, value in points)]],
    )


def _size(size_bytes: float) -> str:
    for shift, unit in ((30, "GiB"), (20, "MiB"), (10, "KiB")):
        if size_bytes >= 1 << shift:
            return f"{round(size_bytes / (1 << shift), 1):g} {unit}"
    return f"{size_bytes:g} B"
