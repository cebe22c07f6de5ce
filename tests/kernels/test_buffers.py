import mmap
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clbench_kernels import passes
from clbench_kernels.arrays import array_bytes
from clbench_kernels.chase import ADDEND, FACTOR, iterate
from clbench_kernels.proof import Ring, run_sums, word
from clbench_kernels.traits import MIB, Traits
from clbench_kernels.transfer import page_aligned, transfer_bytes
from clbench_schemas.report import Device

GIB = 1024 * MIB


@pytest.mark.parametrize("start", [0, 1 << 29])
@pytest.mark.parametrize("operation", [passes.WRITE, passes.MUL, passes.ADD, passes.TRIAD])
def test_no_buffer_compresses(operation, start):
    index = np.arange(start, start + (1 << 18), dtype=np.uint32)
    data = operation.replay(word(index), word(index, passes.B_SALT)).tobytes()
    assert len(zlib.compress(data, 9)) > 0.95 * len(data)


@given(st.integers(1, 40), st.integers(1, 200))
def test_sums_by_differences_equal_plain_sums(run_words, runs):
    def product(index):
        return word(index) * word(index, 7)

    plain = product(np.arange(run_words * runs, dtype=np.uint32)).reshape(runs, -1)
    assert run_sums(product, run_words, runs).tolist() == plain.sum(1, dtype=np.uint32).tolist()


@given(st.integers(0, 2**32 - 1), st.integers(1, 50))
def test_a_ring_sums_past_its_end(first, rounds):
    tiles = word(np.arange(8 * 4, dtype=np.uint32)).reshape(8, 4)
    visited = (first + np.arange(3 * rounds).reshape(3, rounds)) % 8
    expected = tiles[visited].sum(axis=(1, 2), dtype=np.uint32)
    assert Ring(4, 8).sums(3, first, rounds).tolist() == expected.tolist()


def test_a_ring_over_4_gib_of_the_smallest_tiles_needs_no_table():
    tiles, first = 1 << 28, (1 << 28) - 300
    index = (4 * first + np.arange(2 * 255 * 4, dtype=np.uint32)) % (4 * tiles)
    expected = word(index).reshape(2, -1).sum(axis=1, dtype=np.uint32)
    assert Ring(4, tiles).sums(2, first, 255).tolist() == expected.tolist()


@given(st.integers(0, 300))
def test_jumping_ahead_equals_stepping(times):
    value = 5
    for _ in range(times):
        value = (value * FACTOR + ADDEND) % 2**32
    assert iterate(5, times) == value


def test_host_arrays_start_on_a_page():
    assert {page_aligned(words).ctypes.data % mmap.PAGESIZE for words in (1, 999, 1 << 20)} == {0}


def traits(host_free=64 * GIB, kind="gpu", shared=False, units=20, **limits):
    device = Device(type=kind, compute_units=units, shares_host_memory=shared, limits=limits)
    return Traits.of(device, host_free)


@pytest.mark.parametrize("limit_mb", [990, 497, 494, 128])
def test_no_buffer_is_over_the_allocation_limit(limit_mb):
    device = traits(max_mem_alloc_size=limit_mb * MIB, global_mem_size=16 * GIB)
    assert limit_mb * MIB / 2 <= array_bytes(device) <= limit_mb * MIB
    assert transfer_bytes(device) <= limit_mb * MIB


def test_shared_memory_is_bounded_by_what_the_host_has_free():
    device = traits(GIB, shared=True, max_mem_alloc_size=33 * GIB, global_mem_size=135 * GIB)
    assert device.device_budget_bytes == GIB / 2


def test_buffers_exceed_a_large_cache():
    limits = {"max_mem_alloc_size": 32 * GIB, "global_mem_size": 128 * GIB}
    device = traits(kind="cpu", units=8, global_mem_cache_size=96 * MIB, **limits)
    assert array_bytes(device) > 4 * 96 * MIB
