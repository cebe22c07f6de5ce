import random

import pytest

from clbench_aggregator import connect
from clbench_aggregator.stored import Stored
from clbench_schemas.report import Record
from tests.reports import report
from tests.servers import stored

NAMES = {
    "plain": "Quadro M1000M",
    "foreign": "Grafik Größe 显卡 ™",
    "formula": ' =HYPERLINK("x"),\r\n<b>\x00\x1b[2J',
}


def _reports():
    rng = random.Random(1)
    for name in NAMES.values():
        for machine in range(8):
            for version, speed in (("550.9", 1), ("550.10", 0.9), ("550.10", 0.9)):
                values = {
                    "fp32": 1000 * speed * rng.gauss(1, 0.02) * (2 if machine == 7 else 1),
                    "mem_read": 70 * rng.gauss(1, 0.02),
                    "launch_latency": 5 * rng.gauss(1, 0.02),
                    "fp64": "crashed" if machine == 0 else 30,
                    "fp16": "unsupported",
                }
                extensions = ["cl_khr_fp64"] + ["cl_khr_il_program"] * (speed < 1)
                device = {"name": name, "driver_version": version, "extensions": extensions}
                host = {"os": "windows" if machine % 2 else "linux", "arch": "x86_64"}
                moment = f"2026-{11 + machine % 2}-02T15:00:00Z"
                yield stored(report(values, device, host=host, measured_at=moment), machine)
    # Each of these would change the leaderboard if it were counted.
    yield stored(report({"fp32": 300_000, "mem_read": 71}), 20)
    yield stored(report({"fp32": 1050}, suite_version=99), 21)
    posing = {"os": "linux", "arch": "x86_64", "environment": {"HSA_OVERRIDE_GFX_VERSION": "10.3"}}
    yield stored(report({"fp32": 1050}, host=posing), 22)
    yield stored(report({"fp32": 1090}, {"platform": "clvk"}), 23)
    points = [{"x": x, "work": 1e8, "seconds": [0.001 * x, 0.002 * x]} for x in (2, 1)]
    curve = {"metric": "bandwidth_curve", "status": "ok", "points": points}
    yield stored(report(results=[curve, {"metric": "from_the_future", "status": "ok"}]), 24)
    printed = {"metric": "fp32", "status": "ok", "printed": 1060}
    record = Record.model_validate(report(results=[printed], measured_at=None))
    yield Stored(source="clpeak", machine="file", origin="A forum, CC-BY", record=record)


@pytest.fixture(scope="session")
def exported():
    return list(_reports())


@pytest.fixture(scope="session")
def data(exported, tmp_path_factory):
    connection = connect(tmp_path_factory.mktemp("export") / "data.duckdb")
    connection.add_imports([*exported, hidden := stored(report({"fp32": 999}), "hidden")])
    connection.hide(hidden.machine, "junk")
    return connection
