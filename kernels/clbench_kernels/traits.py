"""The facts about a device that decide which kernels to try, and at what size."""

from dataclasses import dataclass
from typing import TypeVar

from clbench_schemas.report import Device

Form = TypeVar("Form")

MIB = 1 << 20
# Rusticl has claimed 9,999 units; no real device has more than this.
MAX_UNITS = 1024
# Large enough to fill any GPU's unit in a few groups, and within every vendor's usual limit.
GPU_GROUP = 256
# NVIDIA never advertises cl_khr_fp16, yet compiles half arithmetic from this capability on.
NVIDIA_HALF = (6, 0)
FP_CONFIGS = {"half": "half_fp_config", "float": "single_fp_config", "double": "double_fp_config"}
FP_FMA = 1 << 5


def floor_power_of_two(number: int) -> int:
    return 1 << (max(number, 1).bit_length() - 1)


@dataclass(frozen=True)
class Traits:
    is_cpu: bool
    units: int
    # The work-group size for kernels that spread work over many items.
    group: int
    vector_bytes: int
    extensions: frozenset[str]
    embedded: bool
    # The types whose fma is hardware. Elsewhere it is a long routine, slow even to compile.
    fused: frozenset[str]
    # The compute capability under NVIDIA's own driver, which takes inline PTX; else (0, 0).
    nvidia: tuple[int, int]
    # The name, platform and vendor in lower case, for picking vendor code worth trying.
    names: str
    shares_host_memory: bool
    cache_bytes: int
    local_bytes: int
    max_buffer_bytes: int
    # What all buffers together may take, on the device and on the host.
    device_budget_bytes: int
    host_budget_bytes: int
    image_size: tuple[int, int] | None

    @classmethod
    def of(cls, device: Device, host_free_bytes: int) -> "Traits":
        """Unknown limits become the least that OpenCL allows a full-profile device."""
        limits = device.limits or {}
        is_cpu = device.type == "cpu"
        shared = is_cpu or bool(device.shares_host_memory)
        major, _, minor = (device.compute_capability or "0.0").partition(".")
        # Half of what is free: a shared-memory device may claim far more than the host has.
        host_budget = host_free_bytes // 2
        device_budget = (limits.get("global_mem_size") or 128 * MIB) // 2
        widest = limits.get("max_work_group_size") or 64
        widest = min(widest, limits.get("max_work_item_sizes_0") or widest)
        return cls(
            is_cpu=is_cpu,
            units=min(device.compute_units or 1, MAX_UNITS),
            group=floor_power_of_two(min(widest, GPU_GROUP)),
            vector_bytes=4 * floor_power_of_two((device.vector_widths or {}).get("float", 4)),
            extensions=frozenset(device.extensions or ()),
            embedded="EMBEDDED" in (device.profile or "").upper(),
            fused=frozenset(
                name for name, query in FP_CONFIGS.items() if limits.get(query, 0) & FP_FMA
            ),
            nvidia=(int(major), int(minor or 0)) if device.platform == "NVIDIA CUDA" else (0, 0),
            names=f"{device.name} {device.platform} {device.vendor}".lower(),
            shares_host_memory=shared,
            cache_bytes=limits.get("global_mem_cache_size", 0),
            local_bytes=limits.get("local_mem_size", 0),
            max_buffer_bytes=limits.get("max_mem_alloc_size") or 32 * MIB,
            device_budget_bytes=min(device_budget, host_budget) if shared else device_budget,
            host_budget_bytes=host_budget,
            image_size=(
                (limits.get("image2d_max_width") or 2048, limits.get("image2d_max_height") or 2048)
                if limits.get("image_support")
                else None
            ),
        )

    @property
    def has_double(self) -> bool:
        return "cl_khr_fp64" in self.extensions

    @property
    def has_half(self) -> bool:
        return "cl_khr_fp16" in self.extensions or self.nvidia >= NVIDIA_HALF

    @property
    def has_long(self) -> bool:
        return not self.embedded or "cles_khr_int64" in self.extensions

    @property
    def loops_over_vectors(self) -> bool:
        """A CPU thread does best with one item that works on whole registers.

        Mesa's CPU drivers instead spread a group's items over the lanes, as a GPU does.
        """
        return self.is_cpu and not any(name in self.names for name in ("llvmpipe", "softpipe"))

    @property
    def native_words(self) -> int:
        """The vector of 32-bit words to move at once: a CPU's register, or a GPU's 16 bytes."""
        return min(max(self.vector_bytes // 4, 4), 16) if self.loops_over_vectors else 4

    @property
    def native_group(self) -> int:
        return 1 if self.loops_over_vectors else self.group

    def shortlist(self, forms: list[Form], count: int = 1) -> list[Form]:
        """All forms, but on NVIDIA only the first: its compiler would take most of the run."""
        return forms[:count] if self.nvidia > (0, 0) else forms

    def filling_groups(self, per_unit: int) -> int:
        """Groups enough to fill the device, even if it under-reports its units (clvk says 1)."""
        return self.units * max(per_unit, 0 if self.is_cpu else -(-128 * per_unit // self.units))
