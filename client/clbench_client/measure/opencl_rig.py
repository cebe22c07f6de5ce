"""The benchmarks' view of a device, over pyopencl."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, cast

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from clbench_client.measure.programs import Programs
from clbench_kernels.rig import Launch, Memory, Shared, Timestamps, UnsupportedError, Words
from clbench_kernels.source import Kernel
from clbench_kernels.traits import Traits

_FLAGS = cl.mem_flags


class OpenCLRig:
    def __init__(self, device: cl.Device, traits: Traits, beat: Callable[[str], None]) -> None:
        self.traits = traits
        self._beat = beat
        self._context = cl.Context([device])
        self._queue = cl.CommandQueue(self._context)
        self.programs = Programs(self._context, beat)
        self._shared: dict[Hashable, object] = {}
        self._launched: set[Kernel] = set()
        self._loaded: Launch | None = None
        self._phase = "run"

    @cached_property
    def _second_queue(self) -> cl.CommandQueue:
        return cl.CommandQueue(self._context)

    @cached_property
    def _profiling_queue(self) -> cl.CommandQueue:
        try:
            return cl.CommandQueue(
                self._context, properties=cl.command_queue_properties.PROFILING_ENABLE
            )
        except cl.Error as error:
            raise UnsupportedError("the driver has no event clock") from error

    def buffer(self, size_bytes: int) -> Memory:
        self._beat("run")
        # The last launch may be all that still holds a finished test's buffers.
        self._loaded = None
        return cl.Buffer(self._context, _FLAGS.READ_WRITE, size_bytes)

    def upload(self, array: NDArray[Any]) -> Memory:
        flags = _FLAGS.READ_WRITE | _FLAGS.COPY_HOST_PTR
        return cl.Buffer(self._context, flags, hostbuf=np.ascontiguousarray(array))

    def image(self, width: int, height: int) -> Memory:
        pixel = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.UNSIGNED_INT32)
        return cl.create_image(self._context, _FLAGS.READ_WRITE, pixel, shape=(width, height))

    def pinned(self, words: int) -> Words:
        self._beat("run")
        buffer = cl.Buffer(self._context, _FLAGS.READ_WRITE | _FLAGS.ALLOC_HOST_PTR, 4 * words)
        access = cast(cl.map_flags, cl.map_flags.READ | cl.map_flags.WRITE)
        array, _ = cl.enqueue_map_buffer(self._queue, buffer, access, 0, (words,), np.dtype("u4"))
        return cast(Words, array)

    def duplicate(self, buffer: Memory, size_bytes: int) -> None:
        both = cast(cl.Buffer, buffer)
        cl.enqueue_copy(self._queue, both, both, dst_offset=size_bytes, byte_count=size_bytes)

    def load(self, launch: Launch) -> None:
        if launch is self._loaded:
            return
        self._kernel = self.programs.get(launch.kernel)
        for index, arg in enumerate(launch.args):
            self._kernel.set_arg(index, np.uint32(arg) if isinstance(arg, int) else cast(Any, arg))
        self._loaded = launch
        if launch.kernel not in self._launched:
            self._launched.add(launch.kernel)
            # PoCL compiles a kernel at its first launch.
            self._phase = "build"

    def _enqueue(self, queue: cl.CommandQueue, launch: Launch) -> cl.Event:
        self.load(launch)
        group = launch.kernel.group
        return cl.enqueue_nd_range_kernel(queue, self._kernel, (launch.groups * group,), (group,))

    def _about_to_wait(self) -> None:
        self._beat(self._phase)
        self._phase = "run"

    def launch(self, launch: Launch) -> None:
        self._enqueue(self._queue, launch)

    def launch_profiled(self, launch: Launch) -> Timestamps:
        event = self._enqueue(self._profiling_queue, launch)
        self._about_to_wait()
        self._profiling_queue.finish()
        try:
            return Timestamps(event.profile.queued, event.profile.start, event.profile.end)
        except cl.Error as error:
            raise UnsupportedError("the driver has no event clock") from error

    def finish(self) -> None:
        self._about_to_wait()
        self._queue.finish()

    def read(self, buffer: Memory, into: NDArray[Any]) -> None:
        self._about_to_wait()
        cl.enqueue_copy(self._queue, into, cast(cl.Buffer, buffer))

    def write(self, array: NDArray[Any], buffer: Memory) -> None:
        self._about_to_wait()
        cl.enqueue_copy(self._queue, cast(cl.Buffer, buffer), array)

    def exchange(self, array: Words, inbox: Memory, outbox: Memory, into: Words) -> None:
        self._about_to_wait()
        writing = cl.enqueue_copy(self._queue, cast(cl.Buffer, inbox), array, is_blocking=False)
        self._queue.flush()
        cl.enqueue_copy(self._second_queue, into, cast(cl.Buffer, outbox))
        writing.wait()

    def shared(self, key: Hashable, make: Callable[[], Shared]) -> Shared:
        if key not in self._shared:
            self._shared[key] = make()
        return cast(Shared, self._shared[key])

    def release(self) -> None:
        """Let go of everything shared, to be made again on demand."""
        self._shared.clear()
        self._loaded = None
