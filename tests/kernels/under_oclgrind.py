"""Run each variant once, at a tiny size, as a GPU and as a CPU would. Prints what it ran."""

import sys

from clbench_client.measure.opencl_rig import OpenCLRig
from clbench_kernels import workloads
from clbench_kernels.rig import UnsupportedError
from clbench_kernels.suite import plan
from clbench_kernels.traits import Traits
from clbench_schemas.catalogue import METRICS, select
from clbench_schemas.report import Device
from tests.kernels.devices import first_device

device, facts = first_device()
facts["limits"] |= {"max_mem_alloc_size": 1 << 16, "max_work_group_size": 64}
facts["limits"] |= {"image2d_max_width": 64}
traits = Traits.of(Device.model_validate(facts | {"type": sys.argv[1]}), 1 << 30)
rig = OpenCLRig(device, traits, lambda phase: None)
for metric in select(full=True):
    try:
        is_workload = METRICS[metric].group == "workload"
        variants = workloads.variants(metric, traits, 32) if is_workload else plan(metric, traits)
    except UnsupportedError:
        continue
    # A curve's points differ only in their sizes.
    for variant in variants[:1] if METRICS[metric].x_unit else variants:
        if not variant.optional and metric != "launch_latency":
            job = variant.start(rig)
            job.prepare(min(2 if is_workload else 1, job.max_size or 2))
            job.run()
            job.collect(1.0)
            job.check()
            print(metric)
