"""A job is one form of one test, ready on a device: it can be launched at any size, and checked."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from clbench_kernels.proof import MODULUS, Ledger, require_equal
from clbench_kernels.rig import Launch, Memory, Rig, Words
from clbench_kernels.source import Kernel


class Job(ABC):
    # The largest size there is memory for; None if the work can always grow.
    max_size: int | None = None
    # The shortest sample that measures what the test means to.
    min_seconds = 0.0
    size_bytes: int | None = None

    @abstractmethod
    def prepare(self, size: int) -> float:
        """Set up one sample, off the clock, and return its work. Size 1 is tiny."""

    @abstractmethod
    def run(self) -> None:
        """Do the prepared work, on the clock, and return once the device has finished."""

    def collect(self, host_seconds: float) -> float:
        """End a sample, off the clock, and return the seconds to report for it."""
        return host_seconds

    @abstractmethod
    def check(self) -> None:
        """Raise WrongResultError unless every sample so far did all its work."""


@dataclass(frozen=True)
class Variant:
    """One way to run a metric or, with `x`, one point of a curve."""

    name: str
    kernels: tuple[Kernel, ...]
    start: Callable[[Rig], Job]
    # Vendor code, or arithmetic that OpenCL lets be inexact: its failure blames no driver.
    optional: bool = False
    # Built and tried only if no other variant works.
    fallback: bool = False
    x: float | None = None


class KernelJob(Job):
    """A sample is a list of launches that record into one ledger."""

    def __init__(self, rig: Rig, slots: int) -> None:
        self.rig = rig
        self.ledger = Ledger(rig, slots)
        self.launches: list[Launch] = []

    @abstractmethod
    def plan(self, size: int) -> tuple[list[Launch], float]:
        """The launches of one sample, and their work."""

    def prepare(self, size: int) -> float:
        self.launches, work = self.plan(size)
        self.rig.load(self.launches[0])
        return work

    def run(self) -> None:
        for launch in self.launches:
            self.rig.launch(launch)
        self.ledger.wait()


@dataclass(frozen=True)
class Shape:
    """How a size, in rounds of one group, is spread: over groups, then rounds, then launches."""

    max_groups: int
    # Rounds enough to hide a group's start and end.
    min_rounds: int = 33
    max_rounds: int = (1 << 31) - 1

    def split(self, size: int, units: int) -> tuple[int, int, int]:
        groups = min(max(size // self.min_rounds, 1), self.max_groups)
        if groups > units:
            groups -= groups % units
        # Odd, so that a state that repeats every other round never ends where it began.
        rounds = min(size // groups | 1, self.max_rounds)
        return groups, rounds, max(size // (groups * rounds), 1)


class LoopJob(KernelJob):
    """For kernels `(ledger, inputs..., first, rounds)` whose groups loop `rounds` times.

    `first` counts the rounds of all earlier launches, so that each goes on where the last ended.
    """

    def __init__(
        self, rig: Rig, kernel: Kernel, inputs: list[Memory | int], shape: Shape, round_work: float
    ) -> None:
        super().__init__(rig, shape.max_groups)
        self._kernel, self._inputs, self._shape = kernel, inputs, shape
        self._round_work = round_work
        self._rounds_done = 0
        self._unchecked: list[tuple[int, int, int]] = []
        self._expected = np.zeros(shape.max_groups, np.uint32)

    @abstractmethod
    def recorded(self, groups: int, first: int, rounds: int) -> Words | int:
        """What each group of one launch adds to the ledger."""

    def first(self, rounds_done: int) -> int:
        return rounds_done % MODULUS

    def plan(self, size: int) -> tuple[list[Launch], float]:
        groups, rounds, count = self._shape.split(size, self.rig.traits.units)
        launches = []
        for _ in range(count):
            first = self.first(self._rounds_done)
            args = (self.ledger.buffer, *self._inputs, first, rounds)
            launches.append(Launch(self._kernel, groups, args))
            self._unchecked.append((groups, first, rounds))
            self._rounds_done += groups * rounds
        return launches, self._round_work * groups * rounds * count

    def check(self) -> None:
        while self._unchecked:
            groups, first, rounds = self._unchecked.pop()
            self._expected[:groups] += self.recorded(groups, first, rounds)
        require_equal(self.ledger.totals(), self._expected, "work-group checksums")
