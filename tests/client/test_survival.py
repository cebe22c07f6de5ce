"""Real workers on a real driver, made to hang, crash and lie."""

import json
import signal
import time
from types import SimpleNamespace

import psutil
import pytest

from clbench_client import cli, supervise
from clbench_client.worker.handle import Worker
from tests.waiting import wait_for

MIB = 1024 * 1024
GPU = 4


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def hanging(inject, tmp_path, monkeypatch):
    """A file that appears when the driver hangs. Only then do deadlines become short, so that
    a loaded machine is never taken for a hung one."""
    flag = tmp_path / "hanging"
    real_receive = Worker.receive

    def receive(worker, patience_seconds, *_):
        assert patience_seconds < 30
        wait_for(lambda: flag.exists() or not worker._messages.empty())
        if worker._messages.empty():
            time.sleep(0.1)
        if worker._messages.empty():
            flag.unlink()
        return real_receive(worker, 0.1)

    monkeypatch.setattr(Worker, "receive", receive)
    return flag


def test_each_fault_costs_one_test(inject, measure, hanging, home):
    faults = {"fp32": "segfault", "int32": "hang", "int24": "lie", "int16": "error"}
    inject(launch=faults, hanging=hanging)
    run = measure("fp32,int32,int24,int16,launch_roundtrip")
    assert run.statuses == {
        "fp32": "crashed",
        "int32": "timeout",
        "int24": "wrong_result",
        "int16": "error",
        "launch_roundtrip": "ok",
    }
    assert "Segmentation fault" in run.results["fp32"]["reason"]
    for metric in faults:
        assert run.results[metric]["reason"]
        assert "seconds" not in run.results[metric]
    [log] = home.glob("logs/*")
    assert "Segmentation fault" in log.read_text()


def test_a_crash_while_building_ahead_is_not_blamed_on_the_running_test(
    inject, measure, monkeypatch
):
    monkeypatch.setattr(supervise, "BUILD_AHEAD_CORES", 1)
    inject(ahead="segfault", facts={"type": GPU, "host_unified_memory": 0})
    run = measure("launch_roundtrip,matrix_fp8")
    assert run.statuses["launch_roundtrip"] == "ok"
    assert "Trying it again" in run.text


def test_a_crash_in_vendor_code_falls_back_to_the_portable_kernel(inject, measure):
    inject(vendor_code="segfault", facts={"extensions": "cl_arm_integer_dot_product_int8"})
    assert measure("int8").statuses == {"int8": "ok"}


def test_a_lost_device_ends_its_tests(inject, measure, tmp_path):
    inject(launch={"launch_roundtrip": "segfault"}, lost=tmp_path / "lost")
    run = measure("launch_roundtrip,build_time")
    assert run.statuses == {"launch_roundtrip": "crashed", "build_time": "error"}
    assert "no longer lists" in run.results["build_time"]["reason"]


def test_a_device_that_only_hangs_is_given_up(inject, measure, hanging, monkeypatch):
    monkeypatch.setattr(supervise, "MAX_TIMEOUTS_IN_A_ROW", 1)
    inject(launch={"launch_roundtrip": "hang"}, hanging=hanging)
    run = measure("launch_roundtrip,build_time")
    assert run.statuses["launch_roundtrip"] == "timeout"
    assert run.results["build_time"]["reason"].startswith("not run")


@pytest.mark.parametrize("fault", ["segfault", "hang", "error"])
def test_a_bad_platform_does_not_hide_the_next(fault, inject, submit, hanging, real_device):
    inject(listing=fault, hanging=hanging)
    run = submit("--list-devices")
    assert run.code == 0
    assert real_device.facts["name"].strip() in run.text
    assert "--doctor" in run.err


@pytest.fixture
def stuck(inject, launch, tmp_path):
    """A real client that has measured one test and hangs in the next, and its workers."""
    flag = tmp_path / "stuck"
    inject(launch={"build_time": "hang"}, hanging=flag)
    only = "launch_roundtrip,build_time"
    client = launch("--no-upload", "--json", "-", "--device", 0, "--only", only, "--timeout", 600)
    wait_for(flag.exists)
    workers = psutil.Process(client.pid).children(recursive=True)
    assert workers
    return client, workers


def test_ctrl_c_keeps_the_results_and_leaves_no_process(stuck, home):
    client, workers = stuck
    client.send_signal(signal.SIGINT)
    out, err = client.communicate(timeout=30)
    assert client.returncode == 130
    assert b"Traceback" not in err
    [report] = json.loads(out)
    assert [(r["metric"], r["status"]) for r in report["results"]] == [("launch_roundtrip", "ok")]
    assert json.loads((home / "reports" / f"{report['report_id']}.json").read_text()) == report
    assert not (home / "journal.jsonl").exists()
    wait_for(lambda: all(map(is_gone, workers)), 10)


def test_a_signal_that_arrives_twice_does_not_cut_the_keeping_short(monkeypatch):
    handlers, clock = {}, iter([0, 0, 0.01, 5, 5])
    monkeypatch.setattr(signal, "getsignal", lambda _: signal.SIG_DFL)
    monkeypatch.setattr(signal, "signal", handlers.__setitem__)
    monkeypatch.setattr(cli, "time", SimpleNamespace(monotonic=clock.__next__))
    cli._prepare_process()

    def interrupts(number):
        try:
            handlers[number](number, None)
        except KeyboardInterrupt:
            return True
        return False

    signals = [signal.SIGINT, signal.SIGTERM, signal.SIGINT]
    assert list(map(interrupts, signals)) == [True, False, True]


def test_after_the_machine_died_that_test_is_skipped_unless_asked(
    stuck, inject, measure, home, monkeypatch
):
    client, workers = stuck
    client.kill()
    client.wait()
    wait_for(lambda: all(map(is_gone, workers)), 10)
    monkeypatch.setattr(psutil, "boot_time", lambda: time.time() + 3600)
    monkeypatch.setattr("clbench_client.cli.select", lambda *_, **__: ["build_time"])
    inject()

    run = measure("latency")
    assert "the machine went down during build_time" in run.text
    assert run.statuses == {"build_time": "crashed"}
    assert run.results["build_time"]["reason"].startswith("skipped")
    kept = [json.loads(path.read_text())["results"] for path in home.glob("reports/*")]
    assert ["ok", "crashed"] in [[result["status"] for result in results] for results in kept]

    assert measure("latency", "--retry").statuses == {"build_time": "ok"}
    assert "build_time" not in (home / "skipped.json").read_text()


# As the boards' own drivers report them.
BOARDS = {
    "Tegra X1": (990 * MIB, 3962 * MIB, 0, 48 * 1024, 1024),
    "Quadro M1000M": (497 * MIB, 1990 * MIB, 96 * 1024, 48 * 1024, 1024),
    "Mali-T860": (518_031_360, 2_072_125_440, 256 * 1024, 32 * 1024, 256),
}
LIMITS = (
    "max_mem_alloc_size",
    "global_mem_size",
    "global_mem_cache_size",
    "local_mem_size",
    "max_work_group_size",
)


@pytest.mark.parametrize("board", BOARDS)
def test_the_limits_of_small_boards_are_kept(board, inject, measure):
    limits = dict(zip(LIMITS, BOARDS[board], strict=True))
    inject(facts={"name": board, **limits})
    run = measure("mem_read")
    assert run.statuses == {"mem_read": "ok"}
    assert run.report["device"]["limits"].items() >= limits.items()
    assert 0 < run.results["mem_read"]["size_bytes"] <= limits["global_mem_size"] / 2
