"""Building kernels: several to a program, since each program has a fixed cost."""

import sys
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait

import pyopencl as cl

from clbench_client.worker.reasons import brief
from clbench_kernels.source import Kernel, program_source

# Some drivers log an error for a build that worked. Only the output check decides.
warnings.filterwarnings("ignore", category=cl.CompilerWarning)


class BuildError(Exception):
    """Never holds the build log, which names the user's paths."""


class GroupTooLargeError(Exception):
    """The driver allows this kernel fewer items per group than the device does."""

    def __init__(self, limit: int) -> None:
        super().__init__(f"the driver allows this kernel only {limit} items per group")
        self.limit = limit


class Programs:
    def __init__(self, context: cl.Context, beat: Callable[[str], None]) -> None:
        self._context, self._device, self._beat = context, context.devices[0], beat
        # One thread: drivers compile one program at a time, and this keeps them in order.
        self._background = ThreadPoolExecutor(1)
        self._builds: dict[Kernel, Future[cl.Program]] = {}
        self._ready: dict[Kernel, cl.Kernel] = {}

    def start(self, kernels: Iterable[Kernel]) -> None:
        """Begin building, in the background, those kernels that nobody has asked for yet."""
        new = [kernel for kernel in dict.fromkeys(kernels) if kernel not in self._builds]
        for recipe in dict.fromkeys(kernel.recipe for kernel in new):
            batch = [kernel for kernel in new if kernel.recipe == recipe]
            self._builds.update(dict.fromkeys(batch, self._background.submit(self._build, batch)))

    def wait_for(self, kernel: Kernel | None = None) -> None:
        """Wait for one kernel's build, or all. Each build on the way gets its own deadline."""
        for build in dict.fromkeys(self._builds.values()):
            if not build.done():
                self._beat("build")
                wait([build])
            if kernel and build is self._builds[kernel]:
                return

    def get(self, kernel: Kernel) -> cl.Kernel:
        if ready := self._ready.get(kernel):
            return ready
        self.start([kernel])
        self.wait_for(kernel)
        build = self._builds[kernel]
        if build.exception() and list(self._builds.values()).count(build) > 1:
            # The fault may be another kernel's.
            self._beat("build")
            program = self._build([kernel])
        else:
            program = build.result()
        ready = cl.Kernel(program, kernel.name)
        limit = ready.get_work_group_info(cl.kernel_work_group_info.WORK_GROUP_SIZE, self._device)
        if limit < kernel.group:
            raise GroupTooLargeError(limit)
        self._ready[kernel] = ready
        return ready

    def _build(self, kernels: list[Kernel]) -> cl.Program:
        source, recipe = program_source(kernels), kernels[0].recipe
        try:
            program: cl.Program = cl.Program(self._context, source).build(recipe.options)
            if recipe.rewrite:
                binary = recipe.rewrite(program.binaries[0])
                program = cl.Program(self._context, [self._device], [binary]).build()
        except cl.Error as error:
            # The parent keeps this on the volunteer's machine.
            print(error, file=sys.stderr, flush=True)
            raise BuildError(brief(error)) from error
        return program
