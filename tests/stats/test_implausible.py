import pytest

from clbench_aggregator.identity import identify
from clbench_aggregator.stats.implausible import implausible
from clbench_schemas.report import Report
from tests.importers.samples import CORPUS, needs_corpus, rows
from tests.reports import report, result
from tests.servers import stored

H100 = {
    "name": "NVIDIA H100 80GB HBM3",
    "compute_units": 132,
    "clock_mhz": 1980,
    "compute_capability": "9.0",
}
H100_FIGURES = {
    **{"fp64": 33_400, "fp32": 66_000, "fp16": 130_000, "int64": 8_100, "int8": 133_000},
    **{"matrix_fp16": 950_000, "matrix_fp8": 1_900_000, "matrix_int8": 1_900_000},
    **{"mem_read": 4_650, "mem_write_strided": 314, "cache_read": 33_000, "local_read": 33_000},
    **{"host_to_device_pinned": 55, "bidirectional_pinned": 100, "sobel": 1_500_000},
    **{"launch_latency": 4, "launch_roundtrip": 9, "mem_latency": 300, "sgemm": 55_000},
}
ZEN = {
    "name": "cpu-AMD EPYC",
    "type": "cpu",
    "platform": "Portable Computing Language",
    "compute_units": 2,
    "clock_mhz": 2596,
}
CARRIZO = {
    "name": "CARRIZO (carrizo, LLVM 15.0.7)",
    "platform": "Clover",
    "compute_units": 6,
    "clock_mhz": 626,
}
CLVK = {"platform": "clvk", "compute_units": 1, "clock_mhz": 0}


def judge(values, device=None, **fields):
    record = Report.model_validate(report(values, device, **fields))
    return implausible(record, identify(record.device, record.host))


@pytest.mark.parametrize(
    ("device", "values"),
    [
        (H100, H100_FIGURES),
        # A successor with half as many units again, each twice as fast.
        (
            H100 | {"compute_units": 200, "compute_capability": "14.0"},
            {metric: 3 * value for metric, value in H100_FIGURES.items()},
        ),
        (ZEN, {"fp32": 500, "int16": 1800, "int8": 4000, "mem_read": 85, "cache_read": 1000}),
        (ZEN | {"compute_units": 1, "clock_mhz": 800}, {"fp32": 360, "mem_read": 85}),
        ({"name": "QUALCOMM Adreno(TM)", "compute_units": 3, "clock_mhz": 1}, {"fp32": 1386}),
        ({"name": "Intel(R) HD Graphics 630", "compute_units": 24, "clock_mhz": 0}, {"fp32": 440}),
        ({"name": "Intel(R) HD Graphics", "compute_units": 20, "clock_mhz": 200}, {"fp32": 376}),
        (
            CLVK,
            {"fp32": 12_420, "int32": 6201, "fp16": 18_630, "mem_read": 12.6, "local_read": 6001},
        ),
        # A driver that emulates one type, or a run of just two tests, is slow and not false.
        (None, {"fp32": 10, "int32": 500, "int16": 600, "fp64": 0.5}),
        (None, {"fp32": 1000, "fp64": 10, "int64": 10}),
        (None, {"fp32": 1, "int32": 500}),
    ],
)
def test_honest_results_pass(device, values):
    assert judge(values, device) == {}


@pytest.mark.parametrize(
    ("device", "values", "words"),
    [
        (CARRIZO, {"fp32": 71_360}, "6 compute units at 626 MHz"),
        (CARRIZO, {"mem_read": 3521}, "3,521 GB/s"),
        (H100, {"fp32": 660_000}, "132 compute units"),
        (ZEN, {"fp32": 5000}, "2 CPU threads"),
        (CLVK, {"fp32": 1e8}, "any device"),
        (CLVK, {"fp32": 300_000, "int32": 500, "fp64": 30}, "600 times int32"),
        (CLVK, {"mem_read": 9000, "mem_write": 60, "stream_copy": 70}, "times stream_copy"),
        (None, {"launch_roundtrip": 0.001}, "too short"),
    ],
)
def test_impossible_results_say_why(device, values, words):
    assert words in judge(values, device)[next(iter(values))]


def test_a_curve_is_judged_by_its_highest_point():
    points = [
        {"x": x, "work": result("fp32", value)["work"], "seconds": [0.01]}
        for x, value in ((1, 70), (100, 1e6))
    ]
    curve = {"metric": "roofline_fp32", "status": "ok", "points": points}
    assert list(judge(None, results=[curve])) == ["roofline_fp32"]


def test_a_false_kernel_takes_the_run_with_it_but_a_false_copy_or_event_does_not():
    honest = {"fp32": 224, "mem_read": 17, "host_to_device": 4, "launch_roundtrip": 30}
    reasons = judge(honest | {"fp32": 71_360, "fp16": "unsupported"}, CARRIZO)
    assert set(reasons) == set(honest)
    assert "impossible fp32 of 71,360" in reasons["mem_read"]
    odd = {"host_to_device": 2_684_354, "launch_latency": 15_000}
    assert set(judge(honest | odd, CARRIZO)) == set(odd)


def test_it_is_never_ranked_even_as_the_only_result_of_its_model(database):
    database.add_imports([stored(report({"fp32": 71_360, "mem_read": 17}, CARRIZO), 1)])
    assert database.leaderboard(metric="all") == []
    assert [row["flag"] for row in database.outliers()] == ["implausible"] * 2


@needs_corpus
def test_of_all_real_outputs_only_the_run_whose_kernels_did_not_run_is_implausible():
    files = [path for path in CORPUS.glob("*/**/*") if path.is_file()]
    flagged = {path.name for path in files for row in rows(path.read_bytes()) if row["implausible"]}
    assert len(files) > 100
    assert flagged == {"carrizo-linux-clover.txt"}
