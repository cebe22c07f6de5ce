"""The whole suite keeps to a device's limits, on devices that are only described."""

from types import SimpleNamespace
from weakref import WeakSet

import pytest

from clbench_kernels import arrays, transfer
from clbench_kernels.passes import BLOCK_BYTES
from clbench_kernels.rig import UnsupportedError
from clbench_kernels.suite import plan
from clbench_kernels.traits import MIB, Traits
from clbench_schemas.catalogue import select
from clbench_schemas.report import Device

GIB = 1024 * MIB
LIMITS = {
    "global_mem_size": 3 * GIB,
    "max_mem_alloc_size": GIB,
    "max_work_group_size": 256,
    "local_mem_size": 32 * 1024,
    "image_support": 1,
    "image2d_max_width": 16384,
    "image2d_max_height": 16384,
}


def traits_of(facts=None, **limits):
    device = {"type": "gpu", "shares_host_memory": True, "limits": LIMITS | limits}
    return Traits.of(Device.model_validate(device | (facts or {})), host_free_bytes=3 * GIB)


class Allocation:
    def __init__(self, size_bytes):
        self.size_bytes = size_bytes


class Bookkeeper:
    """A rig that runs nothing, and notes the most memory that was ever held."""

    def __init__(self, traits):
        self.traits, self.peak_bytes = traits, 0
        self._held, self._shared = WeakSet(), {}

    def buffer(self, size_bytes):
        assert 0 < size_bytes <= self.traits.max_buffer_bytes
        self._held.add(allocation := Allocation(size_bytes))
        self.peak_bytes = max(self.peak_bytes, sum(held.size_bytes for held in self._held))
        return allocation

    def upload(self, array):
        return self.buffer(array.nbytes)

    def image(self, width, height):
        return self.buffer(16 * width * height)

    def pinned(self, words):
        return self.buffer(4 * words)

    def shared(self, key, make):
        if key not in self._shared:
            self._shared[key] = make()
        return self._shared[key]

    def launch(self, launch):
        assert launch.groups > 0
        assert launch.kernel.group <= self.traits.group

    load = launch
    read = write = duplicate = finish = lambda *_: None


@pytest.mark.parametrize(
    "traits",
    [
        traits_of(),
        traits_of({"type": "cpu"}),
        traits_of(max_work_group_size=1),
        traits_of(max_work_group_size=12, global_mem_size=96 * MIB, max_mem_alloc_size=24 * MIB),
        traits_of(image2d_max_width=0, image2d_max_height=0, global_mem_size=2**63 - 1),
    ],
    ids=["gpu", "cpu", "one item", "tiny", "nonsense"],
)
def test_all_buffers_together_fit_the_budget(traits, monkeypatch):
    rig = Bookkeeper(traits)
    monkeypatch.setattr(transfer, "page_aligned", rig.pinned)
    for metric in select(full=True):
        try:
            rivals = [variant.start(rig) for variant in plan(metric, traits)[:3]]
        except UnsupportedError:
            continue
        for job in rivals:
            assert job.prepare(1) > 0
        del rivals, job
    assert traits.device_budget_bytes / 2 < rig.peak_bytes <= traits.device_budget_bytes


def test_a_group_fits_the_first_dimension_too():
    assert traits_of(max_work_group_size=512, max_work_item_sizes_0=96).group == 64


@pytest.mark.parametrize(
    ("metric", "local_bytes"),
    [("fft", 16384), ("histogram_equalisation", 1024), ("local_read", 1024)],
)
def test_too_little_local_memory_is_no_fault_of_the_driver(metric, local_bytes):
    with pytest.raises(UnsupportedError, match="local memory"):
        plan(metric, traits_of(local_mem_size=local_bytes))


@pytest.mark.parametrize("metric", ["fp16", "fp16_fp32", "roofline_fp16"])
def test_half_that_was_never_advertised_blames_no_driver(metric):
    nvidia = {"platform": "NVIDIA CUDA", "compute_capability": "6.1"}
    assert all(variant.optional for variant in plan(metric, traits_of(nvidia)))
    assert not plan(metric, traits_of({"extensions": ["cl_khr_fp16"]}))[0].optional


@pytest.mark.parametrize(
    ("launch_seconds", "bytes_per_second", "is_filled"),
    [(1e-4, 1e9, True), (0.008, 1e10, True), (0.0, 4e6, False)],
    ids=["usual", "slow driver", "emulator"],
)
def test_only_an_emulator_keeps_a_small_buffer(
    launch_seconds, bytes_per_second, is_filled, monkeypatch
):
    launches = []
    monkeypatch.setattr(arrays, "time", SimpleNamespace(perf_counter=lambda: sum(launches)))

    def fill(span):
        launches.append(launch_seconds + len(span) * BLOCK_BYTES / bytes_per_second)

    blocks, _ = arrays.fill_gently(8192, fill)
    assert (blocks == 8192) is is_filled
    assert max(launches) < 0.1
