"""What the driver itself costs: launching a kernel, and building a program."""

import secrets
from dataclasses import replace
from functools import partial
from statistics import median

import numpy as np

from clbench_kernels.arithmetic import ArithmeticJob, Form
from clbench_kernels.compute import NUMBERS, PLAIN
from clbench_kernels.job import KernelJob, Shape, Variant
from clbench_kernels.proof import require_equal
from clbench_kernels.rig import Launch, Rig, Timestamps, UnsupportedError
from clbench_kernels.source import Kernel, instantiate
from clbench_kernels.traits import Traits

# A sample by the driver's clock, over the same by the host's. Apple's has read 1/42.
CREDIBLE_CLOCK = (0.5, 1.1)
BAD_CLOCK = "the driver's event clock disagrees with the host's"
# The same program on every device, so that build times compare.
BUILT_FORM = Form(NUMBERS["fp32"], PLAIN, "scale", width=4, chains=8, steps=13, group=1)


class RoundTripJob(KernelJob):
    def __init__(self, kernel: Kernel, rig: Rig) -> None:
        super().__init__(rig, 1)
        self._tick = Launch(kernel, 1, (self.ledger.buffer,))
        self._ticks = 0

    def plan(self, size: int) -> tuple[list[Launch], float]:
        self._ticks += size
        return [self._tick] * size, size

    def run(self) -> None:
        for launch in self.launches:
            self.rig.launch(launch)
            self.rig.finish()

    def check(self) -> None:
        require_equal(self.ledger.totals(), np.array([self._ticks]), "launch counts")


class LaunchLatencyJob(RoundTripJob):
    """The one figure that only the driver's clock can give, so that clock is checked too."""

    def __init__(self, kernel: Kernel, rig: Rig) -> None:
        super().__init__(kernel, rig)
        self._stamps: list[Timestamps] = []
        self._clock_ratios: list[float] = []

    def run(self) -> None:
        self._stamps = [self.rig.launch_profiled(launch) for launch in self.launches]

    def collect(self, host_seconds: float) -> float:
        waited_ns = sum(stamp.started_ns - stamp.queued_ns for stamp in self._stamps)
        if waited_ns <= 0 or any(list(stamp) != sorted(stamp) for stamp in self._stamps):
            raise UnsupportedError(BAD_CLOCK)
        span_ns = self._stamps[-1].ended_ns - self._stamps[0].queued_ns
        self._clock_ratios.append(span_ns / 1e9 / host_seconds)
        return waited_ns / 1e9

    def check(self) -> None:
        super().check()
        low, high = CREDIBLE_CLOCK
        if not low < median(self._clock_ratios[-5:]) < high:
            raise UnsupportedError(BAD_CLOCK)


class BuildJob(ArithmeticJob):
    """Launches a kernel nobody has built; some drivers compile only at the first launch."""

    max_size = 1

    def __init__(self, rig: Rig) -> None:
        super().__init__(rig, BUILT_FORM, BUILT_FORM.kernel(), Shape(max_groups=1))

    def prepare(self, size: int) -> float:
        launches, _ = self.plan(size)
        # The nonce changes the kernel's name, which every level of a driver's cache sees.
        unseen = BUILT_FORM.kernel({"NONCE": secrets.token_hex(8)})
        self.launches = [replace(launch, kernel=unseen) for launch in launches]
        return 1


def variants(metric: str, traits: Traits) -> list[Variant]:
    if metric == "build_time":
        return [Variant(BUILT_FORM.name, (), BuildJob)]
    tick = instantiate("tick.cl", 1, {})
    job = LaunchLatencyJob if metric == "launch_latency" else RoundTripJob
    return [Variant("one item", (tick,), partial(job, tick))]
