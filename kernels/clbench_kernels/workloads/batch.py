"""Running a workload: a batch of equal frames, each in memory of its own, as large as need be.

The first frame's output is compared with NumPy's. The ledger then shows that every stage wrote
the same in every frame of every launch.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clbench_kernels.arrays import fitting_bytes
from clbench_kernels.job import KernelJob
from clbench_kernels.proof import require_equal
from clbench_kernels.rig import Launch, Rig, UnsupportedError, WrongResultError
from clbench_kernels.source import Kernel, instantiate
from clbench_kernels.traits import MIB, Traits, floor_power_of_two

Array = NDArray[Any]

BATCH_BYTES = 512 * MIB
MAX_FRAMES = 4096
# Rows of a frame for one group.
ROWS = 8


def require_local(traits: Traits, size_bytes: int, group: int) -> None:
    """A kernel's own local arrays must fit beside its group's checksums."""
    if size_bytes + 4 * group > traits.local_bytes:
        raise UnsupportedError("too little local memory")


@dataclass(frozen=True)
class Stage:
    kernel: Kernel
    groups: int
    # One frame of what it writes.
    shape: tuple[int, ...]
    dtype: type[np.generic]

    @classmethod
    def of(
        cls,
        file: str,
        group: int,
        groups: int,
        shape: tuple[int, ...],
        dtype: type[np.generic],
        **defines: object,
    ) -> "Stage":
        all_defines = {"GROUPS": groups, "ROWS": ROWS, **defines}
        return cls(instantiate(f"workloads/{file}.cl", group, all_defines), groups, shape, dtype)

    def empty(self) -> Array:
        return np.empty(self.shape, self.dtype)


@dataclass(frozen=True)
class Workload:
    """Each stage's kernel takes `(ledger, first_slot, frame, tables..., outputs...)`."""

    name: str
    frame: Array
    stages: list[Stage]
    reference: Callable[[], Array]
    frame_work: float
    # Shared by all frames.
    tables: tuple[Array, ...] = ()
    # The error allowed, as a share of the largest expected value. Integer work is exact.
    tolerance: float = 0.0


class BatchJob(KernelJob):
    def __init__(self, workload: Workload, rig: Rig) -> None:
        self._workload = workload
        sizes = [workload.frame.nbytes, *(stage.empty().nbytes for stage in workload.stages)]
        room = fitting_bytes(rig.traits, BATCH_BYTES, budget_share=16) // sum(sizes)
        self._frames = floor_power_of_two(min(room, MAX_FRAMES))
        self.size_bytes = self._frames * sum(sizes)
        slots = [self._frames * stage.groups for stage in workload.stages]
        self._first_slots = [sum(slots[:index]) for index in range(len(slots))]
        super().__init__(rig, sum(slots))
        self._input, *self._outputs = (rig.buffer(self._frames * size) for size in sizes)
        self._buffers = (self._input, *map(rig.upload, workload.tables), *self._outputs)
        rig.write(workload.frame, self._input)
        self._copies = 1
        self._visits = np.zeros(self._frames, np.uint32)

    def plan(self, size: int) -> tuple[list[Launch], float]:
        laps, frames = max(size // self._frames, 1), min(size, self._frames)
        while self._copies < frames:
            self.rig.duplicate(self._input, self._copies * self._workload.frame.nbytes)
            self._copies *= 2
        self.rig.finish()
        self._visits[:frames] += laps
        lap = [
            Launch(stage.kernel, frames * stage.groups, (self.ledger.buffer, slot, *self._buffers))
            for stage, slot in zip(self._workload.stages, self._first_slots, strict=True)
        ]
        return lap * laps, laps * frames * self._workload.frame_work

    def check(self) -> None:
        slots = np.split(self.ledger.totals(), self._first_slots[1:])
        for stage, buffer, recorded in zip(
            self._workload.stages, self._outputs, slots, strict=True
        ):
            output = stage.empty()
            self.rig.read(buffer, output)
            checksum = output.view(f"u{output.itemsize}").sum(dtype=np.uint32)
            per_frame = recorded.reshape(self._frames, -1).sum(axis=1, dtype=np.uint32)
            require_equal(per_frame, self._visits * checksum, "frame checksums")
        expected = self._workload.reference().astype(np.float64)
        close = np.abs(output - expected) <= self._workload.tolerance * np.abs(expected).max()
        if not close.all():
            raise WrongResultError(f"{np.sum(~close)} of {close.size} values differ from NumPy's")
