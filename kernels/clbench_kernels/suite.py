"""Which module measures which metric."""

from collections.abc import Callable

from clbench_kernels import (
    bandwidth,
    chase,
    compute,
    matrix,
    overhead,
    reread,
    roofline,
    transfer,
    workloads,
)
from clbench_kernels.job import Variant
from clbench_kernels.traits import Traits
from clbench_schemas.catalogue import METRICS

# By metric or, failing that, by group.
_PLANNERS: dict[str, Callable[[str, Traits], list[Variant]]] = {
    "compute": compute.variants,
    "matrix": matrix.variants,
    "memory": bandwidth.variants,
    "cache_read": reread.variants,
    "local_read": reread.variants,
    "image_read": bandwidth.image_variants,
    "stream": bandwidth.variants,
    "transfer": transfer.variants,
    "latency": overhead.variants,
    "mem_latency": chase.variants,
    "sweep": roofline.points,
    "bandwidth_curve": reread.curve_points,
    "latency_curve": chase.variants,
    "workload": workloads.variants,
}


def plan(metric: str, traits: Traits) -> list[Variant]:
    """The variants to choose among, or a curve's points. Raises UnsupportedError."""
    return (_PLANNERS.get(metric) or _PLANNERS[METRICS[metric].group])(metric, traits)
