"""Application kernels, each checked against NumPy."""

from functools import partial

from clbench_kernels.job import Variant
from clbench_kernels.traits import Traits
from clbench_kernels.workloads import images, numeric, vision
from clbench_kernels.workloads.batch import BatchJob

# Part of each metric's meaning: a frame is this many pixels, or matrix rows, each way.
SIDE = 256

WORKLOADS = {
    "sobel": images.sobel,
    "gaussian_blur": images.gaussian_blur,
    "demosaic": images.demosaic,
    "depth_of_field": images.depth_of_field,
    "histogram_equalisation": vision.histogram_equalisation,
    "cascade": vision.cascade,
    "particles": numeric.particles,
    "fft": numeric.fft,
    "sgemm": numeric.sgemm,
}


def variants(metric: str, traits: Traits, side: int = SIDE) -> list[Variant]:
    workload = WORKLOADS[metric](traits, side)
    kernels = tuple(stage.kernel for stage in workload.stages)
    return [Variant(workload.name, kernels, partial(BatchJob, workload))]
