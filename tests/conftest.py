import pytest
from hypothesis import settings

from clbench_client.devices import Machine

pytest_plugins = ["tests.servers"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Keep every test away from the developer's own results and server."""
    folder = tmp_path / "home"
    monkeypatch.setenv("CLBENCH_HOME", str(folder))
    for name in ("CLBENCH_SERVER", "CLBENCH_DB", "CLBENCH_ADMIN_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    return folder


@pytest.fixture(scope="session")
def real_device():
    """One real device, a CPU if there is one."""
    with Machine(60) as machine:
        devices = machine.devices()
    assert devices, "these tests need an OpenCL driver"
    return next((found for found in devices if found.facts["type"] == "cpu"), devices[0])
