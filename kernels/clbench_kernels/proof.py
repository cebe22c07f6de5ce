"""The host's side of prelude.cl: what a correct device adds up, without replaying its work.

All of it wraps modulo 2**32, as the kernels do.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clbench_kernels.rig import Memory, Rig, Words, WrongResultError

MODULUS = 1 << 32
# A product of two words has this degree in their index; nothing summed here has more.
MAX_DEGREE = 4
# As in prelude.cl's WORD.
SQUARE_FACTOR, INDEX_FACTOR = np.uint32(0x9E3779B2), np.uint32(0x85EBCA6B)


def word(index: Words, salt: int = 0) -> Words:
    return index * (index * SQUARE_FACTOR + INDEX_FACTOR) + np.uint32(salt)


def fold(array: NDArray[Any]) -> int:
    """The sum of the array's bits, taken as words."""
    return int(np.ascontiguousarray(array).view(np.uint32).sum(dtype=np.uint32))


def run_sums(polynomial: Callable[[Words], Words], run_words: int, runs: int) -> Words:
    """Sum a polynomial of the word index over each of `runs` adjacent runs.

    The sums are a polynomial in the run's number, so a few determine the rest by differences.
    """
    known = MAX_DEGREE + 1
    values = polynomial(np.arange(known * run_words, dtype=np.uint32))
    first = values.reshape(known, run_words).sum(axis=1, dtype=np.uint32)
    sums = np.zeros(runs, np.uint32)
    for order in reversed(range(known)):
        start = np.diff(first, order)[:1]
        sums = np.cumsum(np.concatenate([start, sums[:-1]]), dtype=np.uint32)
    return sums


def _sums_below(counts: NDArray[np.int64]) -> Words:
    """The sum of a buffer's first so many words, from the sums of the indices and their squares."""
    n = counts.astype(np.uint64)
    indices = (n * (n - 1) // 2).astype(np.uint32)
    squares = indices * (2 * n - 1).astype(np.uint32) * np.uint32(pow(3, -1, MODULUS))
    sums: Words = squares * SQUARE_FACTOR + indices * INDEX_FACTOR
    return sums


@dataclass(frozen=True)
class Ring:
    """Sums of words over any stretch of a buffer's tiles, going round as often as needed."""

    tile_words: int
    tiles: int

    def sums(self, groups: int, first: int, rounds: int) -> Words:
        """Group g reads `rounds` tiles from tile `first + g * rounds`."""
        laps, rest = np.divmod(first + np.arange(groups + 1, dtype=np.int64) * rounds, self.tiles)
        lap = _sums_below(np.array([self.tiles * self.tile_words]))
        return np.diff(laps.astype(np.uint32) * lap + _sums_below(rest * self.tile_words))


def cyclic_sum(cycle: Sequence[int], count: int) -> int:
    """The sum of `count` values that repeat `cycle`."""
    cycles, rest = divmod(count, len(cycle))
    return cycles * sum(cycle) + sum(cycle[:rest])


def require_equal(found: NDArray[Any], expected: NDArray[Any], what: str) -> None:
    if wrong := int(np.count_nonzero(found != expected)):
        raise WrongResultError(f"{wrong} of {expected.size} {what} are wrong")


class Ledger:
    """One word per work-group on the device, to which `RECORD` adds."""

    def __init__(self, rig: Rig, slots: int) -> None:
        self._rig = rig
        self._word = np.empty(1, np.uint32)
        self.slots = slots
        self.buffer: Memory = rig.upload(np.zeros(slots, np.uint32))

    def wait(self) -> None:
        """Wait by reading a word back: a driver cannot claim to be done before it is."""
        self._rig.read(self.buffer, self._word)

    def totals(self, slots_per_total: int = 1) -> Words:
        found = np.empty(self.slots, np.uint32)
        self._rig.read(self.buffer, found)
        return reduce(np.add, found.reshape(-1, slots_per_total).T)
