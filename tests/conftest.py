import pytest
from hypothesis import settings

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
