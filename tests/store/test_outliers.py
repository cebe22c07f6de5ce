import random

import pytest

from clbench_aggregator import connect
from clbench_aggregator.stats import runs as matrices
from tests.reports import report
from tests.servers import stored

METRICS = ("fp32", "int32", "mem_read", "mem_write", "launch_latency")


def cohort(model, driver, values, first_machine=0):
    device = {"name": model, "driver_version": driver}
    return [
        stored(report({"fp32": value}, device), machine)
        for machine, value in enumerate(values, first_machine)
    ]


CASES = [
    *cohort("Lone fake", "550.1", [1.00, 1.01, 0.99, 1.02, 300]),
    *cohort("Too few", "550.1", [100, 101, 99, 30]),
    *cohort("Alike", "550.1", [100] * 20 + [102, 95]),
    *cohort("Slow driver", "550.1", [100] * 30),
    *cohort("Slow driver", "560.1", [60, 61, 59, 60, 60]),
    *cohort("Slow driver", "560.2", [61], 40),
    *cohort("Slow pair", "550.1", [100] * 30),
    *cohort("Slow pair", "560.1", [60, 61]),
    *cohort("Borrowed", "550.1", [100] * 6),
    *cohort("Borrowed", "560.1", [100, 50], 10),
    *cohort("Flooded", "550.1", [100] * 5),
    *(cohort("Flooded", f"56{n % 10}.1", [400], 99)[0] for n in range(50)),
    *cohort("Impossible", "550.1", [9e7]),
]


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    with connect(tmp_path_factory.mktemp("judged") / "judged.duckdb") as connection:
        connection.add_imports(CASES)
        yield connection


@pytest.mark.parametrize(
    ("model", "flagged"),
    [
        ("Lone fake", [300]),
        ("Too few", []),
        ("Alike", []),
        ("Slow driver", []),
        ("Slow pair", []),
        ("Borrowed", [50]),
        ("Flooded", [400] * 50),
    ],
)
def test_what_is_an_outlier(judged, model, flagged):
    assert [row["value"] for row in judged.outliers(model=model)] == pytest.approx(flagged)


def test_a_flag_is_explained_and_counts_in_nothing(judged):
    [flag] = judged.outliers(model="Lone fake")
    assert (flag["flag"], flag["machines"]) == ("outlier", 5)
    assert flag["reason"].startswith("300 GFLOP/s is above the 0.842 to 1.21 expected from 5")
    [row] = judged.leaderboard(model="Lone fake")
    assert (row["median"], row["machines"], row["excluded"]) == (pytest.approx(1.005), 4, 1)


def test_an_implausible_result_needs_no_peers(judged):
    assert [row["model"] for row in judged.outliers(flag="implausible")] == ["Impossible"]
    assert judged.leaderboard(model="Impossible") == []


def test_any_order_of_arrival_gives_the_same_flags_and_figures(judged, database):
    shuffled = random.Random(1).sample(CASES, len(CASES))
    for start in range(0, len(shuffled), 40):
        database.add_imports(shuffled[start : start + 40])
        flags = database.outliers()
    assert flags == judged.outliers()
    assert database.leaderboard(by="driver") == judged.leaderboard(by="driver")


def test_planted_results_are_flagged_and_honest_ones_are_not(database, monkeypatch):
    # Small enough that the metrics are read and judged in several pieces.
    monkeypatch.setattr(matrices, "READ_CELLS", 30_000)
    monkeypatch.setattr(matrices, "WORK_CELLS", 2_000)
    rng, runs, planted = random.Random(2), [], set()
    for number, size in enumerate([5, 6, 7, 10, 20] * 16 + [100] * 4):
        for machine in range(size):
            values = {metric: 100 * rng.lognormvariate(0, 0.03) for metric in METRICS}
            if machine < len(METRICS):
                values[METRICS[machine]] *= rng.choice([0.6, 1.5])
            runs.append(stored(report(values, {"name": f"Model {number}"}), machine))
            if machine < len(METRICS):
                planted.add((str(runs[-1].record.report_id), METRICS[machine]))
    database.add_imports(runs)
    flagged = {(row["report_id"], row["metric"]) for row in database.outliers()}
    assert len(flagged & planted) >= 0.99 * len(planted)
    assert len(flagged - planted) <= 0.005 * (len(runs) * len(METRICS) - len(planted))
