import os

import pytest

from clbench_client.measure import Bench, rules
from clbench_schemas.report import Device
from tests.kernels.devices import first_device

# The same loop as a real run, but hurried: tests judge proofs, not speed.
QUICK = rules.Pace(0.001, (0.0, 0.0), samples=3, settled_spread=1.0, budget_seconds=0.0)


@pytest.fixture(scope="session")
def opened(real_device):
    """The real device in this process, and its facts, with buffers kept small."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in real_device.driver.environment().items():
            if os.environ.get(name) != value:
                patch.setenv(name, value)
        device, facts = first_device()
    facts["limits"]["max_mem_alloc_size"] = 4 << 20
    return device, facts


@pytest.fixture(scope="session")
def new_bench(opened):
    def new_bench(**changes):
        device, facts = opened
        bench = Bench(device, Device.model_validate(facts | changes))
        bench._pace, bench._awake = QUICK, True
        return bench

    return new_bench


@pytest.fixture(scope="session")
def bench(new_bench):
    """One bench for most tests, so that each program is built once."""
    return new_bench()
