"""Set a run beside a saved one, and call a difference real only beyond the noise."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from clbench_client.show.console import say
from clbench_client.show.tables import print_table
from clbench_schemas.catalogue import METRICS
from clbench_schemas.report import Report, Result
from clbench_schemas.text import format_value

# Samples within a run agree more closely than runs do: clocks, heat and memory placement differ
# between runs. A CPU also shares its cores, and transfers and latencies depend on the host.
RUN_NOISE = 0.02
HOST_RUN_NOISE = 0.10
HOST_BOUND_GROUPS = ("transfer", "latency")
# Some forty metrics are compared at once, so one spread would raise false alarms.
SPREADS = 2
# Fewer samples than this say nothing about their spread.
MIN_SAMPLES = 3


@dataclass(frozen=True)
class Difference:
    # Of speed, so that -0.05 is 5% worse for rates and times alike.
    change: float
    noise: float
    verdict: Literal["faster", "slower", "within noise", "too few samples"]


def difference(before: Result, now: Result, run_noise: float) -> Difference | None:
    if before.value is None or now.value is None:
        return None
    ratio = METRICS[now.metric].speed(now.value, before.value)
    noise = math.hypot(run_noise, SPREADS * (before.spread or 0), SPREADS * (now.spread or 0))
    if min(len(before.seconds or ()), len(now.seconds or ())) < MIN_SAMPLES:
        return Difference(ratio - 1, noise, "too few samples")
    if abs(math.log(ratio)) <= math.log1p(noise):
        return Difference(ratio - 1, noise, "within noise")
    return Difference(ratio - 1, noise, "faster" if ratio > 1 else "slower")


def counterpart(report: Report, saved: list[Report]) -> Report | None:
    """The latest saved run of this device, by this driver if there is one; else a lone report."""
    same = [old for old in saved if old.device.name == report.device.name]
    if not same:
        return saved[0] if len(saved) == 1 else None
    return max(same, key=lambda r: (r.device.platform == report.device.platform, r.measured_at))


def show_comparison(report: Report, saved: list[Report]) -> None:
    say()
    before = counterpart(report, saved)
    if before is None:
        say(f"Nothing to compare: the saved file has no report of {report.device.name}.")
        return
    if before.suite_version != report.suite_version:
        say("Nothing to compare: the saved run used another version of the suite.")
        return
    say(f"Compared with the run of {before.measured_at:%Y-%m-%d %H:%M} UTC:")
    if rows := list(_rows(before, report)):
        headings = ["metric", ">before", ">now", ">speed", ">noise", "verdict"]
        print_table(headings, rows, wrapping=["verdict"])
    else:
        say("The two runs have no figure in common.")
    old, new = _circumstances(before), _circumstances(report)
    for name in old | new:
        if old.get(name) != new.get(name):
            was, now = (facts.get(name) or "unknown" for facts in (old, new))
            say(f"{name} changed from {was} to {now}", first="* ")


def _rows(before: Report, report: Report) -> Iterator[list[str]]:
    earlier = {result.metric: result for result in before.results}
    for now in report.results:
        old = earlier.get(now.metric)
        if old is None or now.metric not in METRICS:
            continue
        on_host = report.device.type != "gpu" or METRICS[now.metric].group in HOST_BOUND_GROUPS
        figures = ["-" if r.value is None else format_value(r.value) for r in (old, now)]
        if found := difference(old, now, HOST_RUN_NOISE if on_host else RUN_NOISE):
            yield [
                now.metric,
                *figures,
                f"{found.change:+.1%}",
                f"{found.noise:.1%}",
                found.verdict,
            ]
        elif old.status != now.status:
            yield [now.metric, *figures, "", "", f"was {old.status}, now {now.status}"]


def _circumstances(report: Report) -> dict[str, object]:
    device, host = report.device, report.host
    return {
        "The device": device.name,
        "The platform": device.platform_version or device.platform,
        "The driver": device.driver_version,
        "The unit count": device.compute_units,
        "The system": f"{host.os} {host.os_version or ''}".strip(),
        "Power": {True: "battery", False: "mains", None: None}[host.on_battery],
        "The set of driver variables": " ".join(map("=".join, (host.environment or {}).items()))
        or "none",
        "The client": report.client_version,
    }
