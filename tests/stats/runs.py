"""Runs whose model, driver and system a test chooses."""

import random

from tests.reports import report
from tests.servers import stored


def run(model, version, machine, values, os="linux", kernel="6.8.0", **device):
    host = {"os": os, "arch": "x86_64", "os_version": kernel}
    device = {"name": model, "driver_version": version} | device
    return stored(report(values, device, host=host), f"{model} {machine}")


def fleet(model, version, machines, speed=1.0, metric="fp32", **more):
    """Machines differ by 3%, and always in the same way; their runs by 0.5%."""
    return [
        run(
            model,
            version,
            machine,
            {
                metric: 100
                * speed
                * random.Random(f"{machine}").lognormvariate(0, 0.03)
                * random.Random(f"{machine} {version} {more}").lognormvariate(0, 0.005)
            },
            **more,
        )
        for machine in machines
    ]
