"""Time a server on a copy of a large database, which is made first if the file is missing.

python -m benchmarks.aggregator big.duckdb --reports 1000000 --datasette venv/bin/datasette
"""

import asyncio
import json
import os
import random
import shutil
import threading
import time
from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any
from urllib.parse import urlencode
from uuid import uuid4

import httpx
import typer
import uvloop

from benchmarks.aggregator import peer, synthetic
from benchmarks.aggregator.load import Timings, drive, request
from clbench_aggregator import connect
from tests.servers import RunningServer, key

CONNECTIONS = 64
# Distinct bodies, each sent many times under a new id and key.
BODIES = 5000
# A reader's pause between queries.
READER_PAUSE_SECONDS = 0.05
# A busy day: at this pace a million reports arrive in six days.
BUSY_PAUSE_SECONDS = 0.5
_ANY_ID = "00000000-0000-4000-8000-000000000000"


def uploads(route: str, documents: list[Any], token: str | None = None) -> Callable[[], bytes]:
    bodies = cycle(
        json.dumps(d, separators=(",", ":")).encode().split(_ANY_ID.encode()) for d in documents
    )
    for _ in documents:
        next(bodies)

    def make() -> bytes:
        fresh = str(uuid4())
        return request("POST", route, fresh.encode().join(next(bodies)), token or fresh)

    return make


def queries(choose: Callable[[], dict[str, str]]) -> Callable[[], bytes]:
    return lambda: request("GET", f"/api/v1/leaderboard?{urlencode(choose())}")


def show(name: str, timings: Timings, rate: bool = False) -> None:
    speed = f"{timings.per_second:,.0f}/s, " if rate else ""
    print(f"{name}: {speed}median {timings.ms(50):.1f} ms, p99 {timings.ms(99):.1f} ms", flush=True)


def seconds_until_counted(server: RunningServer, model: int, rng: random.Random) -> float:
    """Upload on a driver of its own, and watch the plain API for that driver's row."""
    report = synthetic.report(model, 100 + rng.randrange(800), rng, spread=0)
    report["device"]["extensions"] = []
    with httpx.Client(base_url=f"{server.url}/api/v1", trust_env=False, timeout=60) as http:
        headers = {"Authorization": f"Bearer {key(uuid4())}"}
        name = http.post("/reports", json=report, headers=headers).json()["model"]
        began = time.perf_counter()
        version = report["device"]["driver_version"].split()[0]
        options = {"model": name, "by": "driver"}
        while version not in http.get("/leaderboard", params=options).text:
            time.sleep(0.2)
    return time.perf_counter() - began


def lag(server: RunningServer, rng: random.Random) -> Callable[[str], None]:
    """Start watching the commonest, a middling and a new model. Call the result to print."""
    models = {"commonest": 0, "100th": 99, "new": synthetic.MODELS + rng.randrange(5000)}
    found: dict[str, float] = {}

    def watch(name: str) -> None:
        found[name] = seconds_until_counted(server, models[name], rng)

    threads = [threading.Thread(target=watch, args=[name]) for name in models]
    for thread in threads:
        thread.start()

    def finish(when: str) -> None:
        for thread in threads:
            thread.join()
        waits = ", ".join(f"{name} {found[name]:.1f} s" for name in models)
        print(f"upload counted, {when}: {waits}", flush=True)

    return finish


async def measure(server: RunningServer, documents: list[Any], seconds: float) -> list[Timings]:
    rng, port = random.Random(1), httpx.URL(server.url).port or 80
    models = [row["model"] for row in server.connect().leaderboard()]
    readers = {
        "leaderboard": queries(lambda: {"metric": rng.choice(synthetic.SUITE)}),
        "model": queries(lambda: {"model": rng.choice(models), "by": "driver"}),
    }
    for name, make in readers.items():
        show(f"{name} query, idle", await drive(port, make, 1, seconds / 5))
    lag(server, rng)("idle")
    make = uploads("/api/v1/reports", documents)
    busy = asyncio.ensure_future(drive(port, make, 1, seconds / 3, BUSY_PAUSE_SECONDS))
    await asyncio.sleep(seconds / 10)
    finish = lag(server, rng)
    finish(f"at {(await busy).per_second:.0f} uploads/s")
    many = await drive(port, make, CONNECTIONS, seconds)
    show(f"uploads, {CONNECTIONS} connections", many, rate=True)
    one = await drive(port, make, 1, seconds / 3)
    show("uploads, 1 connection", one, rate=True)
    load = asyncio.gather(
        drive(port, make, CONNECTIONS, seconds),
        *(drive(port, read, 1, seconds, READER_PAUSE_SECONDS) for read in readers.values()),
    )
    await asyncio.sleep(seconds / 5)
    finish = lag(server, rng)
    mixed, *reads = await load
    show(f"uploads, {CONNECTIONS} connections, beside readers", mixed, rate=True)
    for name, timings in zip(readers, reads, strict=True):
        show(f"{name} query, under that load", timings)
    finish("under that load")
    return [many, one]


def listings(server: RunningServer) -> None:
    """The first page of each, before anything is cached."""
    first, second = (row["model"] for row in server.connect().leaderboard(sort="machines", limit=2))
    routes = [
        *("outliers", "regressions", "failures", "extensions", "runs"),
        *("leaderboard?by=driver", "leaderboard?os=windows", "leaderboard?since=2026-01-01"),
        *(f"show?target={first}", f"compare?a={first}&b={second}"),
    ]
    for route in routes:
        answer = server.http.get(f"/api/v1/{route}").raise_for_status()
        print(f"{route}: {answer.elapsed.total_seconds():.2f} s", flush=True)


def export(server: RunningServer) -> None:
    began, first, lines = time.perf_counter(), None, 0
    with httpx.stream("GET", f"{server.url}/api/v1/export.csv", trust_env=False) as response:
        for chunk in response.raise_for_status().iter_raw():
            first = first or time.perf_counter() - began
            lines += chunk.count(b"\n")
    rate = lines / (time.perf_counter() - began) / 1e6
    print(f"CSV export: {lines:,} rows, {rate:.2f} million/s, first byte after {first:.2f} s")


def peak_megabytes(server: RunningServer) -> int:
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 // 10**6


def start(path: Path, when: str) -> RunningServer:
    began = time.perf_counter()
    server = RunningServer(path)
    httpx.get(f"{server.url}/api/v1/leaderboard", trust_env=False).raise_for_status()
    print(f"start {when}, to the first answer: {time.perf_counter() - began:.1f} s", flush=True)
    return server


def main(
    database: Path,
    reports: Annotated[int, typer.Option(help="The size of a database that is made.")] = 100_000,
    seconds: Annotated[float, typer.Option(help="The length of the main load.")] = 30,
    datasette: Annotated[str | None, typer.Option(help="The peer's program.")] = None,
    csv: Annotated[bool, typer.Option(help="Time the whole CSV export too.")] = True,
) -> None:
    if not database.exists():
        synthetic.fill(database, reports)
    connect(database).leaderboard()
    rng = random.Random(0)
    documents = [
        synthetic.report(*synthetic.draw(rng), rng) | {"report_id": _ANY_ID} for _ in range(BODIES)
    ]
    with TemporaryDirectory(dir=database.parent) as folder:
        copy = Path(shutil.copy(database, folder))
        os.sync()
        server = start(copy, "after a clean stop")
        try:
            listings(server)
            if csv:
                export(server)
            ours = uvloop.run(measure(server, documents, seconds))
            print(f"peak memory: {peak_megabytes(server)} MB")
            server.process.kill()
            server.process.wait()
            server = start(copy, "after a kill")
        finally:
            server.process.kill()
            server.process.wait()
        if datasette:
            with peer.datasette(datasette, Path(folder)) as (port, token):
                make = uploads(peer.ROUTE, [peer.body(d) for d in documents], token)
                for connections, mine in zip((CONNECTIONS, 1), ours, strict=True):
                    theirs = uvloop.run(drive(port, make, connections, seconds / 5))
                    show(f"Datasette, {connections} at once", theirs, rate=True)
                    print(f"  clbench is {mine.per_second / theirs.per_second:.1f}x that")


if __name__ == "__main__":
    typer.run(main)
