"""The few facts about the host that bear on a result."""

import os
import platform

import psutil

from clbench_schemas.report import MAX_TEXT, MeasuredHost

# Variables that can change a device's speed, or what it calls itself.
DRIVER_VARIABLES = (
    "AMD_DEBUG",
    "AMD_FORCE_FAMILY",
    "AMD_OCL_BUILD_OPTIONS",
    "AMD_OCL_BUILD_OPTIONS_APPEND",
    "CLOVER_DEVICE_VERSION_OVERRIDE",
    "CLOVER_EXTRA_BUILD_OPTIONS",
    "CL_CONFIG_CPU_TARGET_ARCH",
    "CL_CONFIG_CPU_VECTORIZER_MODE",
    "CUDA_CACHE_DISABLE",
    "CUDA_LAUNCH_BLOCKING",
    "ForceDeviceId",
    "GPU_ENABLE_WAVE32_MODE",
    "GPU_MAX_ALLOC_PERCENT",
    "GPU_MAX_HEAP_SIZE",
    "GPU_MAX_HW_QUEUES",
    "GPU_SINGLE_ALLOC_PERCENT",
    "HSA_CU_MASK",
    "HSA_ENABLE_SDMA",
    "HSA_OVERRIDE_GFX_VERSION",
    "IGC_EnableDPEmulation",
    "INTEL_DEBUG",
    "INTEL_DEVID_OVERRIDE",
    "LP_NATIVE_VECTOR_WIDTH",
    "LP_NUM_THREADS",
    "NEOReadDebugKeys",
    "OverrideDefaultFP64Settings",
    "POCL_AFFINITY",
    "POCL_CPU_MAX_CU_COUNT",
    "POCL_DEVICES",
    "POCL_EXTRA_BUILD_FLAGS",
    "POCL_KERNEL_CACHE",
    "POCL_LLVM_CPU_NAME",
    "POCL_MAX_PTHREAD_COUNT",
    "POCL_MAX_WORK_GROUP_SIZE",
    "POCL_MEMORY_LIMIT",
    "POCL_WORK_GROUP_METHOD",
    "PYOPENCL_BUILD_OPTIONS",
    "RUSTICL_CL_VERSION",
    "RUSTICL_DEBUG",
    "RUSTICL_DEVICE_TYPE",
    "RUSTICL_FEATURES",
)

# One name for each architecture, whatever the system calls it.
ARCHITECTURES = {"amd64": "x86_64", "arm64": "aarch64"}


def describe_host() -> MeasuredHost:
    system = platform.system().lower()
    version = platform.version() if system == "windows" else platform.release()
    machine = platform.machine().lower()
    environment = {
        name: os.fsencode(value).decode(errors="replace")[:MAX_TEXT]
        for name in DRIVER_VARIABLES
        if (value := os.environ.get(name))
    }
    return MeasuredHost(
        os="macos" if system == "darwin" else system,
        arch=ARCHITECTURES.get(machine, machine),
        os_version=(platform.mac_ver()[0] if system == "darwin" else version) or None,
        on_battery=on_battery(),
        environment=environment or None,
    )


def on_battery() -> bool | None:
    """None where the system shows no battery."""
    try:
        battery = psutil.sensors_battery()
    except (AttributeError, OSError, ValueError):
        return None
    return None if battery is None or battery.power_plugged is None else not battery.power_plugged
