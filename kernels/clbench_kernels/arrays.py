"""The large buffers that the memory tests share: how big they are, and filling them."""

import math
import time
from collections.abc import Callable, Iterator
from itertools import count

from clbench_kernels.passes import B_SALT, BLOCK_BYTES, READ, WRITE, Pass
from clbench_kernels.proof import Ledger
from clbench_kernels.rig import Memory, Rig, Words
from clbench_kernels.source import Kernel
from clbench_kernels.traits import MIB, Traits, floor_power_of_two

# Filling launches grow until they take this long.
FILL_LAUNCH_SECONDS = 0.005
# Or up to this long, while they take hardly longer than the shortest: that time is the driver's.
SLOW_DRIVER_SECONDS = 0.02
# A device still this slow after that long is an emulator, with no cache to get past; it keeps
# the blocks filled so far.
EMULATOR_BYTES_PER_SECOND = 20e6
EMULATOR_SECONDS = 0.3
MIN_BLOCKS = 4


def fitting_bytes(traits: Traits, wanted_bytes: int, budget_share: int) -> int:
    """A power of two within the buffer limit and one part in `budget_share` of the budget."""
    allowed = min(wanted_bytes, traits.max_buffer_bytes, traits.device_budget_bytes // budget_share)
    return max(floor_power_of_two(allowed), BLOCK_BYTES)


def array_bytes(traits: Traits) -> int:
    """Several times any cache. Drivers report only one level, so the units count too."""
    if traits.is_cpu:
        wanted = max(256 * MIB, 8 * traits.cache_bytes, 16 * MIB * traits.units)
    elif traits.shares_host_memory:
        wanted = 512 * MIB
    else:
        wanted = max(512 * MIB, 32 * MIB * traits.units)
    # Three arrays and an image take two thirds of the budget, and transfers a quarter.
    return fitting_bytes(traits, min(wanted, 4096 * MIB), budget_share=6)


def fill_gently(blocks: int, fill: Callable[[range], None]) -> tuple[int, int]:
    """Fill in growing steps. Return the blocks filled, and how many one short launch can take."""
    done, step, spent, best_rate, shortest = 0, 1, 0.0, 0.0, math.inf
    while done < blocks:
        span = range(done, min(done + step, blocks))
        started = time.perf_counter()
        fill(span)
        seconds = time.perf_counter() - started
        # The first launch also pays for compiling and allocating.
        spent += seconds if done else 0.0
        done = span.stop
        best_rate = max(best_rate, len(span) * BLOCK_BYTES / seconds)
        shortest = min(shortest, seconds)
        if seconds < max(FILL_LAUNCH_SECONDS, min(1.5 * shortest, SLOW_DRIVER_SECONDS)):
            step *= 4
        if (
            spent > EMULATOR_SECONDS
            and best_rate < EMULATOR_BYTES_PER_SECOND
            and done >= MIN_BLOCKS
        ):
            break
    return floor_power_of_two(done), step


class Arrays:
    """Buffers of equal size, each filled with the words under its own salt."""

    def __init__(self, rig: Rig, size_bytes: int, salts: tuple[int, ...]) -> None:
        self._rig = rig
        self._writer, self._reader = Pass.native(WRITE, rig.traits), Pass.native(READ, rig.traits)
        self._salts = count(1)
        self.buffers = tuple(rig.buffer(size_bytes) for _ in salts)
        # Stands in for the arguments a kernel does not use, which must not alias the others.
        self._unused = rig.buffer(BLOCK_BYTES)
        self._scratch = Ledger(rig, size_bytes // BLOCK_BYTES)

        def fill(span: range) -> None:
            for buffer, salt in zip(self.buffers, salts, strict=True):
                self._write(buffer, span, salt)
            self._scratch.wait()

        self.blocks, self._step = fill_gently(size_bytes // BLOCK_BYTES, fill)

    @staticmethod
    def kernels(traits: Traits) -> tuple[Kernel, ...]:
        return Pass.native(WRITE, traits).kernel, Pass.native(READ, traits).kernel

    @property
    def size_bytes(self) -> int:
        return self.blocks * BLOCK_BYTES

    def new_salt(self) -> int:
        return next(self._salts)

    def _write(self, buffer: Memory, span: range, salt: int) -> None:
        buffers = (self._unused, self._unused, buffer)
        self._rig.launch(self._writer.launch(self._scratch.buffer, buffers, span, salt))

    def spans(self, blocks: int) -> Iterator[range]:
        """The first blocks, cut into short launches."""
        return (range(at, min(at + self._step, blocks)) for at in range(0, blocks, self._step))

    def overwrite(self, buffer: Memory, blocks: int, salt: int) -> None:
        for span in self.spans(blocks):
            self._write(buffer, span, salt)
        self._scratch.wait()

    def sums(self, buffer: Memory, blocks: int) -> Words:
        """Sum the first blocks on the device, which is far quicker than fetching them."""
        ledger = Ledger(self._rig, blocks)
        for span in self.spans(blocks):
            buffers = (buffer, self._unused, self._unused)
            self._rig.launch(self._reader.launch(ledger.buffer, buffers, span))
        return ledger.totals()


def shared_arrays(rig: Rig) -> Arrays:
    """`a` and `b`, which no test changes, and `c`, which any may."""
    return rig.shared("arrays", lambda: Arrays(rig, array_bytes(rig.traits), (0, B_SALT, 0)))
