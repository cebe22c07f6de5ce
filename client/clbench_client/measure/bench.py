"""One device on the bench: runs metrics in turn, building later ones' programs meanwhile."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby, takewhile

import pyopencl as cl

from clbench_client.measure import rules
from clbench_client.measure.contest import Contest, Failure
from clbench_client.measure.loop import Sampler
from clbench_client.measure.opencl_rig import OpenCLRig
from clbench_client.measure.programs import GroupTooLargeError
from clbench_client.planning import traits_of
from clbench_kernels.job import Variant
from clbench_kernels.rig import UnsupportedError
from clbench_kernels.suite import plan
from clbench_kernels.traits import Traits, floor_power_of_two
from clbench_schemas.catalogue import METRICS
from clbench_schemas.report import Device, Result

# These time the host and the driver, so nothing may compile beside them.
QUIET_GROUP = "latency"
# A program costs NVIDIA 40 ms before its first kernel, but a long build starves the measuring.
METRICS_PER_PROGRAM = 4


class Bench:
    """While one of the `upcoming` metrics runs, the programs of those after it are built.

    `beat` hears "build" or "run" before each wait on the driver: silence means a hang.
    """

    def __init__(
        self,
        device: cl.Device,
        facts: Device,
        upcoming: Sequence[str] = (),
        beat: Callable[[str], None] = lambda phase: None,
    ) -> None:
        traits = traits_of(facts)
        self._rig = OpenCLRig(device, traits, beat)
        self._pace = rules.CPU if traits.is_cpu else rules.GPU
        self._upcoming = list(upcoming)
        self._plans: dict[tuple[str, Traits], list[Variant]] = {}
        self._awake = False

    def run(self, metric: str, portable: bool = False) -> Result:
        """Measure one metric; with `portable`, by no optional variant. Failures are results."""
        traits = self._rig.traits
        try:
            while True:
                try:
                    return self._run(metric, portable)
                except GroupTooLargeError as error:
                    smaller = floor_power_of_two(error.limit)
                    if smaller >= self._rig.traits.group:
                        return Failure.of(error).result(metric)
                    self._rig.traits = replace(self._rig.traits, group=smaller)
        except UnsupportedError as error:
            return Failure.of(error).result(metric)
        finally:
            self._rig.traits = traits

    def _plan(self, metric: str) -> list[Variant]:
        key = (metric, self._rig.traits)
        if key not in self._plans:
            self._plans[key] = plan(*key)
        return self._plans[key]

    def _run(self, metric: str, portable: bool) -> Result:
        variants = [v for v in self._plan(metric) if not (portable and v.optional)]
        if not variants:
            raise UnsupportedError(
                "its vendor code stopped the driver, and nothing else measures it"
            )
        self._build(variants)
        if METRICS[metric].group == QUIET_GROUP:
            self._rig.programs.wait_for()
        else:
            self._build_ahead(metric)
        contest = Contest(metric, self._pace, self._start)
        result = contest.curve(variants) if METRICS[metric].x_unit else contest.best(variants)
        if result.status in ("wrong_result", "error"):
            # A faulty kernel may have spoilt the shared buffers, or they may fill the memory.
            self._rig.release()
        return result

    def _build(self, variants: list[Variant]) -> None:
        self._rig.programs.start(k for v in variants if not v.fallback for k in v.kernels)

    def _build_ahead(self, metric: str) -> None:
        if metric not in self._upcoming:
            return
        later = self._upcoming[self._upcoming.index(metric) + 1 :]
        ahead = takewhile(lambda name: name != "build_time", later)
        for _, group in groupby(ahead, lambda name: METRICS[name].group):
            names = list(group)
            for at in range(0, len(names), METRICS_PER_PROGRAM):
                self._build(self._plans_of(names[at : at + METRICS_PER_PROGRAM]))

    def _plans_of(self, metrics: list[str]) -> list[Variant]:
        variants = []
        for metric in metrics:
            with suppress(UnsupportedError):
                variants += self._plan(metric)
        return variants

    def _start(self, variant: Variant) -> Sampler:
        for kernel in variant.kernels:
            self._rig.programs.get(kernel)
        sampler = Sampler(variant.start(self._rig))
        if not self._awake:
            sampler.measure(self._pace.for_waking())
            self._awake = True
        return sampler
