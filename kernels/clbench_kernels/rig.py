"""What a benchmark may ask of a device. The client provides it over pyopencl."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from clbench_kernels.source import Kernel
from clbench_kernels.traits import Traits

Words = NDArray[np.uint32]
# A buffer or image: opaque here.
Memory = object
Shared = TypeVar("Shared")


class UnsupportedError(Exception):
    """The device cannot run this test, through no fault of its driver."""


class WrongResultError(Exception):
    """The device's output does not prove the work."""


class Timestamps(NamedTuple):
    queued_ns: int
    started_ns: int
    ended_ns: int


@dataclass(frozen=True)
class Launch:
    kernel: Kernel
    groups: int
    # A Python int arrives as uint, a NumPy scalar as its own type.
    args: tuple[Memory | int, ...]


class Rig(Protocol):
    """Commands run in the order given."""

    traits: Traits

    def buffer(self, size_bytes: int) -> Memory: ...

    def upload(self, array: NDArray[Any]) -> Memory: ...

    def image(self, width: int, height: int) -> Memory:
        """Four 32-bit unsigned channels."""

    def pinned(self, words: int) -> Words: ...

    def duplicate(self, buffer: Memory, size_bytes: int) -> None:
        """Copy a buffer's first bytes to the place right after them."""

    def load(self, launch: Launch) -> None:
        """Set a launch's arguments ahead of time."""

    def launch(self, launch: Launch) -> None: ...

    def launch_profiled(self, launch: Launch) -> Timestamps:
        """Launch, wait, and read the driver's own clock."""

    def finish(self) -> None: ...

    def read(self, buffer: Memory, into: NDArray[Any]) -> None:
        """Wait for everything before, and read the buffer's start."""

    def write(self, array: NDArray[Any], buffer: Memory) -> None: ...

    def exchange(self, array: Words, inbox: Memory, outbox: Memory, into: Words) -> None:
        """Write one buffer and read another at once, on two queues."""

    def shared(self, key: Hashable, make: Callable[[], Shared]) -> Shared:
        """Make something costly once for all the tests that follow."""
