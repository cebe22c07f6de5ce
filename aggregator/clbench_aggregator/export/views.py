"""The documented views, for an analyst's own SQL in the analyst's own process."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from clbench_aggregator.backends.handover import claim
from clbench_aggregator.errors import Unauthorised
from clbench_aggregator.export import columns
from clbench_aggregator.store.sql import Cursor

if TYPE_CHECKING:
    from clbench_aggregator.connection import Connection

_REPORT = columns.select([*columns.OF_REPORT, *columns.MORE_OF_REPORT]).replace(
    "$licence", "getvariable('licence')"
)
_REPORTS = f"""store.visible_reports LEFT JOIN (
    SELECT description, {columns.DEVICE_FACTS} FROM store.devices) USING (device_id)"""
_POOL = "vendor, model, device_type, driver_stack, source, tool_version"
_SUMMARY = """metric, unit, lower_is_better, median, q1, q3, low, high, machines, runs, excluded,
              first_measured, last_measured"""

VIEWS = {
    "reports": f"""
        SELECT {_REPORT}, version_order, set_aside, description::JSON AS device FROM {_REPORTS}""",
    "results": f"""
        SELECT {_REPORT}, version_order, {columns.select(columns.OF_RESULT)}, lower_is_better
        FROM {_REPORTS} JOIN store.derived.judged_results USING (report)
        JOIN store.metrics USING (metric_id)""",
    "votes": f"""
        SELECT {_POOL}, machine, metric, unit, lower_is_better, median(value) AS value,
               count(*) AS runs
        FROM memory.results WHERE value IS NOT NULL AND flags IS NULL GROUP BY ALL""",
    "model_stats": f"""
        SELECT {_POOL}, {_SUMMARY} FROM store.derived.pool_stats
        JOIN store.derived.pools USING (pool_id) JOIN store.metrics USING (metric_id)""",
    "driver_stats": f"""
        SELECT {_POOL}, driver_version, version_order, {_SUMMARY} FROM store.derived.cohort_stats
        JOIN store.derived.cohorts USING (pool_id, cohort_id)
        JOIN store.derived.pools USING (pool_id) JOIN store.metrics USING (metric_id)""",
    "extensions": """
        SELECT vendor, model, driver_stack, os, extension, since_version, missing_in, dropped_in,
               reports
        FROM store.derived.extensions
        JOIN (SELECT DISTINCT model_id, vendor, model FROM store.derived.pools) USING (model_id)""",
}


@contextmanager
def open_views(connection: "Connection") -> Iterator[Cursor]:
    """A DuckDB connection that has the views, and cannot change the database.

    A file is read in place, and other commands wait. A server gives a snapshot, for its token.
    """
    import duckdb

    from clbench_aggregator.store.database import DEFAULT_LICENCE

    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="clbench-sql-")))
        path = connection.path
        if not connection.url:
            # Any listing brings the format and the statistics up to date.
            connection.listing("coverage", limit=0)
        if connection.url or stack.enter_context(claim(path)):
            path = folder / "snapshot.duckdb"
            try:
                connection.backup(path, samples=False)
            except Unauthorised as error:
                raise Unauthorised(
                    f"{error} Anyone can query a file from `clbench export FILE.parquet`."
                ) from error
        config = {"temp_directory": str(folder / "spill"), "autoinstall_known_extensions": "false"}
        db = stack.enter_context(duckdb.connect(config={**config}))
        quoted = str(path).replace("'", "''")
        db.execute(f"ATTACH '{quoted}' AS store (TYPE duckdb, READ_ONLY)")
        db.execute("SET enable_progress_bar = false")
        db.execute(
            """SET VARIABLE licence = coalesce(
                   (SELECT value FROM store.settings WHERE name = 'licence'), ?)""",
            [DEFAULT_LICENCE],
        )
        for name, sql in VIEWS.items():
            db.execute(f"CREATE VIEW {name} AS {sql}")
        yield db
