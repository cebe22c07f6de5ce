"""One server for the pages, holding something for each of them to show."""

import random
from types import SimpleNamespace
from uuid import uuid4

import pytest

from clbench_aggregator import connect
from clbench_aggregator.stored import Stored
from clbench_aggregator.web.frame import ROWS_SHOWN
from clbench_schemas.report import Record
from tests.reports import report, result
from tests.servers import serving, stored
from tests.web.site import HOSTILE

MACHINES = 8
# Each driver version's share of the usual speed.
DRIVERS = {"535.9": 1.0, "550.10": 1.0, "560.1": 0.8}


def curve(metric, points):
    figures = [{**result(metric, y), "x": x} for x, y in points]
    keys = ("x", "work", "seconds")
    return {"metric": metric, "status": "ok", "points": [{k: f[k] for k in keys} for f in figures]}


def quadros():
    """The newest driver is slower and has one more extension."""
    rng = random.Random(0)
    for version, share in DRIVERS.items():
        extensions = ["cl_khr_fp64", *["cl_khr_fp16"] * (share < 1)]
        device = {"driver_version": version, "extensions": extensions}
        for machine in range(MACHINES):
            speed = (900 + 10 * machine) * share * rng.uniform(0.999, 1.001)
            values = {"fp32": speed, "mem_read": 70 + machine, "launch_latency": 5 + machine / 10}
            made = report(values, device | {"limits": {"global_mem_size": 2 << 30}})
            if machine == 0:
                made["results"] += [
                    curve("roofline_fp32", [(0.5, 35), (4, 280), (64, 900)]),
                    curve("bandwidth_curve", [(1 << 14, 400), (1 << 20, 200), (1 << 28, 70)]),
                ]
            yield stored(made, machine)


def imported(source, name, version=None, **values):
    results = [{"metric": m, "status": "ok", "printed": v} for m, v in values.items()]
    record = Record(report_id=uuid4(), device={"name": name, "type": "gpu"}, results=results)
    return Stored(
        source=source, tool_version=version, machine=uuid4().hex, origin="a forum", record=record
    )


def oddity():
    """A valid report that no client of today would send."""
    made = report(
        {"fp32": 1e-15, "mem_read": 1e16, "launch_latency": 1e15},
        {"name": "Oddity"},
        suite_version=99,
    )
    made["results"] += [
        {"metric": "from_the_future", "status": "ok", "work": 1.0, "seconds": [1.0]},
        {"metric": "failed_in_the_future", "status": "timeout"},
        curve("latency_curve", [(0, 5)]),
        curve("roofline_fp64", [(0, 5), (1, 5)]),
        result("fp64", 5) | curve("fp64", [(1, 5)]),
    ]
    return made | {"repeat": result("mem_read", 1)}


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    troubled = report({"fp32": 300, "mem_read": 90, "launch_latency": 4.5, "fp64": "crashed"})
    troubled["device"] |= {"driver_version": "550.10", "extensions": ["cl_khr_fp64"]}
    texts = dict.fromkeys(("name", "vendor", "platform", "driver_version"), HOSTILE)
    hostile = report({"fp32": 950, "int8": "error"}, texts | {"extensions": [HOSTILE]})
    hostile["results"][0]["variant"] = hostile["results"][1]["reason"] = HOSTILE
    hostile["host"] |= {"os": HOSTILE, "environment": {HOSTILE: HOSTILE}}
    small = [{"name": f"Acme {n}", "vendor": "Acme"} for n in range(ROWS_SHOWN)]
    path = tmp_path_factory.mktemp("pages") / "pages.duckdb"
    with connect(path) as database, database.backend(create=True):
        database.add_imports(
            [
                *quadros(),
                stored(troubled, "troubled"),
                stored(hostile, "hostile"),
                stored(odd := oddity(), "odd"),
                *(stored(report({"fp32": 10 + n}, device), n) for n, device in enumerate(small)),
                imported("clpeak", "Radeon RX 570", fp32=5134, mem_read=190),
                imported("clinfo", "Radeon VII"),
                imported("geekbench", "Arc A750", "6.2.1", geekbench_score=80_000),
                imported("geekbench", "Arc A770", "6.3.0", geekbench_score=100_000),
                imported("geekbench", "Arc A750", "4.4.1", geekbench_score=200_000),
                imported("geekbench", "Arc A380", "4.2.0", geekbench_score=50_000),
            ]
        )
    with serving(path) as server:
        yield SimpleNamespace(
            url=server.url,
            http=server.http,
            troubled=f"/reports/{troubled['report_id']}",
            odd=f"/reports/{odd['report_id']}",
            hostile=f"/reports/{hostile['report_id']}",
        )
