"""The one list of metrics: unit, direction and meaning. Help, docs and pages all read it."""

from collections.abc import Iterable
from dataclasses import dataclass

# Raised only when a released metric changes its meaning; versions are never pooled.
SUITE_VERSION = 1

# Unit -> (scale, is a time per event). A rate is work / seconds / scale; a time is the inverse.
UNITS: dict[str, tuple[float, bool]] = {
    "GFLOP/s": (1e9, False),
    "GOP/s": (1e9, False),
    "GB/s": (1e9, False),
    "Mpixel/s": (1e6, False),
    "Mpair/s": (1e6, False),
    "points": (1.0, False),
    "ms": (1e3, True),
    "µs": (1e6, True),
    "ns": (1e9, True),
}

# Groups that run only with --full, or when named.
FULL_GROUPS = ("sweep", "workload")
# Figures that no kernel measures: derived from other results, or another tool's own score.
SCORE_GROUP = "score"
OVERALL = "overall"


@dataclass(frozen=True)
class Metric:
    name: str
    group: str
    unit: str
    meaning: str
    # A curve has points along this axis instead of one value.
    x_unit: str | None = None

    @property
    def lower_is_better(self) -> bool:
        return UNITS[self.unit][1]

    def value(self, work: float, seconds: float) -> float:
        """Turn one sample into this metric's unit."""
        scale, per_event = UNITS[self.unit]
        return seconds / work * scale if per_event else work / seconds / scale

    def speed(self, value: float, baseline: float) -> float:
        """How many times as fast as the baseline, so that more is better for times too."""
        return baseline / value if self.lower_is_better else value / baseline


def _group(group: str, unit: str, x_unit: str | None = None, **meanings: str) -> list[Metric]:
    return [Metric(name, group, unit, meaning, x_unit) for name, meaning in meanings.items()]


_ALL = [
    *_group(
        "compute",
        "GFLOP/s",
        fp64="Multiply-adds on 64-bit floats, two operations each.",
        fp32="Multiply-adds on 32-bit floats, two operations each.",
        fp16="Multiply-adds on 16-bit floats, two operations each.",
        fp16_fp32="Products of 16-bit floats summed in a 32-bit float, two operations each.",
    ),
    *_group(
        "compute",
        "GOP/s",
        int64="Multiply-adds on 64-bit integers, two operations each.",
        int32="Multiply-adds on 32-bit integers, two operations each.",
        int24="Multiply-adds with 24-bit factors (mad24), two operations each.",
        int16="Multiply-adds on 16-bit integers, two operations each.",
        int8="Multiply-adds on 8-bit integers, by dot-product instructions where faster.",
    ),
    *_group(
        "matrix",
        "GFLOP/s",
        matrix_fp16="Dense products of 16-bit floats on the matrix units, summed in 32 bits.",
        matrix_bf16="Dense products of bfloat16 values on the matrix units, summed in 32 bits.",
        matrix_fp8="Dense products of 8-bit floats (E4M3) on the matrix units.",
    ),
    *_group(
        "matrix",
        "GOP/s",
        matrix_int8="Dense products of 8-bit integers on the matrix units, summed in 32 bits.",
    ),
    *_group(
        "memory",
        "GB/s",
        mem_read="Reading a buffer larger than the caches, in the order the device likes best.",
        mem_write="Writing a buffer larger than the caches, in the order the device likes best.",
        mem_read_strided="Reading when each work-item owns 16 adjacent words, a word at a time.",
        mem_write_strided="Writing when each work-item owns 16 adjacent words, a word at a time.",
        cache_read="Reading again and again a buffer small enough for the nearest cache.",
        local_read="Reading a work-group's local memory.",
        image_read="Reading a four-channel, 32-bit image larger than the caches.",
    ),
    *_group(
        "stream",
        "GB/s",
        stream_copy="The STREAM copy, c = a, on 32-bit words, counting bytes read and written.",
        stream_mul="The STREAM scale, c = s * a, counting bytes read and written.",
        stream_add="The STREAM add, c = a + b, counting bytes read and written.",
        stream_triad="The STREAM triad, c = a + s * b, counting bytes read and written.",
        stream_dot="The dot product of two arrays, counting bytes read.",
    ),
    *_group(
        "transfer",
        "GB/s",
        host_to_device="Copying from ordinary host memory to the device.",
        device_to_host="Copying from the device to ordinary host memory.",
        bidirectional="Copying both ways at once with ordinary host memory, both ways summed.",
        host_to_device_pinned="Copying from pinned host memory to the device.",
        device_to_host_pinned="Copying from the device to pinned host memory.",
        bidirectional_pinned="Copying both ways at once with pinned host memory, both ways summed.",
    ),
    *_group(
        "latency",
        "µs",
        launch_latency="Time from queueing a tiny kernel to its start, by the driver's clock.",
        launch_roundtrip="Time from queueing a tiny kernel until the host knows it has ended.",
    ),
    *_group(
        "latency",
        "ns",
        mem_latency="Time per read when each address in a large buffer comes from the last read.",
    ),
    *_group(
        "latency",
        "ms",
        build_time="Time to build a small program that no cache has seen, and run it once.",
    ),
    *_group(
        "sweep",
        "GFLOP/s",
        "operations per byte",
        roofline_fp32="The 32-bit float rate against operations per byte read.",
        roofline_fp64="The 64-bit float rate against operations per byte read.",
        roofline_fp16="The 16-bit float rate against operations per byte read.",
    ),
    *_group(
        "sweep",
        "GOP/s",
        "operations per byte",
        roofline_int32="The 32-bit integer rate against operations per byte read.",
    ),
    *_group("sweep", "GB/s", "bytes", bandwidth_curve="Read bandwidth against working-set size."),
    *_group("sweep", "ns", "bytes", latency_curve="Read latency against working-set size."),
    *_group(
        "workload",
        "Mpixel/s",
        sobel="Sobel edge detection on a grey image.",
        gaussian_blur="A separable Gaussian blur of a colour image.",
        histogram_equalisation="Counting a grey image's histogram and remapping it to a flat one.",
        demosaic="Turning a Bayer RAW image into colour.",
        depth_of_field="A lens blur whose radius follows a depth map.",
        cascade="Building an integral image and running a detection cascade over every window.",
    ),
    *_group(
        "workload",
        "Mpair/s",
        particles="One step of particle physics in which every pair interacts.",
    ),
    *_group(
        "workload",
        "GFLOP/s",
        fft="Batches of complex Fourier transforms, counted as 5 N log2 N operations each.",
        sgemm="A dense product of two 32-bit float matrices.",
    ),
    *_group(
        SCORE_GROUP,
        "points",
        overall="The geometric mean of all nine workloads, each in its own unit.",
        geekbench_score="Geekbench's own OpenCL score, from imported results only.",
    ),
]

METRICS: dict[str, Metric] = {metric.name: metric for metric in _ALL}

# What a device can be asked to run, by group.
GROUPS: dict[str, list[str]] = {
    group: [metric.name for metric in _ALL if metric.group == group]
    for group in dict.fromkeys(metric.group for metric in _ALL)
    if group != SCORE_GROUP
}


def select(names: Iterable[str] = (), *, full: bool = False) -> list[str]:
    """Expand metric and group names, in catalogue order. No names means the whole suite."""
    runnable = [name for members in GROUPS.values() for name in members]
    wanted: set[str] = set()
    for name in names:
        if name not in GROUPS and name not in runnable:
            raise ValueError(
                f"{name!r} is not a metric or group to run. "
                f"Groups: {', '.join(GROUPS)}. Metrics: {', '.join(runnable)}."
            )
        wanted.update(GROUPS.get(name, [name]))
    if wanted:
        return [name for name in runnable if name in wanted]
    return [name for name in runnable if full or METRICS[name].group not in FULL_GROUPS]
