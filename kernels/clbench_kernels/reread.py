"""Bandwidth from a working set that is read again and again: caches, local memory, the curve."""

from dataclasses import dataclass
from functools import partial

from clbench_kernels.arrays import Arrays, array_bytes, shared_arrays
from clbench_kernels.job import LoopJob, Shape, Variant
from clbench_kernels.proof import Ring
from clbench_kernels.rig import Rig, UnsupportedError, Words
from clbench_kernels.source import Kernel, each, instantiate, word_vector
from clbench_kernels.traits import MIB, Traits

# Two tiles, so that no round repeats the last; they fit the smallest common first-level cache.
TILE_BYTES = 8192
NEAREST_BYTES = 2 * TILE_BYTES
MAX_CURVE_BYTES = 1024 * MIB
# Past this size, groups that loop for long would follow each other through the same tiles and
# share them in the cache. Many short groups read the set in order instead.
LOOPING_BYTES = 16 * MIB
SHORT_ROUNDS = 9


def curve_sizes(traits: Traits) -> list[int]:
    """Every power of two from the nearest cache to main memory."""
    largest = min(array_bytes(traits), MAX_CURVE_BYTES)
    return [1 << bits for bits in range(NEAREST_BYTES.bit_length() - 1, largest.bit_length())]


@dataclass(frozen=True)
class Reader:
    words: int
    group: int
    tile_bytes: int = TILE_BYTES
    in_local: bool = False

    def kernel(self) -> Kernel:
        loads = self.tile_bytes // (4 * self.words * self.group)
        defines = word_vector(self.words) | {"LOADS": loads, "EACH_LOAD(DO)": each(loads)}
        if self.in_local:
            defines["LOCAL_TILES"] = 2
        return instantiate("reread.cl", self.group, defines)


class RereadJob(LoopJob):
    def __init__(self, reader: Reader, kernel: Kernel, size_bytes: int, rig: Rig) -> None:
        arrays = shared_arrays(rig)
        if size_bytes > arrays.size_bytes:
            raise UnsupportedError("the device is too slow to fill a buffer of this size")
        tiles = size_bytes // reader.tile_bytes
        if size_bytes > LOOPING_BYTES and not rig.traits.is_cpu:
            shape = Shape(1 << 16, SHORT_ROUNDS, SHORT_ROUNDS)
        else:
            shape = Shape(rig.traits.filling_groups(32))
        super().__init__(rig, kernel, [arrays.buffers[0], tiles - 1], shape, reader.tile_bytes)
        self._ring = Ring(reader.tile_bytes // 4, tiles)
        self.size_bytes = size_bytes

    def recorded(self, groups: int, first: int, rounds: int) -> Words:
        return self._ring.sums(groups, first, rounds)


def _variant(traits: Traits, reader: Reader, size_bytes: int, x: int | None = None) -> Variant:
    kernel = reader.kernel()
    return Variant(
        f"{4 * reader.words} bytes x {reader.group}",
        (*Arrays.kernels(traits), kernel),
        partial(RereadJob, reader, kernel, size_bytes),
        x=x,
    )


def _shapes(traits: Traits) -> list[tuple[int, int]]:
    """Words per load and items per group, the most likely first."""
    if traits.loops_over_vectors:
        return [(traits.native_words, 1)]
    return traits.shortlist([(4, min(traits.group, 128)), (1, traits.group)])


def variants(metric: str, traits: Traits) -> list[Variant]:
    in_local, tile_bytes = metric == "local_read", TILE_BYTES
    # Two tiles and the group's checksums must fit.
    while in_local and 2 * tile_bytes + 4 * traits.group > traits.local_bytes:
        tile_bytes //= 2
        if tile_bytes < 16 * traits.group:
            raise UnsupportedError("too little local memory")
    readers = [Reader(*shape, tile_bytes, in_local) for shape in dict.fromkeys(_shapes(traits))]
    return [_variant(traits, reader, 2 * tile_bytes) for reader in readers]


def curve_points(metric: str, traits: Traits) -> list[Variant]:
    reader = Reader(*_shapes(traits)[0])
    return [_variant(traits, reader, size, x=size) for size in curve_sizes(traits)]
