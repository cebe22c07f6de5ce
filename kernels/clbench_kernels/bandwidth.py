"""The metrics that stream through memory: reads, writes, the STREAM kernels and images."""

from dataclasses import replace
from functools import partial

import numpy as np

from clbench_kernels import passes
from clbench_kernels.arrays import Arrays, array_bytes, fill_gently, shared_arrays
from clbench_kernels.job import KernelJob, Variant
from clbench_kernels.passes import BLOCK_BYTES, BLOCK_WORDS, READ, WRITE, Pass, block_sums
from clbench_kernels.proof import Ledger, require_equal
from clbench_kernels.rig import Launch, Memory, Rig, UnsupportedError
from clbench_kernels.traits import MIB, Traits, floor_power_of_two

OPERATIONS = {
    "mem_read": READ,
    "mem_write": WRITE,
    "mem_read_strided": READ,
    "mem_write_strided": WRITE,
    "stream_copy": passes.COPY,
    "stream_mul": passes.MUL,
    "stream_add": passes.ADD,
    "stream_triad": passes.TRIAD,
    "stream_dot": passes.DOT,
}
# One launch may go round the buffer, which spares the gaps between several.
MAX_LAPS, MAX_LAUNCH_BLOCKS = 32, 6 << 16
PIXEL_WORDS = 4
MAX_IMAGE_BYTES = 1024 * MIB


class PassJob(KernelJob):
    """Each launch goes on where the last ended, so it never finds its data in a cache."""

    def __init__(self, rig: Rig, form: Pass, buffers: tuple[Memory, ...], blocks: int) -> None:
        self.max_size = min(MAX_LAPS * blocks, MAX_LAUNCH_BLOCKS)
        # Every lap of a launch has slots of its own, so that no two groups share one.
        self._places = blocks + self.max_size
        super().__init__(rig, self._places * form.groups_per_block)
        self._form, self._buffers, self._blocks = form, buffers, blocks
        self._spans: list[tuple[range, int]] = []
        self.size_bytes = blocks * BLOCK_BYTES

    def salt(self) -> int:
        return 0

    def plan(self, size: int) -> tuple[list[Launch], float]:
        start = self._spans[-1][0].stop % self._blocks if self._spans else 0
        span, salt = range(start, start + size), self.salt()
        self._spans.append((span, salt))
        launch = self._form.launch(self.ledger.buffer, self._buffers, span, salt, self._blocks)
        return [launch], size * self._form.operation.block_bytes_moved

    def check(self) -> None:
        visits, salts = np.zeros((2, self._places), np.uint32)
        for span, salt in self._spans:
            visits[span.start : span.stop] += 1
            salts[span.start : span.stop] += salt
        sums = np.resize(block_sums(self._form.operation, self._blocks), self._places)
        found = self.ledger.totals(self._form.groups_per_block)
        require_equal(found, visits * sums + salts * BLOCK_WORDS, "block checksums")


class BufferJob(PassJob):
    def __init__(self, form: Pass, rig: Rig) -> None:
        self._arrays = shared_arrays(rig)
        super().__init__(rig, form, self._arrays.buffers, self._arrays.blocks)
        self._checked = 0

    def salt(self) -> int:
        return self._arrays.new_salt() if self._form.operation.stores else 0

    def check(self) -> None:
        super().check()
        if not self._form.operation.stores:
            return
        # The ledger shows what was computed; this shows that it reached memory. Rival forms
        # share the buffer, so what was stored before the last check may be gone.
        salts = np.zeros(self._blocks, np.uint32)
        for span, salt in self._spans[self._checked :]:
            salts[span.start : span.stop] = salt
            salts[: max(span.stop - self._blocks, 0)] = salt
        self._checked = len(self._spans)
        written = np.flatnonzero(salts)
        found = self._arrays.sums(self._buffers[-1], int(written[-1]) + 1)
        expected = block_sums(self._form.operation, self._blocks, salts)
        require_equal(found[written], expected[written], "stored blocks")


def _forms(metric: str, traits: Traits) -> list[Pass]:
    operation, group = OPERATIONS[metric], traits.group
    native, strided = Pass.native(operation, traits), metric.endswith("_strided")
    if traits.loops_over_vectors:
        if strided:
            return [Pass(operation, 1, BLOCK_WORDS, 1, strided=True)]
        if operation.stores:
            return [native, replace(native, nontemporal=True)]
        return [native, replace(native, streams=8 // operation.buffers_read)]
    if strided:
        groups = dict.fromkeys([group, min(group, 32)])
        return [Pass(operation, 1, 64, each, strided=True) for each in groups]
    # Some GPUs coalesce only single words.
    found = [replace(native, steps=4), native, Pass(operation, 1, 16, group)]
    return traits.shortlist(found, 2 if operation in (READ, WRITE) else 1)


def variants(metric: str, traits: Traits) -> list[Variant]:
    helpers = Arrays.kernels(traits)
    forms = dict.fromkeys(form.coarse() for form in _forms(metric, traits))
    return [
        Variant(form.name, (*helpers, form.kernel), partial(BufferJob, form), form.nontemporal)
        for form in forms
    ]


def _pixel(traits: Traits, width: int) -> str:
    """Where pixel i lies: in rows for a CPU, in 8 x 8 tiles for a GPU's texture cache."""
    if traits.is_cpu:
        return f"(int2)(i % {width}, i / {width})"
    tiles = width // 8
    return f"(int2)(i % 8 + i / 64 % {tiles} * 8, i / 8 % 8 + i / {64 * tiles} * 8)"


def image_variants(metric: str, traits: Traits) -> list[Variant]:
    if traits.image_size is None:
        raise UnsupportedError("not advertised by the driver")
    width, max_height = (floor_power_of_two(min(side, 8192)) for side in traits.image_size)
    row_bytes = 4 * PIXEL_WORDS * width
    height = max(min(min(array_bytes(traits), MAX_IMAGE_BYTES) // row_bytes, max_height), 8)
    blocks, pixel, group = height * row_bytes // BLOCK_BYTES, _pixel(traits, width), traits.group
    store = (("STORE_PIXEL", "1"), ("STORE", f"write_imageui(c, {pixel}, v)"))
    load = (("PIXEL", "1"), ("VALUE", f"read_imageui(a, exact, {pixel})"))
    writer = Pass(WRITE, PIXEL_WORDS, 16, group, overrides=store).coarse()

    def filled_image(rig: Rig) -> tuple[Memory, int]:
        image, ledger = rig.image(width, height), Ledger(rig, blocks * writer.groups_per_block)

        def fill(span: range) -> None:
            rig.launch(writer.launch(ledger.buffer, (image,), span))
            ledger.wait()

        return image, fill_gently(blocks, fill)[0]

    def start(form: Pass, rig: Rig) -> PassJob:
        image, filled = rig.shared("image", lambda: filled_image(rig))
        return PassJob(rig, form, (image,), filled)

    readers = [Pass(READ, PIXEL_WORDS, steps, group, overrides=load).coarse() for steps in (16, 4)]
    readers = traits.shortlist(list(dict.fromkeys(readers)))
    return [Variant(f.name, (writer.kernel, f.kernel), partial(start, f)) for f in readers]
