"""What the figures mean: where the device stands, and why it may be slow."""

from collections.abc import Iterator

from clbench_client.devices import SOFTWARE_DEVICE
from clbench_client.show.console import say
from clbench_client.show.tables import print_table
from clbench_schemas.catalogue import GROUPS, METRICS
from clbench_schemas.receipt import Receipt
from clbench_schemas.report import NOISY_SPREAD, Report
from clbench_schemas.text import format_value

# Healthy cards of one model differ by a few percent; this far behind has a cause.
SLOW_SHARE = 0.85
# How the names begin of the metrics that mean to get past the caches.
MAIN_MEMORY = ("mem_", "stream_", "image_")


def explain(report: Report) -> None:
    if notes := list(_notes(report)):
        say()
        for note in notes:
            say(note, first="* ")


def _notes(report: Report) -> Iterator[str]:
    device, measured = report.device, report.values()
    if SOFTWARE_DEVICE.search(device.name):
        yield "This is a software device: it runs on the CPU and says nothing about a GPU."
    if report.host.on_battery:
        yield "The machine ran on battery, which usually lowers clocks. Plug it in and run again."
    if report.drifting and report.repeat:
        yield (
            f"Drift: {report.repeat.metric} was {report.drift:.0%} slower at the end than at the "
            "start. The device is probably hot, short of power, or busy with another program."
        )
    if any(result.noisy for result in report.results):
        yield (
            f"Noisy: the samples still spread by over {NOISY_SPREAD:.0%} when time ran out. "
            "Close other programs for steadier figures."
        )
    if any(result.status == "wrong_result" for result in report.results):
        yield "wrong_result: the device's output failed its check, so that test has no score."
    if not measured and sum(result.status == "build_failed" for result in report.results) > 1:
        yield "Nothing builds: this driver's compiler does not work here. Try a newer driver."
    if cached := _within_cache(report):
        yield (
            f"{', '.join(cached)}: there was room only for buffers that fit the cache, so these "
            "may show the cache's speed rather than the memory's."
        )
    if device.shares_host_memory and measured.keys() & GROUPS["transfer"]:
        yield "Memory is shared with the host, so transfers are copies within it, not over a link."
    if report.host.environment:
        yield f"Variables that can change results were set: {', '.join(report.host.environment)}."


def _within_cache(report: Report) -> list[str]:
    cache_bytes = (report.device.limits or {}).get("global_mem_cache_size", 0)
    return [
        result.metric
        for result in report.results
        if result.metric.startswith(MAIN_MEMORY) and 0 < (result.size_bytes or 0) <= cache_bytes
    ]


def show_standing(report: Report, receipt: Receipt) -> None:
    """The report beside earlier ones of its model and driver stack, this machine's included."""
    values = report.values()
    standings = [s for s in receipt.standings if s.metric in values and s.median > 0]
    shares = {s.metric: METRICS[s.metric].speed(values[s.metric], s.median) for s in standings}
    if shares:
        say()
        say(f"Beside earlier results for {receipt.model} on this driver stack:")
        rows = [
            [
                s.metric,
                format_value(values[s.metric]),
                format_value(s.median),
                METRICS[s.metric].unit,
                f"{shares[s.metric]:.2f}x",
                str(s.machines),
            ]
            for s in standings
        ]
        print_table(["metric", ">this run", ">median", "unit", ">speed", ">machines"], rows)
    elif values and not receipt.flags:
        say(f"There are no earlier results for {receipt.model} on this driver stack.")
    if slow := [metric for metric, share in shares.items() if share < SLOW_SHARE]:
        say(f"Well behind its peers in {', '.join(slow)}. {_likely_cause(report)}", first="* ")
    faster: dict[str, list[str]] = {}
    for s in standings:
        if s.faster_driver and s.faster_median:
            figure = f"{s.metric} {format_value(s.faster_median)} {METRICS[s.metric].unit}"
            faster.setdefault(s.faster_driver, []).append(figure)
    for driver, figures in faster.items():
        say(f"This model is faster with {driver}: {'; '.join(figures)}.", first="* ")


def show_flags(receipt: Receipt) -> None:
    for flag in receipt.flags:
        say(f"{flag.metric} is flagged {flag.flag} and does not count: {flag.reason}", first="* ")


def _likely_cause(report: Report) -> str:
    if report.host.on_battery:
        return "The likely cause is running on battery."
    if report.drifting:
        return "The likely cause is heat or a power limit: it slowed during the run."
    if any(result.noisy for result in report.results):
        return "The likely cause is another program using the device: the samples were noisy."
    return "Look for a power-saving mode, another program using the device, or an old driver."
