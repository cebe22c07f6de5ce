"""Kernels that make one pass over large buffers, and what each must add up to."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from clbench_kernels.proof import MODULUS, run_sums, word
from clbench_kernels.rig import Launch, Memory, Words
from clbench_kernels.source import Kernel, each, instantiate, word_vector
from clbench_kernels.traits import Traits

# Work is counted and checked in blocks; every form's chunk divides one.
BLOCK_WORDS = 1 << 14
BLOCK_BYTES = 4 * BLOCK_WORDS
# Buffer `a` holds the words unsalted, buffer `b` with this salt.
B_SALT = 0x632BE5AB
# Odd, so that multiplying by it loses no bits.
SCALAR = 0x27D4EB2F
# Accesses written out in a row, which is also the length of a strided run.
MAX_UNROLL = 16
# Each group's chunk has a slot in the ledger, which smaller chunks would make as large as the data.
MIN_CHUNK_WORDS = 2048


@dataclass(frozen=True)
class Operation:
    # Vector i of the result in OpenCL C, and the same on the host from the words of a and b.
    value: str
    replay: Callable[[Words, Words], Words]
    buffers_read: int
    stores: bool

    @property
    def block_bytes_moved(self) -> int:
        return BLOCK_BYTES * (self.buffers_read + self.stores)


READ = Operation("a[i]", lambda a, b: a, 1, stores=False)
WRITE = Operation("WORD(i * WORDS + LANES)", lambda a, b: a, 0, stores=True)
COPY = Operation("a[i]", lambda a, b: a, 1, stores=True)
MUL = Operation(f"{SCALAR}u * a[i]", lambda a, b: SCALAR * a, 1, stores=True)
ADD = Operation("a[i] + b[i]", lambda a, b: a + b, 2, stores=True)
TRIAD = Operation(f"a[i] + {SCALAR}u * b[i]", lambda a, b: a + SCALAR * b, 2, stores=True)
DOT = Operation("a[i] * b[i]", lambda a, b: a * b, 2, stores=False)


@lru_cache(maxsize=16)
def _unsalted_sums(operation: Operation, blocks: int) -> Words:
    return run_sums(lambda i: operation.replay(word(i), word(i, B_SALT)), BLOCK_WORDS, blocks)


def block_sums(operation: Operation, blocks: int, salt: Words | int = 0) -> Words:
    """The sum of each block's values, stored with one salt or with a salt per block."""
    return _unsalted_sums(operation, blocks) + np.array(salt, np.uint32, ndmin=1) * BLOCK_WORDS


@dataclass(frozen=True)
class Pass:
    operation: Operation
    words: int
    steps: int
    group: int
    strided: bool = False
    # Parts of a chunk taken in step. A CPU prefetches along each, so more lines are in flight.
    streams: int = 1
    # Clang's store past the caches, which spares a CPU reading each line before it writes it.
    nontemporal: bool = False
    # Replaces the defines for buffers, to work on an image.
    overrides: tuple[tuple[str, str], ...] = ()

    @classmethod
    def native(cls, operation: Operation, traits: Traits) -> "Pass":
        """A whole block for each group, in the device's own vectors."""
        steps = BLOCK_WORDS // (traits.native_words * traits.native_group)
        return cls(operation, traits.native_words, steps, traits.native_group)

    def coarse(self) -> "Pass":
        """With more steps, if its groups are too small to cover a chunk."""
        return replace(self, steps=max(self.steps, MIN_CHUNK_WORDS // (self.words * self.group)))

    @property
    def groups_per_block(self) -> int:
        return BLOCK_WORDS // (self.words * self.steps * self.group)

    @property
    def name(self) -> str:
        store = " nontemporal" if self.nontemporal else ""
        streams = f" in {self.streams} streams" if self.streams > 1 else ""
        return f"{self.steps} x {4 * self.words} bytes{store} x {self.group}{streams}"

    @cached_property
    def kernel(self) -> Kernel:
        # A lone item takes the runs one after another, which is one plain loop.
        unroll = 1 if self.strided and self.group == 1 else min(self.steps, MAX_UNROLL)
        defines = word_vector(self.words) | {
            "VALUE": self.operation.value,
            "STEPS": self.steps,
            "STREAMS": self.streams,
            "UNROLL": unroll,
            "EACH_UNROLLED(DO)": each(unroll),
        }
        if self.strided:
            defines["STRIDED"] = 1
        if self.operation.stores:
            plain, past_caches = "c[i] = v", "__builtin_nontemporal_store(v, c + i)"
            defines["STORE"] = past_caches if self.nontemporal else plain
        return instantiate("stream.cl", self.group, defines | dict(self.overrides))

    def launch(
        self, ledger: Memory, buffers: tuple[Memory, ...], span: range, salt: int = 0, lap: int = 0
    ) -> Launch:
        """A span of blocks, which wraps round after `lap` of them if that is given."""
        per_block = self.groups_per_block
        args = (ledger, *buffers, (lap * per_block - 1) % MODULUS, span.start * per_block, salt)
        return Launch(self.kernel, len(span) * per_block, args)
