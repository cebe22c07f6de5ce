import pytest

from clbench_aggregator import Invalid, NotFound
from clbench_aggregator.listings import sides
from clbench_aggregator.stats import sampled
from tests.stats.runs import fleet, run

POCL = {"platform": "Portable Computing Language", "type": "cpu"}
LINUX = {"extensions": ["cl_khr_fp64", "cl_khr_il"], "limits": {"max_samplers": 16, "bits": 64}}
WINDOWS = {"extensions": ["cl_khr_fp64", "cl_khr_d3d"], "limits": {"max_samplers": 32, "more": 1}}
OLD = run("Once", "1.0.0", 1, {"fp32": 100, "mem_read": 50, "launch_latency": 10}, kernel="5.15.0")
NEW = run("Once", "1.3", 1, {"fp32": 94, "mem_read": 49.6, "launch_latency": 5})
SLOW = run("Fast", "1.1", "hot", {"fp32": 100})
REPORTS = [
    SLOW,
    OLD,
    NEW,
    *fleet("Dual, Pro", "1.1", range(6), **LINUX),
    *fleet("Dual, Pro", "31.0", range(6), 0.96, os="windows", **WINDOWS),
    *fleet("Dual, Pro", "7", range(2), 0.1, platform="clvk"),
    *fleet("Fast", "1.1", range(9), 2),
    *fleet("Fast", "31.0", range(20, 24), 2, os="windows"),
    *fleet("Lone", "1.1", [1]),
    *[
        run(
            "Build",
            "3.1",
            1,
            {"build_time": ms * noise},
            platform_version=f"PoCL 3.1, LLVM {llvm}",
            **POCL,
        )
        for llvm, ms in (("14.0.6", 100), ("15.0.6", 1000))
        for noise in (0.99, 1, 1.01)
    ],
]


def kind(rows, wanted):
    return {row["name"]: row for row in rows if row["kind"] == wanted}


def test_one_machines_two_runs_show_a_six_percent_loss_and_what_else_changed(data):
    rows = data.compare(str(OLD.record.report_id), f"report={NEW.record.report_id}")
    fp32, read, latency = kind(rows, "metric").values()
    assert (fp32["basis"], fp32["verdict"]) == ("runs", "b is slower")
    assert fp32["low"] < fp32["ratio"] == pytest.approx(0.94)
    assert fp32["high"] < 1
    assert read["verdict"] == "no clear difference"
    assert (latency["ratio"], latency["verdict"]) == (pytest.approx(2), "b is faster")
    kernel = kind(rows, "setting")["kernel_version"]
    assert (kernel["a"], kernel["b"]) == ("5.15.0", "6.8.0")
    assert data.compare("driver=1.0.0", "1.3") == rows


def test_systems_are_paired_within_one_stack_with_their_extensions_and_limits(data):
    rows = data.compare("Dual, Pro,os=linux", "dual, os=Windows")
    row = kind(rows, "metric")["fp32"]
    assert (row["basis"], row["machines_a"]) == ("paired", 6)
    assert 0.94 < row["low"] < 0.96 < row["high"] < 0.98
    differences = {r["name"]: (r["a"], r["b"]) for r in rows if r["kind"] in ("extension", "limit")}
    assert differences == {
        "cl_khr_il": (True, False),
        "cl_khr_d3d": (False, True),
        "max_samplers": (16, 32),
    }


def test_sides_without_a_model_cover_each_model_that_both_have(data, monkeypatch):
    rows = [row for row in data.compare("linux", "Windows") if row["kind"] == "metric"]
    assert [(r["model"], r["basis"]) for r in rows] == [
        ("Dual, Pro", "paired"),
        ("Fast", "machines"),
    ]
    monkeypatch.setattr(sides, "MAX_MODELS", 1)
    with pytest.raises(Invalid, match="Dual, Pro; Fast"):
        data.compare("os=linux", "os=windows")


def test_models_and_stacks(data, monkeypatch):
    with data:
        row = kind(data.compare("Dual", "Fast", os="linux"), "metric")["fp32"]
        assert row["low"] < 2 < row["high"]
        assert (row["machines_a"], row["machines_b"]) == (6, 9)
        row = kind(data.compare("nvidia", "clvk"), "metric")["fp32"]
        assert (row["ratio"], row["basis"]) == (pytest.approx(0.1, rel=0.05), "runs")
        row = kind(data.compare("Lone", "Fast"), "metric")["fp32"]
        assert (row["verdict"], row["low"]) == ("too little data", None)
        monkeypatch.setattr(sampled, "SAMPLED_MACHINES", 4)
        assert kind(data.compare("Dual", "Fast"), "metric")["fp32"]["machines_b"] == 4


def test_an_outlier_is_compared_only_when_it_is_named(data):
    row = kind(data.compare("Fast", str(SLOW.record.report_id)), "metric")["fp32"]
    assert (row["ratio"], row["machines_a"]) == (pytest.approx(0.5, rel=0.05), 13)


def test_one_driver_under_two_llvm_versions(data, clbench):
    code, out, _ = clbench("compare", "llvm=14.0.6", "llvm=15.0.6", "--db", data.path)
    words = [line.split() for line in out.splitlines()]
    assert code == 0
    assert ["llvm_version", "14.0.6", "15.0.6"] in words
    [line] = [line for line in words if line[:1] == ["build_time"]]
    assert (line[4], line[-4:]) == ("0.100", ["runs", "b", "is", "slower"])


@pytest.mark.parametrize(
    ("side", "error", "words"),
    [
        ("Nothing", NotFound, "No model matches"),
        ("n", Invalid, "could be any of"),
        ("colour=red", Invalid, "cannot choose a side"),
        ("report=7", Invalid, "not a report's id"),
        ("driver=' OR 1=1 --", NotFound, "No results match"),
        ("driver=1.3", NotFound, "No model has results under both"),
    ],
)
def test_a_side_that_names_nothing_is_explained(data, side, error, words):
    with pytest.raises(error, match=words):
        data.compare("Fast", side)
