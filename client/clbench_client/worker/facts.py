"""What a driver says about a device. Any query may fail, and then that fact is unknown."""

from typing import Any

import pyopencl as cl

from clbench_client.worker import Message, loader

# Queries that pyopencl lacks or cannot answer.
AMD_PRODUCT_ID = 0x4034
INTEL_PRODUCT_ID = 0x4251
PCI_BUS_INFO = 0x410F

TYPES = ("char", "short", "int", "long", "half", "float", "double")

# A list of what may be sent, so that nothing naming one card or slot can slip in.
LIMITS = (
    "address_bits",
    "compiler_available",
    "double_fp_config",
    "endian_little",
    "error_correction_support",
    "global_mem_cache_size",
    "global_mem_cache_type",
    "global_mem_cacheline_size",
    "global_mem_size",
    "half_fp_config",
    "image2d_max_height",
    "image2d_max_width",
    "image3d_max_depth",
    "image3d_max_height",
    "image3d_max_width",
    "image_max_array_size",
    "image_max_buffer_size",
    "image_support",
    "local_mem_size",
    "local_mem_type",
    "max_constant_args",
    "max_constant_buffer_size",
    "max_mem_alloc_size",
    "max_num_sub_groups",
    "max_parameter_size",
    "max_read_image_args",
    "max_samplers",
    "max_work_group_size",
    "max_work_item_dimensions",
    "max_write_image_args",
    "mem_base_addr_align",
    "preferred_work_group_size_multiple",
    "printf_buffer_size",
    "profiling_timer_resolution",
    "queue_properties",
    "single_fp_config",
    "svm_capabilities",
    *(f"preferred_vector_width_{name}" for name in TYPES),
)
NVIDIA_LIMITS = ("warp_size_nv", "registers_per_block_nv", "kernel_exec_timeout_nv")
AMD_LIMITS = ("wavefront_width_amd", "simd_per_compute_unit_amd", "simd_width_amd")


def ask(subject: cl.Device | cl.Platform, query: str) -> Any:
    names = cl.platform_info if isinstance(subject, cl.Platform) else cl.device_info
    try:
        return subject.get_info(getattr(names, query.upper()))
    except Exception:  # Driver errors, queries this build lacks, and text that is not UTF-8.
        return None


def describe(platform: cl.Platform, device: cl.Device) -> Message:
    """The fields of a report's device."""
    extensions = (ask(device, "extensions") or "").split()
    kind = _kind(ask(device, "type") or 0)
    unified = ask(device, "host_unified_memory")
    facts = {
        "name": ask(device, "name") or "unnamed device",
        "vendor": ask(device, "vendor"),
        "type": kind,
        "platform": ask(platform, "name"),
        "platform_version": ask(platform, "version"),
        "device_version": ask(device, "version"),
        "driver_version": ask(device, "driver_version"),
        "opencl_c_version": ask(device, "opencl_c_version"),
        "profile": ask(device, "profile"),
        "vendor_id": _count(ask(device, "vendor_id")),
        "compute_units": _count(ask(device, "max_compute_units")),
        "clock_mhz": _count(ask(device, "max_clock_frequency")),
        "shares_host_memory": True if kind == "cpu" else None if unified is None else bool(unified),
        "extensions": extensions,
        "vector_widths": _counts({n: ask(device, f"native_vector_width_{n}") for n in TYPES}),
    }
    limits = LIMITS
    if "cl_nv_device_attribute_query" in extensions:
        limits += NVIDIA_LIMITS
        major, minor = (ask(device, f"compute_capability_{n}_nv") for n in ("major", "minor"))
        if major and minor is not None:
            facts["compute_capability"] = f"{major}.{minor}"
        if ask(device, "integrated_memory_nv"):
            facts["shares_host_memory"] = True
    if "cl_amd_device_attribute_query" in extensions:
        limits += AMD_LIMITS
        facts["board_name"] = ask(device, "board_name_amd") or None
        facts["product_id"] = _product_id(device, AMD_PRODUCT_ID)
    if "cl_intel_device_attribute_query" in extensions and kind == "gpu":
        facts["product_id"] = _product_id(device, INTEL_PRODUCT_ID)
    sizes = enumerate(ask(device, "max_work_item_sizes") or ())
    facts["limits"] = _counts(
        {name: ask(device, name) for name in limits}
        | {f"max_work_item_sizes_{axis}": size for axis, size in sizes}
    )
    return facts


def bus_address(device: cl.Device) -> list[int] | None:
    """Tells two identical cards apart on this machine. It is never part of a report."""
    if "cl_khr_pci_bus_info" in (ask(device, "extensions") or ""):
        return loader.device_words(device.int_ptr, PCI_BUS_INFO, 4)
    return None


def _kind(bits: int) -> str:
    flags = cl.device_type
    kinds = {"gpu": flags.GPU, "cpu": flags.CPU, "accelerator": flags.ACCELERATOR}
    claimed = [name for name, flag in kinds.items() if bits & flag]
    # A simulator such as Oclgrind claims to be all three.
    return claimed[0] if len(claimed) == 1 else "other"


def _product_id(device: cl.Device, query: int) -> int | None:
    words = loader.device_words(device.int_ptr, query)
    return words[0] & 0xFFFF if words else None


def _count(answer: object) -> int | None:
    # Some drivers say "no limit" with every bit set.
    return min(int(answer), 2**63 - 1) if isinstance(answer, int) and answer >= 0 else None


def _counts(answers: dict[str, object]) -> dict[str, int]:
    return {name: n for name, answer in answers.items() if (n := _count(answer)) is not None}
