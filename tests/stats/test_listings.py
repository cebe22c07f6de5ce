"""show, failures and extensions."""

import pytest

from clbench_aggregator import NotFound
from tests.stats.runs import run

CURIOUS = run(
    "Card 10", "1.10", "curious", {"fp32": 102.5, "launch_latency": 20, "fp16": "timeout"}
)
REPORTS = [
    CURIOUS,
    *[run("Card 10", "1.10", n, {"fp32": 100 + n, "launch_latency": 5 + n / 9}) for n in range(5)],
    *[run("Card 10", "1.9", n, {"fp32": 110, "launch_latency": 5}) for n in range(3)],
    # Faster still, but on one machine's word.
    run("Card 10", "1.11", 0, {"fp32": 118, "launch_latency": 4.9}),
    *[run("Card 100", "2.0", n // 2, {"fp64": "crashed", "fp16": "unsupported"}) for n in range(6)],
    run("Card 100", "2.0", 7, {"fp64": 30, "int8": "wrong_result"}, os="windows"),
    *[
        run("Able", version, 1, {"fp32": 100}, extensions=names)
        for version, names in {
            "23.9": ["cl_old", "cl_khr_fp16"],
            "23.10": ["cl_khr_fp16", "cl_khr_fp16_more", "cl_khr_fp16"],
            "23.11": None,
            "24.1": ["cl_khr_fp16", "cl_khr_fp16_more"],
        }.items()
    ],
    run("Vague", "nightly", 1, {"fp32": 100}, extensions=["cl_khr_fp16"]),
]


def pick(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


def test_a_model_has_its_drivers_newest_first_and_an_established_fastest(data, clbench):
    rows = data.show("nvidia card 10", metric="fp32")
    assert pick(rows, "driver_version", "machines", "fastest") == [
        ("1.11", 1, False),
        ("1.10", 6, False),
        ("1.9", 3, True),
    ]
    assert rows[1]["relative"] == pytest.approx(102.25 / 110)
    _, out, _ = clbench("show", "card 10", "--db", data.path)
    assert "Fastest driver: nvidia 1.9" in out
    assert ["fp32", "GFLOP/s", "110", "118", "102"] in [line.split() for line in out.splitlines()]


def test_a_report_has_percentiles_samples_and_flags(data, clbench):
    fp32, latency, fp16 = data.show(f"http://localhost/reports/{CURIOUS.record.report_id}")
    # The other machines' votes are 110, 105.5, 106, 103 and 104.
    assert (fp32["percentile"], fp32["flag"], len(fp32["samples"])) == (0, None, 5)
    assert (latency["percentile"], latency["flag"]) == (0, "outlier")
    assert (fp16["status"], fp16["value"], fp16["samples"]) == ("timeout", None, [])
    fast = data.show(str(REPORTS[5].record.report_id), metric="fp32")
    assert pick(fast, "value", "percentile") == [(pytest.approx(104), 40)]
    _, out, _ = clbench("show", CURIOUS.record.report_id, "--db", data.path)
    assert latency["flag_reason"] in out
    with pytest.raises(NotFound):
        data.show("0b0f6c0e-6f0e-4c3b-9d55-3d1f0d6f7a11")


def test_failures_count_machines_not_uploads(data):
    with data:
        assert pick(
            data.failures(), "model", "metric", "status", "machines", "runs", "ok_machines"
        ) == [
            ("Card 100", "fp64", "crashed", 3, 6, 1),
            ("Card 10", "fp16", "timeout", 1, 1, 0),
            ("Card 100", "int8", "wrong_result", 1, 1, 0),
        ]
        assert pick(data.failures(status="timeout"), "report_id") == [
            (str(CURIOUS.record.report_id),)
        ]
        assert pick(data.failures(os="windows"), "metric") == [("int8",)]


def test_extensions_say_since_when_and_until_when(data):
    keys = ("extension", "model", "missing_in", "since_version", "dropped_in", "reports")
    with data:
        assert pick(data.extensions(), *keys) == [
            ("cl_khr_fp16", "Able", None, "23.9", None, 3),
            ("cl_khr_fp16", "Vague", None, "nightly", None, 1),
            ("cl_khr_fp16_more", "Able", "23.9", "23.10", None, 2),
            ("cl_old", "Able", None, "23.9", "23.10", 1),
        ]
        assert len(data.extensions("cl_khr_fp16")) == 2
        assert pick(data.extensions("FP16", by="extension"), "models", "share") == [
            (2, 1),
            (1, 0.5),
        ]


@pytest.mark.parametrize("name", ["regressions", "coverage", "failures", "extensions"])
def test_an_empty_database_has_empty_listings(database, name):
    assert database.listing(name) == []


def test_a_server_gives_the_same_rows_as_a_file(data, server):
    remote = server.connect()
    remote.add_imports(REPORTS)
    with data, remote:
        for name, arguments in {
            "show": {"target": "Card 10"},
            "failures": {"model": "Card 100"},
            "extensions": {"model": "Able"},
            "compare": {"a": "driver=1.9", "b": "driver=1.10", "model": "Card 10"},
        }.items():
            assert remote.listing(name, **arguments) == data.listing(name, **arguments) != []
