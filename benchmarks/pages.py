"""Time each page on a large database, which is made first if the file is missing.

python -m benchmarks.pages big.duckdb --reports 1000000

Every round starts the server anew, so that the first request for a page finds nothing cached.
"""

import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import Annotated

import httpx
import typer

from benchmarks.aggregator import synthetic
from benchmarks.aggregator.__main__ import peak_megabytes
from clbench_aggregator import connect
from clbench_aggregator.web.links import url
from tests.servers import serving

# A visitor's pause between pages, in which the server finishes starting.
PAUSE_SECONDS = 0.05


def addresses(database: Path) -> dict[str, str]:
    """No two pages of a kind share a metric or a model, so none is helped by another's cache."""
    with connect(database) as data:
        models = [row["model"] for row in data.leaderboard(sort="machines")]
        chosen = {"commonest": 0, "10th": 9, "100th": 99, "rarest": len(models) - 1}
        named = {name: models[min(n, len(models) - 1)] for name, n in chosen.items()}
        runs = {name: data.runs(model=model, limit=1)[0] for name, model in named.items()}
        [extension] = data.extensions(by="extension", limit=1)
    metrics = iter(synthetic.SUITE[2:])
    boards = {
        "search": {"search": "rtx 10"},
        "vendor, by name": {"vendor": "AMD", "sort": "model"},
        "20th page": {"offset": 950},
        "by driver": {"by": "driver"},
        "one system": {"os": "linux"},
        "since a day": {"since": "2026-06-01"},
    }
    return {
        "method": "/method",
        "leaderboard": "/",
        **{f"leaderboard, {n}": url("/", metric=next(metrics), **o) for n, o in boards.items()},
        **{f"model, {n}": url("/model", model=m, metric=next(metrics)) for n, m in named.items()},
        **{f"report, {n} model": f"/reports/{run['report_id']}" for n, run in runs.items()},
        "compare, empty": "/compare",
        "compare, two commonest": url("/compare", a=models[0], b=models[1]),
        "compare, 10th and 100th": url("/compare", a=named["10th"], b=named["100th"]),
        **{name: f"/{name}" for name in ("regressions", "failures", "outliers", "extensions")},
        "one extension": url("/extensions", extension=extension["extension"], by="model"),
        "reports": "/runs",
    }


def main(
    database: Path,
    reports: Annotated[int, typer.Option(help="The size of a database that is made.")] = 100_000,
    rounds: Annotated[int, typer.Option(help="How often the server is started.")] = 5,
) -> None:
    if not database.exists():
        synthetic.fill(database, reports)
    pages, starts, peak = addresses(database), [], 0
    first, again = defaultdict(list), defaultdict(list)
    for _ in range(rounds):
        began = time.perf_counter()
        with (
            serving(database) as server,
            httpx.Client(base_url=server.url, trust_env=False) as http,
        ):
            http.get("/api/v1/health").raise_for_status()
            starts.append(time.perf_counter() - began)
            for name, address in pages.items():
                for timings in (first, again):
                    time.sleep(PAUSE_SECONDS)
                    began = time.perf_counter()
                    http.get(address).raise_for_status()
                    timings[name].append(1000 * (time.perf_counter() - began))
            peak = max(peak, peak_megabytes(server))
    print(f"{'page, in ms':<32}{'uncached':>10}{'its worst':>10}{'cached':>10}")
    for name in pages:
        figures = median(first[name]), max(first[name]), median(again[name])
        print(f"{name:<32}" + "".join(f"{ms:>10.0f}" for ms in figures))
    print(f"start: {median(starts):.1f} s; peak memory: {peak} MB")


if __name__ == "__main__":
    typer.run(main)
