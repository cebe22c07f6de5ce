import pytest

from clbench_aggregator import connect


@pytest.fixture(scope="module")
def data(request, tmp_path_factory):
    """A database filled once with the test module's `REPORTS`."""
    connection = connect(tmp_path_factory.mktemp("stats") / "data.duckdb")
    connection.add_imports(request.module.REPORTS)
    return connection
