"""Copies between host and device. Every timed copy lands on different data, and is checked."""

import mmap
from functools import partial

import numpy as np

from clbench_kernels.arrays import Arrays, fitting_bytes
from clbench_kernels.job import Job, Variant
from clbench_kernels.passes import BLOCK_BYTES, BLOCK_WORDS, WRITE, block_sums
from clbench_kernels.proof import require_equal, word
from clbench_kernels.rig import Rig, Words
from clbench_kernels.traits import MIB, Traits

PAGE_WORDS = mmap.PAGESIZE // 4
# The host sends the words under a salt that no overwriting uses.
SENT_SALT = 0


def transfer_bytes(traits: Traits) -> int:
    """Past a host's caches, yet quick to pin. There are two on the device and four on the host."""
    wanted = min(max(128 * MIB, 4 * traits.cache_bytes), traits.host_budget_bytes // 24)
    return fitting_bytes(traits, min(wanted, 512 * MIB), budget_share=24)


def page_aligned(words: int) -> Words:
    """Some drivers copy ten times slower from memory that does not start on a page."""
    spare = np.empty(words + PAGE_WORDS, np.uint32)
    start = -spare.ctypes.data % mmap.PAGESIZE // 4
    return spare[start : start + words]


class TransferJob(Job):
    # Long enough that the host's side of a copy does not stay in its caches.
    min_seconds = 0.02

    def __init__(self, sends: bool, receives: bool, pinned: bool, rig: Rig) -> None:
        self._rig, self._sends, self._receives = rig, sends, receives
        size_bytes = transfer_bytes(rig.traits)
        self._arrays = rig.shared("transfer", lambda: Arrays(rig, size_bytes, (0, 0)))
        self._inbox, self._outbox = self._arrays.buffers
        self.max_size, self.size_bytes = self._arrays.blocks, self._arrays.size_bytes
        if sends:
            self._source = rig.shared(("source", pinned), lambda: self._host_array(pinned))
        if receives:
            self._sink = rig.shared(("sink", pinned), lambda: self._host_array(pinned))
        self._blocks = self._salt = 0
        self._word = np.empty(1, np.uint32)

    def _host_array(self, pinned: bool) -> Words:
        """Filled from the device, which also touches every page before the clock runs."""
        array = (self._rig.pinned if pinned else page_aligned)(self._arrays.size_bytes // 4)
        self._arrays.overwrite(self._outbox, self._arrays.blocks, SENT_SALT)
        self._rig.read(self._outbox, array)
        return array

    def prepare(self, size: int) -> float:
        self._blocks, self._salt = size, self._arrays.new_salt()
        if self._sends:
            self._arrays.overwrite(self._inbox, size, self._salt)
        if self._receives:
            self._arrays.overwrite(self._outbox, size, self._salt)
        return size * BLOCK_BYTES * (self._sends + self._receives)

    def run(self) -> None:
        words = self._blocks * BLOCK_WORDS
        if self._sends and self._receives:
            self._rig.exchange(self._source[:words], self._inbox, self._outbox, self._sink[:words])
        elif self._sends:
            self._rig.write(self._source[:words], self._inbox)
        else:
            self._rig.read(self._outbox, self._sink[:words])
        if self._sends:
            # A write may return once the driver has its own copy.
            self._rig.read(self._inbox, self._word)

    def collect(self, host_seconds: float) -> float:
        if self._sends:
            arrived = self._arrays.sums(self._inbox, self._blocks)
            require_equal(arrived, self._expected(SENT_SALT), "sent blocks")
        if self._receives:
            # The last word of every page now; every word of the last copy in `check`.
            ends = slice(PAGE_WORDS - 1, self._blocks * BLOCK_WORDS, PAGE_WORDS)
            index = np.arange(ends.start, ends.stop, ends.step, dtype=np.uint32)
            require_equal(self._sink[ends], word(index, self._salt), "received pages")
        return host_seconds

    def check(self) -> None:
        if self._receives:
            blocks = self._sink.reshape(-1, BLOCK_WORDS)[: self._blocks]
            arrived = blocks.sum(axis=1, dtype=np.uint32)
            require_equal(arrived, self._expected(self._salt), "received blocks")

    def _expected(self, salt: int) -> Words:
        return block_sums(WRITE, self._arrays.blocks, salt)[: self._blocks]


def variants(metric: str, traits: Traits) -> list[Variant]:
    pinned = metric.endswith("_pinned")
    sends, receives = not metric.startswith("device_to"), not metric.startswith("host_to")
    name = "mapped host buffer" if pinned else "page-aligned array"
    return [Variant(name, Arrays.kernels(traits), partial(TransferJob, sends, receives, pinned))]
