"""Results that the hardware cannot have produced, judged without peers.

Two tests: a ceiling from the device's credible facts, and the ratios among one run's results.
Both only ask whether a result is too good. A slow result is the outlier rule's concern.
"""

from functools import lru_cache
from typing import NamedTuple

from clbench_aggregator.identity import Identity
from clbench_aggregator.identity.derive import MAX_CREDIBLE_UNITS
from clbench_schemas.catalogue import GROUPS, METRICS
from clbench_schemas.peak import CREDIBLE_MHZ, estimated_peak
from clbench_schemas.report import Device, Record
from clbench_schemas.text import format_value


class Unit(NamedTuple):
    """The most that one compute unit does in a clock cycle."""

    fp32_operations: float
    memory_bytes: float
    cache_bytes: float


WIDEST_GPU_UNIT = Unit(512, 64, 256)
WIDEST_CPU_THREAD = Unit(64, 64, 128)
# Drivers halve their count of units, and chips boost to twice their stated clock.
GPU_ALLOWANCE = 4
# A stated clock below this may be the idle one. Without one, the fastest known stands in.
LEAST_GPU_GHZ, FASTEST_GPU_GHZ = 1.0, 3.5
# A CPU's stated clock says nothing of its boost. This is twice the fastest known.
CPU_GHZ = 12
# Whatever the facts: over ten times the fastest device of 2026, in GFLOP/s and GB/s.
ANY_DEVICE = Unit(2e6, 1e5, 1e6)
ANY_LINK_GBPS = 1e4
# Layers over another API make up their unit count.
_INVENTED_UNITS = ("clvk", "opencl-on-12", "mesa-rusticl", "mesa-rusticl-zink")

# The most operations of each kind that hardware does in the time of one on 32-bit floats.
_ARITHMETIC = {
    **dict.fromkeys(("fp64", "fp32", "int64", "int32", "int24"), 1),
    **dict.fromkeys(("fp16", "fp16_fp32", "int16"), 4),
    "int8": 8,
}
_PER_FP32 = {
    **_ARITHMETIC,
    **dict.fromkeys(("matrix_fp16", "matrix_bf16"), 64),
    **dict.fromkeys(("matrix_fp8", "matrix_int8"), 128),
    **{f"roofline_{name}": _ARITHMETIC[name] for name in ("fp64", "fp32", "fp16", "int32")},
    # A pixel or a pair takes at least one operation, and they are counted in millions.
    **{name: 1 if METRICS[name].unit == "GFLOP/s" else 1000 for name in GROUPS["workload"]},
}
_BUFFERS = dict.fromkeys([*(m for m in GROUPS["memory"] if m[:4] == "mem_"), *GROUPS["stream"]], 1)
_CACHES = ("cache_read", "local_read", "bandwidth_curve")

# Each in its metric's unit, and far under anything measured.
_LEAST_TIMES = {
    "launch_latency": 0.01,
    "launch_roundtrip": 0.05,
    "mem_latency": 0.2,
    "build_time": 0.01,
}

# A rate this many times the best of its kind in the same run stands alone. Real runs reach 5.
STANDS_ALONE = 50
# Each kind, with the members that no device is built to do slowly; one must be among the others.
_KINDS = (
    ("arithmetic", _ARITHMETIC, {"fp32", "int32"}),
    ("memory", _BUFFERS, {name for name in _BUFFERS if "strided" not in name}),
)
# A fault in these can be the driver's alone: a copy that it skipped, or its clock.
_WITHOUT_KERNELS = frozenset([*GROUPS["transfer"], "launch_latency", "build_time"])


def implausible(
    record: Record, identity: Identity, values: dict[str, float] | None = None
) -> dict[str, str]:
    """Map each implausible metric to the reason. `values` saves calling `record.values()`."""
    values = record.values() if values is None else values
    if curves := {r.metric: r.curve for r in record.results if r.points and r.metric in METRICS}:
        values = values | {metric: max(y for _, y in curve) for metric, curve in curves.items()}
    device = record.device
    ceilings, whose = _ceilings(
        device.name,
        device.compute_capability,
        device.compute_units,
        device.clock_mhz,
        identity.device_type,
        identity.driver_stack,
    )
    reasons = _lone_rates(values)
    for metric, ceiling in ceilings.items():
        if values.get(metric, 0) > ceiling:
            reasons[metric] = (
                f"{_figure(metric, values[metric])} is over the {format_value(ceiling)} that is "
                f"the most {whose} could reach."
            )
    reasons |= _false_times(values)
    if not (proofs := reasons.keys() - _WITHOUT_KERNELS):
        return reasons
    proof = "fp32" if "fp32" in proofs else min(proofs)
    shared = (
        f"The same run claims an impossible {proof} of {_figure(proof, values[proof])}. Its "
        "kernels did not run or its clock is false, so none of its results can be trusted."
    )
    return {metric: reasons.get(metric, shared) for metric in values}


def _figure(metric: str, value: float) -> str:
    return f"{format_value(value)} {METRICS[metric].unit}"


def _false_times(values: dict[str, float]) -> dict[str, str]:
    reasons = {
        metric: f"{_figure(metric, values[metric])} is too short for any device."
        for metric, least in _LEAST_TIMES.items()
        if values.get(metric, least) < least
    }
    start, whole = values.get("launch_latency"), values.get("launch_roundtrip")
    if start and whole and start > STANDS_ALONE * whole:
        reasons["launch_latency"] = (
            f"A kernel cannot take {format_value(start)} µs to start when it ends within "
            f"{format_value(whole)}. The driver's clock is false."
        )
    return reasons


def _lone_rates(values: dict[str, float]) -> dict[str, str]:
    reasons = {}
    for kind, widths, dependable in _KINDS:
        rates = sorted([(values[name] / w, name) for name, w in widths.items() if name in values])
        # One other result would not show which of the two is at fault.
        if len(rates) > 2 and rates[-1][0] > STANDS_ALONE * rates[-2][0]:
            (_, second), (_, best) = rates[-2:]
            if any(name in dependable for _, name in rates[:-1]):
                reasons[best] = (
                    f"{_figure(best, values[best])} is {values[best] / values[second]:,.0f} times "
                    f"{second}, the next best {kind} rate of the same run. No device is so uneven."
                )
    return reasons


@lru_cache(maxsize=4096)
def _ceilings(
    name: str | None,
    capability: str | None,
    units: int | None,
    mhz: int | None,
    kind: str,
    stack: str,
) -> tuple[dict[str, float], str]:
    """The most that each rate can be, and words for the facts that this follows from."""
    most, whose = ANY_DEVICE, "any device"
    # One unit is what a driver says when it does not know, unless it counts a CPU's threads.
    is_counted = units and units <= MAX_CREDIBLE_UNITS and (units > 1 or kind == "cpu")
    if units and is_counted and stack not in _INVENTED_UNITS and kind in ("gpu", "cpu"):
        if kind == "cpu":
            unit, cycles, whose = WIDEST_CPU_THREAD, float(CPU_GHZ), f"{units} CPU threads"
        else:
            ghz = mhz / 1000 if mhz and mhz in CREDIBLE_MHZ else None
            one = Device(name=name, compute_capability=capability, compute_units=1, clock_mhz=1000)
            known = estimated_peak(one, "fp32") or WIDEST_GPU_UNIT.fp32_operations
            unit = WIDEST_GPU_UNIT._replace(fp32_operations=known)
            cycles = GPU_ALLOWANCE * max(ghz or FASTEST_GPU_GHZ, LEAST_GPU_GHZ)
            whose = f"{units} compute units" + (f" at {mhz} MHz" if ghz else "")
        most = Unit(*(min(a * units * cycles, b) for a, b in zip(unit, ANY_DEVICE, strict=True)))
    ceilings = (
        {metric: width * most.fp32_operations for metric, width in _PER_FP32.items()}
        | dict.fromkeys([*_BUFFERS, "image_read"], most.memory_bytes)
        | dict.fromkeys(_CACHES, most.cache_bytes)
        | dict.fromkeys(GROUPS["transfer"], min(most.memory_bytes, ANY_LINK_GBPS))
    )
    return ceilings, whose
