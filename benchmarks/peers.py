"""Run clbench beside clpeak and OpenCL-Benchmark, and print the figures and times as Markdown.

    python -m benchmarks.peers --peer clpeak --peer ~/bin/OpenCL-Benchmark [--runs 5] [--full]

Every program must see one and the same device: set OCL_ICD_VENDORS to its driver. Each starts with
an empty compile cache; --warm runs each a second time on the cache it left. The peers run once,
unless --alternate runs them before each run of clbench, as a noisy machine needs.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from clbench_aggregator.importers import read
from clbench_schemas.catalogue import METRICS
from clbench_schemas.peak import estimated_peak
from clbench_schemas.report import Report
from clbench_schemas.text import format_value

# OpenCL-Benchmark's fourteen figures.
FOURTEEN = (
    "fp64,fp32,fp16,int64,int32,int16,int8,mem_read,mem_write,mem_read_strided,"
    "mem_write_strided,host_to_device,device_to_host,bidirectional"
)
CACHE_VARIABLES = ("CUDA_CACHE_PATH", "POCL_CACHE_DIR", "XDG_CACHE_HOME", "CLBENCH_HOME")
# On a discrete card, clpeak 1.x's unmap and map each move the buffer through pinned memory.
MAPPED = {"host_to_device_pinned": "enqueueUnmap", "device_to_host_pinned": "enqueueMapBuffer"}


@dataclass(frozen=True)
class Run:
    name: str
    output: bytes
    cold_seconds: float
    warm_seconds: float | None


def timed(name: str, command: list[str], warm: bool) -> Run:
    with TemporaryDirectory() as cache:
        environment = os.environ | dict.fromkeys(CACHE_VARIABLES, cache)
        seconds = []
        for _ in range(1 + warm):
            started = time.perf_counter()
            done = subprocess.run(command, env=environment, input=b"\n", capture_output=True)
            seconds.append(time.perf_counter() - started)
            if done.returncode:
                raise SystemExit(f"{name} failed:\n{done.stderr.decode(errors='replace')}")
    return Run(name, done.stdout, seconds[0], seconds[1] if warm else None)


def peer_values(run: Run, discrete: bool) -> dict[str, float]:
    entries = read(run.output).entries
    if len(entries) != 1:
        raise SystemExit(f"{run.name} measured {len(entries)} devices; set OCL_ICD_VENDORS")
    values = dict(entries[0].values)
    for metric, label in MAPPED.items():
        found = re.search(rf"{label}\(.*?: *([\d.]+)", run.output.decode(errors="replace"))
        if found and discrete:
            values[metric] = float(found[1])
    return values


def report_of(run: Run) -> Report:
    [report] = json.loads(run.output)
    return Report.model_validate(report)


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(row), "|")
    print()


def print_figures(reports: list[Report], peers: list[list[Run]]) -> None:
    device = reports[0].device
    theirs = []
    for runs in peers:
        each = [peer_values(run, not device.shares_host_memory) for run in runs]
        theirs.append({metric: median(values[metric] for values in each) for metric in each[0]})
    rows = []
    for metric in dict.fromkeys(name for report in reports for name in report.values()):
        ours = [report.values()[metric] for report in reports if metric in report.values()]
        value, known = median(ours), [values[metric] for values in theirs if metric in values]
        ratio = ""
        if known:
            lower = METRICS[metric].lower_is_better
            ratio = f"{min(known) / value if lower else value / max(known):.3f}"
        peak = estimated_peak(device, metric)
        rows.append(
            [
                f"`{metric}`, {METRICS[metric].unit}",
                format_value(value),
                f"{(max(ours) - min(ours)) / value:.1%}" if len(ours) > 1 else "",
                *(format_value(values[metric]) if metric in values else "" for values in theirs),
                ratio,
                f"{value / peak:.1%}" if peak else "",
            ]
        )
    print(f"{device.name}, driver {device.driver_version}\n")
    names = [runs[0].name for runs in peers]
    print_table(["", "clbench", "range", *names, "x best peer", "of peak"], rows)


def print_times(ours: list[list[Run]], peers: list[list[Run]]) -> None:
    def cold(runs: list[Run]) -> float:
        return median(run.cold_seconds for run in runs)

    rows = []
    for runs in [*ours, *peers]:
        warm = [run.warm_seconds for run in runs if run.warm_seconds]
        seconds = [f"{cold(runs):.2f}", f"{median(warm):.2f}" if warm else ""]
        rows.append([runs[0].name, *seconds, *(f"{cold(runs) / cold(p):.2f}" for p in peers)])
    print_table(["whole process", "cold, s", "warm, s", *(f"x {p[0].name}" for p in peers)], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--peer", action="append", default=[], help="a command; repeatable")
    parser.add_argument("--runs", type=int, default=5, help="runs of clbench (default 5)")
    parser.add_argument("--full", action="store_true", help="also run --full, once")
    parser.add_argument("--warm", action="store_true", help="also time with a warm cache")
    parser.add_argument("--fourteen", action="store_true", help="also time OpenCL-Benchmark's 14")
    parser.add_argument("--alternate", action="store_true", help="run the peers as often")
    parser.add_argument("--only", help="these metrics instead of the default suite")
    args = parser.parse_args()

    def clbench(name: str, runs: int, *options: str) -> list[Run]:
        command = ["clbench-submit", "--no-upload", "--json", "-", *options]
        return [timed(name, command, args.warm) for _ in range(runs)]

    commands = [shlex.split(peer) for peer in args.peer]
    peers: list[list[Run]] = [[] for _ in commands]
    suites: list[list[Run]] = [[]]
    for turn in range(args.runs):
        if args.alternate or turn == 0:
            for runs, command in zip(peers, commands, strict=True):
                runs.append(timed(Path(command[0]).name, command, args.warm))
        only = ("--only", args.only) if args.only else ()
        suites[0] += clbench(f"clbench, {args.only or 'default suite'}", 1, *only)
    if args.full:
        suites.append(clbench("clbench --full", 1, "--full"))
    reports = [report_of(run) for runs in suites for run in runs]
    if args.fourteen:
        suites.insert(0, clbench("clbench, 14 figures", args.runs, "--only", FOURTEEN))
    print_figures(reports, peers)
    print_times(suites, peers)


if __name__ == "__main__":
    main()
