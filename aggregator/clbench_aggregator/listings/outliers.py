"""The results that count in no statistic, each with the reason."""

from typing import Literal
from uuid import UUID

from pydantic import Field
from typing_extensions import TypedDict

from clbench_aggregator.listings.filters import Filters
from clbench_aggregator.listings.frame import listing
from clbench_aggregator.stats.rules import outlier_reason
from clbench_aggregator.store.sql import Cursor, Row, rows


class OutlierParams(Filters):
    flag: Literal["implausible", "outlier"] | None = Field(None, description="Only this flag.")
    report: UUID | None = Field(None, description="Only this report.")


class OutlierRow(TypedDict):
    report_id: str
    machine: str
    model: str
    vendor: str | None
    driver_stack: str
    driver_version: str | None
    source: str
    measured_at: str | None
    metric: str
    unit: str
    value: float | None
    flag: str
    expected_low: float | None
    expected_high: float | None
    machines: int | None
    reason: str


@listing(
    OutlierParams,
    OutlierRow,
    brief=("report_id", "model", "metric", "flag", "reason"),
    when_empty="No result is flagged.",
)
def outliers(db: Cursor, params: OutlierParams) -> list[Row]:
    """List results that the hardware cannot have produced, or that are far from their peers."""
    one = f"AND report_id = '{params.report}'" if params.report else ""
    # Python takes longer to make ids into text than the whole query does.
    sql = f"""
        SELECT {", ".join(OutlierRow.__annotations__)}, own
        FROM (SELECT *, peers AS machines FROM derived.flags)
        JOIN (SELECT * REPLACE (report_id::VARCHAR AS report_id) FROM visible_reports
              WHERE {params.reports_sql} {one}) USING (report)
        JOIN metrics USING (metric_id)
        WHERE {params.metric_sql} {f"AND flag = '{params.flag}'" if params.flag else ""}
        ORDER BY measured_at DESC, report_id, metric_id {params.page}"""
    found = rows(db, sql, params.arguments(sql))
    for row in found:
        own = row.pop("own")
        if row["flag"] == "outlier":
            expected = row["expected_low"], row["expected_high"], row["machines"]
            row["reason"] = outlier_reason(row["metric"], row["value"], *expected, own)
    return found
