"""Which driver gives wrong results, fails to build, hangs or crashes, and where."""

from typing import Literal

from pydantic import Field
from typing_extensions import TypedDict

from clbench_aggregator.listings.filters import Filters
from clbench_aggregator.listings.frame import listing
from clbench_aggregator.store.sql import Cursor, Row, rows
from clbench_schemas.catalogue import GROUPS

Failure = Literal["wrong_result", "build_failed", "timeout", "crashed", "error"]


class FailureParams(Filters):
    status: Failure | None = Field(None, description="Only this kind of failure.")

    @property
    def is_costly(self) -> bool:
        return self.limit is None


class FailureRow(TypedDict):
    model: str
    vendor: str | None
    driver_stack: str
    driver_version: str | None
    source: str
    metric: str
    status: str
    machines: int
    runs: int
    ok_machines: int | None
    last_measured: str | None
    report_id: str


@listing(
    FailureParams,
    FailureRow,
    brief=(
        *("model", "driver_stack", "driver_version", "metric", "status"),
        *("machines", "ok_machines", "report_id"),
    ),
    when_empty="No test failed.",
)
def failures(db: Cursor, params: FailureParams) -> list[Row]:
    """List tests that gave a wrong result, did not build, hung or crashed, commonest first."""
    failed = f"= '{params.status}'" if params.status else "!= 'ok' AND status != 'unsupported'"
    order = "ORDER BY machines DESC, place, metric_id, status"
    # `ok_machines` is every machine with a counted result, whatever the filters select.
    # Ids and times are made text here, since Python takes longer at it than the whole query.
    sql = f"""
        WITH failed AS (
            SELECT cohort_id, metric_id, status, count(DISTINCT machine_id) AS machines,
                   count(*) AS runs, max(measured_at) AS last_measured,
                   arg_max(report_id, report) AS report_id
            FROM (SELECT report, metric_id, status FROM results
                  WHERE status {failed} AND {params.metric_sql})
            JOIN visible_reports USING (report) WHERE {params.counted_sql} GROUP BY ALL),
        drivers AS (
            SELECT *, row_number() OVER (
                ORDER BY model, driver_stack, version_order DESC, cohort_id) AS place
            FROM derived.cohorts JOIN derived.pools USING (model_id, pool_id)),
        shown AS (FROM failed JOIN drivers USING (cohort_id) {order} {params.page})
        SELECT {", ".join(FailureRow.__annotations__)} FROM (
            SELECT * REPLACE (status::VARCHAR AS status, report_id::VARCHAR AS report_id,
                              strftime(last_measured, '%Y-%m-%dT%H:%M:%SZ') AS last_measured),
                   if(metric IN $curves, NULL, coalesce(passed, 0)) AS ok_machines
            FROM shown JOIN metrics USING (metric_id)
            LEFT JOIN (SELECT cohort_id, metric_id, machines AS passed FROM derived.cohort_stats)
                USING (cohort_id, metric_id))
        {order}"""
    return rows(db, sql, params.arguments(sql) | {"curves": GROUPS["sweep"]})
