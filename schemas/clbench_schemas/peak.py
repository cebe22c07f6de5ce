"""The arithmetic rate a device should reach, where its reported facts allow an estimate.

Clocks and unit counts are whatever the driver says, and chips boost past their stated clock,
so this is a guide for the reader and never a hard limit.
"""

import re

from clbench_schemas.report import Device

# Drivers that do not know report 0 or 1 MHz.
CREDIBLE_MHZ = range(100, 7000)

# Multiply-adds per clock and multiprocessor, by compute capability; a bare major is its default.
_NVIDIA_LANES: dict[str, dict[str, int]] = {
    "3": {"fp32": 192},
    "5": {"fp32": 128, "fp64": 4},
    "5.3": {"fp32": 128, "fp64": 4, "fp16": 256},
    "6.0": {"fp32": 64, "fp64": 32, "fp16": 128},
    "6": {"fp32": 128, "fp64": 4},
    "7.5": {"fp32": 64, "fp64": 2, "fp16": 128, "int32": 64, "int8": 256},
    "7": {"fp32": 64, "fp16": 128, "int32": 64, "int8": 256},
    "8.0": {"fp32": 64, "fp64": 32, "fp16": 256, "int32": 64, "int8": 256},
    "8": {"fp32": 128, "fp64": 2, "int32": 64, "int8": 256},
    "9": {
        "fp32": 128,
        "fp64": 64,
        "fp16": 256,
        "int32": 64,
        "int24": 64,
        "int16": 64,
        "int8": 256,
        "matrix_fp16": 2048,
        "matrix_bf16": 2048,
        "matrix_fp8": 4096,
        "matrix_int8": 4096,
    },
    "10": {"fp32": 128},
    "12": {"fp32": 128},
}

# FP32 lanes per reported unit. AMD's own runtime counts a pair of RDNA units as one.
_FP32_LANES = [
    (r"^gfx1[12]\w\w\b", 256),
    (r"^gfx10\w\w\b", 128),
    (r"^gfx(?:[678]\w\w|90[0-9c])\b", 64),
    (r"^Mali-T8[68]0", 8),
    (r"^Mali-G76\b", 24),
    (r"^Mali-G[57]7\b", 32),
    (r"^Mali-G[67]10\b", 64),
    (r"^Mali-G715\b", 128),
    (r"^Apple M\d", 128),
    (r"^Intel.*(?:Arc\S* B\d|Arc\S* 1[34]0V|GPU Max)", 16),
    (r"^Intel.*(?:HD Graphics|Iris|Arc\S* A\d)", 8),
]


def estimated_peak(device: Device, metric: str) -> float | None:
    """Billions of operations per second at the reported clock, or None if unknown."""
    if device.type == "cpu" or not device.compute_units or device.clock_mhz not in CREDIBLE_MHZ:
        return None
    lanes = _lanes(device).get(metric)
    return 2 * lanes * device.compute_units * (device.clock_mhz or 0) / 1000 if lanes else None


def _lanes(device: Device) -> dict[str, int]:
    if capability := device.compute_capability:
        return _NVIDIA_LANES.get(capability) or _NVIDIA_LANES.get(capability.split(".")[0], {})
    for pattern, lanes in _FP32_LANES:
        if re.search(pattern, device.name or ""):
            return {"fp32": lanes}
    return {}
