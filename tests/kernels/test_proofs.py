"""Honest devices get a score from every metric; a driver that skips any work gets none."""

import re
import weakref
from collections import Counter
from dataclasses import replace

import pyopencl as cl
import pytest

from clbench_client.measure import programs, rules
from clbench_client.measure.opencl_rig import OpenCLRig
from clbench_kernels.job import KernelJob
from clbench_kernels.rig import WrongResultError
from clbench_kernels.suite import plan
from clbench_schemas.catalogue import GROUPS, METRICS, select

# Intel's compiler logs something for every build.
pytestmark = pytest.mark.filterwarnings("ignore::pyopencl.CompilerWarning")

OPTIONAL = {"fp64", "fp16", "fp16_fp32", "image_read", "launch_latency", *GROUPS["matrix"]}
# Rooflines differ only in the number type, which the compute metrics cover.
EVERY = [m for m in select(full=True) if m == "roofline_fp32" or not m.startswith("roofline")]
# One metric for each kind of job.
KINDS = [
    "fp32",
    "int8",
    "mem_read",
    "mem_write",
    "stream_triad",
    "cache_read",
    "local_read",
    "mem_latency",
    "bandwidth_curve",
    "histogram_equalisation",
    "sgemm",
]
LOOPING = ["fp32", "int32", "int8", "cache_read", "local_read", "mem_latency", "roofline_fp32"]


@pytest.fixture(autouse=True)
def small_samples(request, monkeypatch):
    monkeypatch.setattr(rules, "MAX_SAMPLE_SECONDS", 0.002)
    # A fault must show at two groups of 41 rounds, however fast or busy this machine is.
    if "honest" not in request.node.name:
        monkeypatch.setattr(rules, "next_size", lambda *_: 82)


def assert_no_score(result):
    assert result.status == "wrong_result", result
    assert (result.value, result.seconds, result.tried, result.points) == (None,) * 4


@pytest.mark.parametrize("metric", EVERY)
def test_an_honest_device_gets_a_score(bench, metric):
    result = bench.run(metric)
    if result.status == "unsupported" and metric in OPTIONAL:
        assert result.reason
        return
    assert (result.status, result.reason) == ("ok", None)
    assert len(result.curve) > 5 if METRICS[metric].x_unit else result.value > 0


@pytest.mark.parametrize("metric", ["fp32", "int16", "mem_write", "mem_read_strided", "fft"])
def test_the_forms_for_a_gpu_are_right_too(new_bench, metric):
    result = new_bench(type="gpu").run(metric)
    assert (result.status, result.reason) == ("ok", None)
    assert result.variant in (result.tried or [result.variant])


@pytest.mark.parametrize(
    "metric", [*KINDS, "host_to_device", "device_to_host", "launch_roundtrip", "build_time"]
)
def test_no_launch(bench, monkeypatch, metric):
    monkeypatch.setattr(cl, "enqueue_nd_range_kernel", lambda queue, *_: cl.enqueue_marker(queue))
    bench._rig.release()
    assert_no_score(bench.run(metric))


@pytest.mark.parametrize("metric", KINDS)
def test_one_timed_launch_is_dropped(bench, monkeypatch, metric):
    """Every sample before it was honest, and left the right output behind."""
    real_run, runs = KernelJob.run, Counter()

    def run(job):
        runs[job] += 1
        # One tiny sample, then the two of a trial.
        if runs[job] == 3:
            job.launches = job.launches[1:]
        real_run(job)

    monkeypatch.setattr(KernelJob, "run", run)
    assert_no_score(bench.run(metric))


def spoil_launches(monkeypatch, change):
    """Change only a job's own launches: the buffers are filled honestly."""
    real_run = KernelJob.run

    def run(job):
        job.launches = [change(launch) for launch in job.launches]
        real_run(job)

    monkeypatch.setattr(KernelJob, "run", run)


@pytest.mark.parametrize("share", [0.5, 0.99])
@pytest.mark.parametrize("metric", ["fp32", "mem_read", "mem_write", "cache_read", "sobel"])
def test_some_work_items_never_run(bench, monkeypatch, metric, share):
    spoil_launches(monkeypatch, lambda it: replace(it, groups=max(int(it.groups * share), 1)))
    assert_no_score(bench.run(metric))


@pytest.mark.parametrize("fewer", [lambda n: n - 1, lambda n: n - 6, lambda n: n // 2, lambda n: 1])
@pytest.mark.parametrize("metric", LOOPING)
def test_fewer_rounds(bench, monkeypatch, metric, fewer):
    """Six fewer bring every chain's cycle back to the very same state."""
    spoil_launches(
        monkeypatch, lambda it: replace(it, args=(*it.args[:-1], max(fewer(it.args[-1]), 1)))
    )
    assert_no_score(bench.run(metric))


def miscompile(monkeypatch, pattern, replacement):
    real_source, changed = programs.program_source, []

    def program_source(kernels):
        source, count = re.subn(pattern, replacement, real_source(kernels))
        changed.append(count)
        return source

    monkeypatch.setattr(programs, "program_source", program_source)
    return changed


@pytest.mark.parametrize(
    ("metric", "kind", "pattern", "replacement"),
    [
        ("fp32", "cpu", r"s < STEPS; s\+\+", "s < STEPS - 2; s++"),
        ("int32", "gpu", "round < rounds", "round < (item % 2 ? 1 : rounds)"),
        ("stream_copy", "cpu", r"(#define VALUE a\[i\]\n(?:#define .*\n)*#define STORE) .*", r"\1"),
        ("sobel", "cpu", r"2 \* AT\(2, 1\)", "AT(2, 1)"),
        ("particles", "cpu", "other = 0", "other = 100"),
    ],
)
def test_a_miscompiled_kernel(new_bench, monkeypatch, metric, kind, pattern, replacement):
    changed = miscompile(monkeypatch, pattern, replacement)
    assert_no_score(new_bench(type=kind).run(metric))
    assert any(changed)


def test_unfused_arithmetic_that_flushes_to_zero_passes(new_bench, monkeypatch):
    monkeypatch.setenv("PYOPENCL_BUILD_OPTIONS", "-cl-denorms-are-zero")
    miscompile(monkeypatch, r"\A", "#pragma OPENCL FP_CONTRACT OFF\n")
    assert new_bench().run("fp32").status == "ok"


@pytest.mark.parametrize("metric", GROUPS["transfer"])
def test_one_short_copy(bench, monkeypatch, metric):
    assert bench.run(metric).status == "ok"
    real_copy, large = cl.enqueue_copy, []

    def copy(queue, target, source, **options):
        host = source if isinstance(target, cl.Buffer) else target
        if host.nbytes >= 1 << 16:
            large.append(host.nbytes)
            if len(large) == 3:
                target, source = (part[:-1] if part is host else part for part in (target, source))
        return real_copy(queue, target, source, **options)

    monkeypatch.setattr(cl, "enqueue_copy", copy)
    assert_no_score(bench.run(metric))


@pytest.mark.parametrize(
    "stamps",
    [
        lambda queued, started, ended: (0, 0, 0),
        lambda queued, started, ended: (0, 2, 3),
        lambda queued, started, ended: (ended, started, queued),
        lambda queued, started, ended: (queued // 42, started // 42, ended // 42),
    ],
)
def test_a_false_event_clock_costs_only_launch_latency(bench, monkeypatch, stamps):
    real = OpenCLRig.launch_profiled

    def launch_profiled(rig, launch):
        true = real(rig, launch)
        return type(true)(*stamps(*true))

    monkeypatch.setattr(OpenCLRig, "launch_profiled", launch_profiled)
    result = bench.run("launch_latency")
    assert (result.status, result.value) == ("unsupported", None)
    assert bench.run("launch_roundtrip").status == "ok"


def test_vendor_code_that_fails_blames_no_driver(new_bench):
    """This device has no such instructions, whatever it is called."""
    posing = new_bench(name="gfx1030")
    result = posing.run("int8")
    assert (result.status, result.reason) == ("ok", None)
    assert not any("sdot4" in name for name in result.tried)


def test_one_form_that_does_not_build_leaves_the_others(new_bench, monkeypatch):
    miscompile(monkeypatch, "#define ACCUMULATE 1", "#error /home/someone/secret")
    result = new_bench().run("int32")
    assert result.status == "ok"
    assert "accumulate" in result.reason
    assert "secret" not in result.reason


def test_a_kernel_limit_below_the_devices_is_obeyed(new_bench, monkeypatch):
    real_launch, groups = cl.enqueue_nd_range_kernel, []

    def launch(queue, kernel, items, group):
        groups.append(group[0])
        return real_launch(queue, kernel, items, group)

    monkeypatch.setattr(cl.Kernel, "get_work_group_info", lambda *_: 64)
    monkeypatch.setattr(cl, "enqueue_nd_range_kernel", launch)
    assert new_bench(type="gpu").run("int32").status == "ok"
    assert max(groups) == 64


def test_a_finished_test_holds_no_memory_when_the_next_allocates(bench):
    assert bench.run("sobel").status == "ok"
    batch = weakref.ref(bench._rig._loaded)
    bench._rig.buffer(4)
    assert batch() is None


@pytest.fixture(scope="module")
def rig(new_bench, opened):
    """Without a bench to shrink them on demand, groups must be small enough for any driver."""
    return new_bench(limits=opened[1]["limits"] | {"max_work_group_size": 16})._rig


def test_a_long_chase_stays_within_llvmpipes_loop_limit(rig):
    job = plan("latency_curve", rig.traits)[0].start(rig)
    job.prepare(200_000)
    assert [launch.args[-1] for launch in job.launches] == [65535] * 3
    job.run()
    job.check()


def test_rivals_that_share_a_buffer_do_not_fail_each_other(rig):
    variant = plan("mem_write", rig.traits)[0]
    first, rival = variant.start(rig), variant.start(rig)
    for job in (first, rival, first):
        job.prepare(8)
        job.run()
        job.check()
    rival.prepare(8)
    with pytest.raises(WrongResultError, match="checksums are wrong"):
        rival.check()
