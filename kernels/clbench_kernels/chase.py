"""Memory latency: reads whose address comes from the read before."""

from functools import partial

from clbench_kernels.arrays import Arrays, shared_arrays
from clbench_kernels.job import LoopJob, Shape, Variant
from clbench_kernels.passes import BLOCK_BYTES
from clbench_kernels.proof import MODULUS
from clbench_kernels.reread import curve_sizes
from clbench_kernels.rig import Launch, Rig, UnsupportedError
from clbench_kernels.source import Kernel, each, instantiate
from clbench_kernels.traits import Traits

# The longest cache line in use, so that no two links share one.
LINE_BYTES = 128
# This generator visits every line once before it repeats, for any power of two.
FACTOR, ADDEND = 1664525, 1013904223
READS_PER_ROUND = 16
# Mesa's llvmpipe silently leaves any loop after this many rounds, which one item soon reaches.
MAX_ROUNDS = 65535
_DEFINES: dict[str, object] = {
    "LINE_WORDS": LINE_BYTES // 4,
    "FACTOR": f"{FACTOR}u",
    "ADDEND": f"{ADDEND}u",
}


def iterate(start: int, times: int) -> int:
    """Step the generator many times, in logarithmic time."""
    factor, addend = FACTOR, ADDEND
    while times:
        if times & 1:
            start = (factor * start + addend) % MODULUS
        factor, addend = factor * factor % MODULUS, (factor + 1) * addend % MODULUS
        times >>= 1
    return start


class ChaseJob(LoopJob):
    def __init__(self, link: Kernel, follow: Kernel, size_bytes: int | None, rig: Rig) -> None:
        arrays = shared_arrays(rig)
        self.size_bytes = size_bytes or min(arrays.size_bytes, curve_sizes(rig.traits)[-1])
        if self.size_bytes > arrays.size_bytes:
            raise UnsupportedError("the device is too slow to fill a buffer of this size")
        self._lines, chain = self.size_bytes // LINE_BYTES, arrays.buffers[-1]
        for span in arrays.spans(max(self.size_bytes // BLOCK_BYTES, 1)):
            lines = min(len(span) * BLOCK_BYTES // LINE_BYTES, self._lines)
            first = span.start * BLOCK_BYTES // LINE_BYTES
            rig.launch(Launch(link, lines // link.group, (chain, self._lines - 1, first)))
        shape = Shape(max_groups=1, max_rounds=MAX_ROUNDS)
        super().__init__(rig, follow, [chain], shape, READS_PER_ROUND)
        self.ledger.wait()

    def _line_after(self, line: int, rounds: int) -> int:
        return iterate(line, rounds * READS_PER_ROUND) % self._lines

    def first(self, rounds_done: int) -> int:
        return self._line_after(0, rounds_done)

    def recorded(self, groups: int, first: int, rounds: int) -> int:
        place = self._line_after(first, rounds) * LINE_BYTES // 4
        return (iterate(1, rounds) + place) % MODULUS


def variants(metric: str, traits: Traits) -> list[Variant]:
    link = instantiate("chase.cl", min(traits.group, 64), _DEFINES | {"LINK": 1})
    follow = instantiate("chase.cl", 1, _DEFINES | {"EACH_READ(DO)": each(READS_PER_ROUND)})
    kernels = (*Arrays.kernels(traits), link, follow)
    sizes = curve_sizes(traits) if metric == "latency_curve" else [None]
    return [
        Variant("one item", kernels, partial(ChaseJob, link, follow, size), x=size)
        for size in sizes
    ]
