"""What a worker would run on a device, worked out without calling its driver."""

from contextlib import suppress
from pathlib import Path

import psutil

from clbench_kernels.job import Variant
from clbench_kernels.rig import UnsupportedError
from clbench_kernels.source import program_source
from clbench_kernels.suite import plan
from clbench_kernels.traits import Traits
from clbench_schemas.report import Device
from clbench_schemas.text import printable


def traits_of(facts: Device) -> Traits:
    free_bytes = psutil.virtual_memory().available
    # A container's limit can be far below what the system says is free.
    with suppress(OSError, ValueError):
        free_bytes = min(free_bytes, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return Traits.of(facts, free_bytes)


def variants(metric: str, facts: Device) -> list[Variant]:
    try:
        return plan(metric, traits_of(facts))
    except UnsupportedError:
        return []


def source_listing(facts: Device, metrics: list[str]) -> str:
    """One program with every kernel of these metrics, under an index of who uses which."""
    found = [(metric, variant) for metric in metrics for variant in variants(metric, facts)]
    index = [
        f"{metric}, {variant.name}: "
        + " ".join(f"{kernel.name} {kernel.recipe.options}".strip() for kernel in variant.kernels)
        for metric, variant in found
    ]
    title = f"For {printable(facts.name or '')}. Build options, if any, follow a kernel's name."
    kernels = dict.fromkeys(kernel for _, variant in found for kernel in variant.kernels)
    comments = "".join(f"// {line}\n" for line in dict.fromkeys([title, *index]))
    return f"{comments}\n{program_source(kernels)}"
