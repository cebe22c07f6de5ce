"""Building kernels: several to a program, since each program has a fixed cost."""

import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait

import pyopencl as cl

from clbench_kernels.source import Kernel, program_source

BUILD_THREADS = 4

# Some drivers log an error for a build that worked. Only the output check decides.
warnings.filterwarnings("ignore", category=cl.CompilerWarning)


class BuildError(Exception):
    """Never holds the build log, which names the user's paths."""


class GroupTooLargeError(Exception):
    """The driver allows this kernel fewer items per group than the device does."""

    def __init__(self, limit: int) -> None:
        super().__init__(f"the driver allows this kernel only {limit} items per group")
        self.limit = limit


def error_name(error: cl.Error) -> str:
    """The call and its status code, without the message, which may hold a log."""
    try:
        return f"{error.routine}: {cl.status_code.to_string(error.code, 'error %d')}"
    except AttributeError:
        return "an OpenCL call failed"


class Programs:
    def __init__(self, context: cl.Context, beat: Callable[[str], None]) -> None:
        self._context, self._device, self._beat = context, context.devices[0], beat
        self._pool = ThreadPoolExecutor(BUILD_THREADS)
        # Each kernel's program, and whether others are in it too.
        self._builds: dict[Kernel, tuple[Future[cl.Program], bool]] = {}
        self._ready: dict[Kernel, cl.Kernel] = {}

    def start(self, kernels: Iterable[Kernel]) -> None:
        """Begin building, in the background, those kernels that nobody has asked for yet."""
        new = [kernel for kernel in dict.fromkeys(kernels) if kernel not in self._builds]
        for rewrite in dict.fromkeys(kernel.rewrite for kernel in new):
            batch = [kernel for kernel in new if kernel.rewrite is rewrite]
            build = self._pool.submit(self._build, batch)
            self._builds.update(dict.fromkeys(batch, (build, len(batch) > 1)))

    def wait_for_all(self) -> None:
        for build in dict.fromkeys(build for build, _ in self._builds.values()):
            self._beat("build")
            wait([build])

    def get(self, kernel: Kernel) -> cl.Kernel:
        if ready := self._ready.get(kernel):
            return ready
        self._beat("build")
        self.start([kernel])
        build, has_company = self._builds[kernel]
        if build.exception() and has_company:
            # The fault may be another kernel's.
            del self._builds[kernel]
            return self.get(kernel)
        ready = cl.Kernel(build.result(), kernel.name)
        limit = ready.get_work_group_info(cl.kernel_work_group_info.WORK_GROUP_SIZE, self._device)
        if limit < kernel.group:
            raise GroupTooLargeError(limit)
        self._ready[kernel] = ready
        return ready

    def _build(self, kernels: list[Kernel]) -> cl.Program:
        try:
            program = cl.Program(self._context, program_source(kernels)).build()
            if rewrite := kernels[0].rewrite:
                binary = rewrite(program.binaries[0])
                program = cl.Program(self._context, [self._device], [binary]).build()
        except cl.Error as error:
            raise BuildError(error_name(error)) from error
        return program
