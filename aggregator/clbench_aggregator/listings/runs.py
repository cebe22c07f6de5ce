"""The latest reports, each with one of its figures."""

from uuid import UUID

from pydantic import Field
from typing_extensions import TypedDict

from clbench_aggregator.errors import Invalid
from clbench_aggregator.listings.filters import ALL_METRICS, Filters, MetricName
from clbench_aggregator.listings.frame import listing
from clbench_aggregator.store.sql import Cursor, Row, rows
from clbench_schemas.catalogue import GROUPS


class RunParams(Filters):
    metric: MetricName = Field("fp32", description="The figure to show for each report.")
    report: UUID | None = Field(None, description="Only this report.")


class RunRow(TypedDict):
    report_id: str
    machine: str
    measured_at: str | None
    model: str
    vendor: str | None
    driver_stack: str
    driver_version: str | None
    os: str | None
    source: str
    set_aside: str | None
    metric: str
    unit: str
    value: float | None
    status: str | None
    flag: str | None
    curves: int


@listing(
    RunParams,
    RunRow,
    brief=("report_id", "measured_at", "model", "driver_version", "value", "unit", "flag"),
)
def runs(db: Cursor, params: RunParams) -> list[Row]:
    """List reports, the latest received first, each with one of its figures."""
    if params.metric == ALL_METRICS:
        raise Invalid("metric: choose one; `export` has every figure of every report")
    one = f"AND report_id = '{params.report}'" if params.report else ""
    curve = f"metric_id IN (SELECT metric_id FROM metrics WHERE metric IN {tuple(GROUPS['sweep'])})"
    sql = f"""
        WITH latest AS MATERIALIZED (
            FROM visible_reports WHERE {params.reports_sql} {one}
            ORDER BY report DESC {params.page}),
        figures AS (
            SELECT report, any_value(value) FILTER ({params.metric_sql}) AS value,
                   any_value(status) FILTER ({params.metric_sql})::VARCHAR AS status,
                   count(*) FILTER ({curve} AND status = 'ok') AS curves
            FROM results SEMI JOIN latest USING (report) GROUP BY report)
        SELECT {", ".join(RunRow.__annotations__)} FROM (
            SELECT * REPLACE (coalesce(curves, 0) AS curves)
            FROM latest LEFT JOIN figures USING (report)
            LEFT JOIN (SELECT report, flag FROM derived.flags WHERE {params.metric_sql})
                USING (report),
            (SELECT metric, unit FROM metrics WHERE {params.metric_sql}))
        ORDER BY report DESC"""
    return rows(db, sql, params.arguments(sql))
