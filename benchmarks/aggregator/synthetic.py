"""Invented full-size reports, and large databases of them."""

import random
import uuid
from contextlib import closing
from itertools import accumulate
from pathlib import Path
from typing import Any

from clbench_aggregator.store.database import Database
from clbench_aggregator.store.entry import prepare, uploaded
from clbench_schemas.catalogue import METRICS, select
from clbench_schemas.report import Report

MODELS = 2000
DRIVERS = 20
SAMPLES = 9
SPREAD = 0.03
# Shares of results that are planted at 0.6 of their value, or fail.
SLOW_SHARE = 0.002
FAILED_SHARE = 0.002
# Of every six reports of a model, three come from one machine and three from one each.
RUNS_OF_A_REGULAR = 3
# Copies made by one statement, which bounds its memory.
SLICE = 122_880

SUITE = select()
# Zipf's law: the commonest model has an eighth of all reports.
_POPULARITY = list(accumulate(1 / rank for rank in range(1, MODELS + 1)))
_VENDORS = [
    ("NVIDIA Corporation", "NVIDIA CUDA", "NVIDIA GeForce RTX {}", "{}.54.03", 500),
    (
        "Advanced Micro Devices, Inc.",
        "AMD Accelerated Parallel Processing",
        "AMD Radeon RX {}",
        "{}.0 (HSA1.1,LC)",
        3600,
    ),
    ("Intel(R) Corporation", "Intel(R) OpenCL Graphics", "Intel(R) Arc(TM) A{}", "24.{}.30049", 10),
]
_TYPICAL = {"GFLOP/s": 4000, "GOP/s": 2000, "GB/s": 200, "µs": 8, "ns": 300, "ms": 150}


def draw(rng: random.Random) -> tuple[int, int]:
    """A model and a driver, as often as they are met."""
    return rng.choices(range(MODELS), cum_weights=_POPULARITY)[0], rng.randrange(DRIVERS)


def report(model: int, driver: int, rng: random.Random, spread: float = SPREAD) -> dict[str, Any]:
    vendor, platform, name, version, oldest = _VENDORS[model % len(_VENDORS)]
    size = 0.3 + model * 7919 % 1000 / 400
    results = []
    for metric in map(METRICS.__getitem__, SUITE):
        value = _TYPICAL[metric.unit] * rng.lognormvariate(0, spread)
        value *= 1 if metric.lower_is_better else size
        value *= 12 / _TYPICAL[metric.unit] if metric.group == "transfer" else 1
        per_work = metric.value(1, 0.003)
        results.append(
            {
                "metric": metric.name,
                "status": "ok",
                "work": round(per_work / value if metric.lower_is_better else value / per_work, 4),
                "seconds": [round(rng.gauss(0.003, 1e-5), 9) for _ in range(SAMPLES)],
                "stop": "settled",
            }
        )
    return {
        "schema_version": 1,
        "suite_version": 1,
        "report_id": str(uuid.UUID(int=rng.getrandbits(128), version=4)),
        "measured_at": "2026-12-01T12:00:00Z",
        "host": {"os": "windows" if model % 4 == 3 else "linux", "arch": "x86_64"},
        "device": {
            "name": name.format(1000 + model),
            "vendor": vendor,
            "type": "gpu",
            "platform": platform,
            "device_version": "OpenCL 3.0",
            "driver_version": version.format(oldest + driver),
            "compute_units": round(64 * size),
            "clock_mhz": 2100,
            "extensions": [f"cl_khr_invented_extension_{n}" for n in range(24 + driver // 2)],
            "limits": {"global_mem_size": 8 << 30, "max_mem_alloc_size": 2 << 30},
        },
        "results": results,
    }


def fill(path: Path, count: int) -> None:
    """Store one real report for each model and driver, and multiply them in SQL.

    A copy has its own machine, date and values, but its pattern's samples.
    """
    rng = random.Random(count)
    drawn = sorted(draw(rng) for _ in range(count))
    patterns = {pair: number for number, pair in enumerate(dict.fromkeys(drawn), 1)}
    with closing(Database(path, memory_mb=2000)) as database:
        entries = [
            prepare(uploaded(Report(**report(*pair, rng, spread=0)), "pattern"), database.rules)
            for pair in patterns
        ]
        database.add(entries)
        rng.shuffle(drawn)
        with database.cursor() as db:
            db.execute("CREATE TEMP TABLE copies (copy INTEGER, report INTEGER)")
            with db.appender("copies") as table:
                table.append_rows(list(enumerate(map(patterns.get, drawn), len(patterns) + 1)))
            db.execute(_MULTIPLY_REPORTS)
            for start in range(0, count, SLICE):
                rows = f"FROM copies LIMIT {SLICE} OFFSET {start}"
                db.execute(f"CREATE OR REPLACE TEMP TABLE slice AS {rows}")
                db.execute(_MULTIPLY_RESULTS)
            db.execute(_DROP_PATTERNS)
        database.refresh()


_MULTIPLY_REPORTS = f"""
    CREATE TEMP MACRO chance(a, b, c) AS
        (hash(hash(a) // 7 + b * 1000003, c) % 1000003 + 1) / 1000004;
    CREATE TEMP TABLE numbered AS
        SELECT copy, reports.*, row_number() OVER (PARTITION BY model_id ORDER BY copy) AS nth,
               md5(model || if(nth // {RUNS_OF_A_REGULAR} % 2, -(nth // {RUNS_OF_A_REGULAR}), nth))
                   AS owner
        FROM copies JOIN reports USING (report);
    INSERT INTO reports
        SELECT * EXCLUDE (copy, nth, owner) REPLACE (
            copy AS report, md5(copy::VARCHAR)::UUID AS report_id, owner AS machine,
            (hash(owner) >> 1)::BIGINT AS machine_id,
            measured_at - to_minutes((chance(copy, 0, 0) * 1e6)::INTEGER) AS measured_at)
        FROM numbered ORDER BY copy;
"""

_MULTIPLY_RESULTS = f"""
    INSERT INTO bodies
        SELECT copy, body, envelope FROM slice JOIN bodies USING (report) ORDER BY copy;
    INSERT INTO results
        SELECT copy, metric_id,
               if(chance(copy, metric_id, 1) < {FAILED_SHARE}, 'crashed', 'ok') AS s,
               if(s = 'ok', value, NULL)
                   * if(chance(copy, metric_id, 2) < {SLOW_SHARE}, 0.6, 1)
                   * exp({SPREAD} * sqrt(-2 * ln(chance(copy, metric_id, 3)))
                         * cos(2 * pi() * chance(copy, metric_id, 4))),
               noisy, implausible
        FROM slice JOIN results USING (report) ORDER BY copy, metric_id"""

_DROP_PATTERNS = """
    DELETE FROM reports WHERE report IN (SELECT report FROM copies);
    DELETE FROM bodies WHERE report IN (SELECT report FROM copies);
    DELETE FROM results WHERE report IN (SELECT report FROM copies);
    CHECKPOINT"""
