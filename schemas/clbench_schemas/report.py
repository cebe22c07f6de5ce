"""The report: one device in one run. It carries samples; values are derived here and only here.

`Record` is anything the store can hold, imports included, so every fact may be unknown.
`Report` is the narrower form that a client may upload.
"""

import math
from datetime import UTC, datetime
from statistics import geometric_mean
from typing import Annotated, Literal, Self
from uuid import UUID

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    StringConstraints,
    field_validator,
    model_validator,
)

from clbench_schemas.catalogue import GROUPS, METRICS, OVERALL, Metric

SCHEMA_VERSION = 1

# Limits sit well above real use: a --full report is about 30 KB.
MAX_REPORT_BYTES = 512 * 1024
MAX_TEXT = 512
MAX_RESULTS = 256
MAX_SAMPLES = 256
MAX_POINTS = 128
MAX_ENTRIES = 512
MAX_NESTING = 8

# A result whose samples spread wider than this never settled.
NOISY_SPREAD = 0.05
# A run whose first test, repeated last, has slowed by more than this was drifting.
DRIFT_LIMIT = 0.10

Status = Literal["ok", "unsupported", "wrong_result", "build_failed", "timeout", "crashed", "error"]
DeviceType = Literal["gpu", "cpu", "accelerator", "other"]

Text = Annotated[str, StringConstraints(max_length=MAX_TEXT)]
Name = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]{0,63}$")]
# The bounds keep every derived value, and its logarithm, finite.
Amount = Annotated[float, Field(ge=1e-12, le=1e24, strict=True)]
Count = Annotated[int, Field(ge=0, lt=2**63, strict=True)]
# Drivers answer 0 when they do not know.
Known = Annotated[Count | None, AfterValidator(lambda number: number or None)]


def _in_utc(moment: datetime) -> datetime:
    if not 2000 <= moment.year <= 2200:
        raise ValueError("the year must be between 2000 and 2200")
    return moment.astimezone(UTC)


Moment = Annotated[AwareDatetime, AfterValidator(_in_utc)]


def _check_unknown(name: str, value: JsonValue, depth: int = 0) -> None:
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"{name} holds a number that is not finite")
    if isinstance(value, str) and len(value) > MAX_TEXT:
        raise ValueError(f"{name} holds text of over {MAX_TEXT} characters")
    if isinstance(value, list | dict):
        if depth >= MAX_NESTING:
            raise ValueError(f"{name} is nested over {MAX_NESTING} levels deep")
        if len(value) > MAX_ENTRIES:
            raise ValueError(f"{name} has over {MAX_ENTRIES} entries")
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            _check_unknown(name, item, depth + 1)


class Part(BaseModel):
    """Keeps the fields of a newer client, within the limits, without reading them."""

    model_config = ConfigDict(extra="allow", allow_inf_nan=False)

    @model_validator(mode="after")
    def _unknown_fields_fit(self) -> Self:
        if self.__pydantic_extra__:
            _check_unknown("an unknown field", self.__pydantic_extra__)
        return self


class Host(Part):
    os: Text | None = None
    arch: Text | None = None
    # The kernel's release on Linux, the system's version elsewhere.
    os_version: Text | None = None
    on_battery: bool | None = None
    # Allow-listed driver variables that can change speed or identity.
    environment: dict[Text, Text] | None = Field(None, max_length=MAX_ENTRIES)


class Device(Part):
    """Strings stay as the driver gave them, so better identity rules apply to old reports."""

    name: Text | None = None
    vendor: Text | None = None
    type: DeviceType | None = None
    platform: Text | None = None
    platform_version: Text | None = None
    device_version: Text | None = None
    driver_version: Text | None = None
    opencl_c_version: Text | None = None
    profile: Text | None = None
    board_name: Text | None = None
    vendor_id: Known = None
    product_id: Known = None
    # NVIDIA's, such as "9.0".
    compute_capability: Text | None = None
    compute_units: Known = None
    clock_mhz: Known = None
    shares_host_memory: bool | None = None
    extensions: list[Text] | None = Field(None, max_length=MAX_ENTRIES)
    # Keyed by the OpenCL query in lower case without CL_DEVICE_: "max_mem_alloc_size".
    limits: dict[Name, Count] | None = Field(None, max_length=MAX_ENTRIES)
    # Native widths, keyed by type: "float".
    vector_widths: dict[Name, Count] | None = Field(None, max_length=MAX_ENTRIES)
    # A peak that some program computed rather than measured. It never ranks.
    claimed_gflops: Amount | None = None


class Figure(Part):
    """Samples of equal work or, from another tool, only the value it printed."""

    work: Amount | None = None
    seconds: list[Amount] | None = Field(None, min_length=1, max_length=MAX_SAMPLES)
    printed: Amount | None = None

    @property
    def is_complete(self) -> bool:
        return (self.work is not None and self.seconds is not None) or self.printed is not None

    @property
    def spread(self) -> float | None:
        return relative_spread(self.seconds) if self.seconds else None

    def read_as(self, metric: Metric | None) -> tuple[float | None, bool]:
        """The figure in the metric's unit, if the metric is known, and whether it is noisy."""
        work, seconds = self.work, self.seconds
        middle, spread = _median_and_spread(seconds) if seconds else (None, 0.0)
        is_noisy = spread > NOISY_SPREAD
        if metric is None:
            return None, is_noisy
        return metric.value(work, middle) if work and middle else self.printed, is_noisy


class Point(Figure):
    x: float = Field(ge=0, le=1e24)

    @model_validator(mode="after")
    def _has_a_figure(self) -> Self:
        if not self.is_complete:
            raise ValueError("a point needs work and seconds")
        return self


class Result(Figure):
    metric: Name
    status: Status
    reason: Text | None = None
    points: list[Point] | None = Field(None, min_length=1, max_length=MAX_POINTS)
    # The kernel form that won, and the checked trial value of each form tried.
    variant: Text | None = None
    tried: dict[Text, Amount] | None = Field(None, max_length=MAX_ENTRIES)
    # Bytes of memory that the test worked on.
    size_bytes: Known = None
    # Why sampling ended: "settled" or "budget".
    stop: Name | None = None

    @model_validator(mode="after")
    def _only_ok_has_figures(self) -> Self:
        if self.status != "ok":
            if self.seconds or self.points or self.printed or self.tried:
                raise ValueError(f"a result with status {self.status} cannot carry seconds")
        elif (known := METRICS.get(self.metric)) and known.x_unit:
            if not self.points:
                raise ValueError(f"the curve {self.metric} needs points")
        elif known and not self.is_complete:
            raise ValueError("a result with status ok needs work and seconds")
        return self

    def read(self) -> tuple[float | None, bool]:
        """`value` and `noisy`, for the cost of one."""
        return self.read_as(None if self.points else METRICS.get(self.metric))

    @property
    def value(self) -> float | None:
        """None for a failure, a curve or an unknown metric."""
        return self.read()[0]

    @property
    def curve(self) -> list[tuple[float, float]]:
        metric = METRICS.get(self.metric)
        values = ((point.x, point.read_as(metric)[0]) for point in self.points or ())
        return [(x, value) for x, value in values if value is not None]

    @property
    def noisy(self) -> bool:
        return self.read()[1]


class Record(Part):
    schema_version: Literal[1] = 1
    suite_version: Annotated[int, Field(ge=1, lt=2**31, strict=True)] | None = None
    report_id: UUID
    measured_at: Moment | None = None
    client_version: Text | None = None
    host: Host = Field(default_factory=Host)
    device: Device
    results: list[Result] = Field(max_length=MAX_RESULTS)
    # The run's first test, measured again after the last.
    repeat: Result | None = None

    @field_validator("results")
    @classmethod
    def _one_result_per_metric(cls, results: list[Result]) -> list[Result]:
        names = [result.metric for result in results]
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise ValueError(f"the metric {twice} appears twice")
        return results

    def values(self) -> dict[str, float]:
        """Every single-valued figure, with the overall score if all workloads have one."""
        return with_overall({r.metric: v for r in self.results if (v := r.value) is not None})

    @property
    def drift(self) -> float | None:
        """The share of its speed that the first test had lost by the end of the run."""
        if self.repeat is None:
            return None
        metric, last = self.repeat.metric, self.repeat.value
        first = next((r.value for r in self.results if r.metric == metric), None)
        if first is None or last is None:
            return None
        return 1 - METRICS[metric].speed(last, first)

    @property
    def drifting(self) -> bool:
        return (self.drift or 0.0) > DRIFT_LIMIT

    def to_json(self) -> str:
        """The form that is saved and sent."""
        return self.model_dump_json(exclude_none=True)


class MeasuredHost(Host):
    os: Text
    arch: Text


class MeasuredDevice(Device):
    name: Annotated[Text, StringConstraints(min_length=1)]
    type: DeviceType


class Report(Record):
    """What a client may upload."""

    schema_version: Literal[1]
    suite_version: int = Field(ge=1, lt=2**31, strict=True)
    measured_at: Moment
    host: MeasuredHost
    device: MeasuredDevice
    results: list[Result] = Field(min_length=1, max_length=MAX_RESULTS)

    @field_validator("results")
    @classmethod
    def _samples_not_scores(cls, results: list[Result]) -> list[Result]:
        for result in results:
            known = METRICS.get(result.metric)
            if known and known.group not in GROUPS:
                raise ValueError(f"{result.metric} is a score; upload samples instead")
            if result.printed or (result.points and any(p.printed for p in result.points)):
                raise ValueError(f"{result.metric} has a printed value; upload work and seconds")
        return results


def with_overall(values: dict[str, float]) -> dict[str, float]:
    if all(name in values for name in GROUPS["workload"]):
        return values | {OVERALL: geometric_mean(values[name] for name in GROUPS["workload"])}
    return values


def relative_spread(samples: list[float]) -> float:
    """The interquartile range over the median: one stray sample does not move it."""
    return _median_and_spread(samples)[1]


def _median_and_spread(samples: list[float]) -> tuple[float, float]:
    """Both from one sort, since a server needs them for every result of every upload."""
    ordered = sorted(samples)
    half, quarter = len(ordered) // 2, len(ordered) // 4
    middle = (ordered[half] + ordered[-1 - half]) / 2
    return middle, (ordered[-1 - quarter] - ordered[quarter]) / middle
