"""Driver versions that are slower than the one before, and how much could be tested."""

from datetime import date
from typing import NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from clbench_aggregator.listings.filters import Words
from clbench_aggregator.listings.frame import listing
from clbench_aggregator.listings.series import SeriesFilters, UndatedFilters
from clbench_aggregator.stats.thresholds import FALSE_DISCOVERIES, LEAST_CHANGE
from clbench_aggregator.store.sql import Cursor, Row, rows

_BESIDES = {"kernel": "kernel_version", "LLVM": "llvm_version"}


class RegressionParams(SeriesFilters):
    driver: Words | None = Field(None, description="Only changes that came with this version.")
    since: date | None = Field(
        None, description="Only versions first run on or after this day (YYYY-MM-DD, UTC)."
    )
    until: date | None = Field(None, description="Only versions first run on or before this day.")
    improvements: bool = Field(False, description="Also list changes for the better.")
    min_change: float = Field(
        LEAST_CHANGE, ge=LEAST_CHANGE, description="Only changes this large; 0.1 is 10%."
    )
    examples: bool = Field(False, description="Name a report from before and after each change.")

    @property
    def is_costly(self) -> bool:
        return self.examples


class RegressionRow(TypedDict):
    model: str
    vendor: str | None
    driver_stack: str
    os: str | None
    source: str
    metric: str
    unit: str
    from_version: str
    to_version: str
    from_value: float
    to_value: float
    change: float
    low: float
    high: float
    machines: int
    paired: bool
    q_value: float
    first_seen: str | None
    also_changed: str | None
    from_report: NotRequired[str]
    to_report: NotRequired[str]


@listing(
    RegressionParams,
    RegressionRow,
    brief=(
        *("model", "metric", "driver_stack", "os", "from_version", "to_version"),
        *("change", "low", "high", "machines", "paired", "also_changed"),
    ),
    when_empty="No regression was found.",
)
def regressions(db: Cursor, params: RegressionParams) -> list[Row]:
    """List driver versions that made a model slower. A change of -0.05 is 5% less speed."""
    family = f"JOIN derived.pools USING (model_id, pool_id) WHERE {params.series_sql}"
    shown = params.model_copy(update={"os": None}).reports_sql
    keys = [key for key in RegressionRow.__annotations__ if not key.endswith(("_report", "ged"))]
    # Benjamini and Hochberg's rule. The tests that were not kept count only in `tests`.
    sql = f"""
        CREATE OR REPLACE TEMP TABLE findings AS
        WITH ranked AS (
            SELECT *, log_ratio * if(lower_is_better, -1, 1) AS gain,
                   p_value / row_number() OVER (PARTITION BY gain > 0 ORDER BY p_value)
                   * (SELECT sum(tested) FROM derived.change_tests {family}
                      AND {params.metric_sql}) AS scaled
            FROM derived.changes JOIN metrics USING (metric_id) {family} AND {params.metric_sql}
            {"" if params.improvements else "AND gain < 0"}),
        certain AS (
            SELECT *, min(scaled) OVER (PARTITION BY gain > 0 ORDER BY p_value DESC) AS q_value
            FROM ranked QUALIFY q_value <= {FALSE_DISCOVERIES}),
        named AS (
            SELECT certain.*, old.driver_version AS from_version, old.version_order AS from_order,
                   new.driver_version AS to_version, new.version_order AS to_order
            FROM certain JOIN derived.cohorts old ON old.cohort_id = from_cohort
            JOIN derived.cohorts new ON new.cohort_id = to_cohort),
        narrowest AS (
            SELECT wide.* FROM named wide ANTI JOIN named inside
            ON wide.pool_id = inside.pool_id AND wide.metric_id = inside.metric_id
            AND wide.os IS NOT DISTINCT FROM inside.os AND (wide.gain > 0) = (inside.gain > 0)
            AND inside.from_order >= wide.from_order AND inside.to_order <= wide.to_order
            AND (inside.from_order != wide.from_order OR inside.to_order != wide.to_order))
        SELECT *, row_number() OVER (
            ORDER BY change, model, driver_stack, os, to_order, metric_id, pool_id) AS finding
        FROM (
            SELECT narrowest.*, from_value * exp(log_ratio) AS to_value, exp(gain) - 1 AS change,
                   exp(gain - margin) - 1 AS low, exp(gain + margin) - 1 AS high,
                   first_measured AS first_seen,
                   first_measured AS measured_at, to_version AS driver_version
            FROM narrowest JOIN derived.cohort_stats stats
            ON stats.cohort_id = to_cohort AND stats.metric_id = narrowest.metric_id)
        WHERE {shown} AND abs(change) >= {params.min_change} ORDER BY finding {params.page}"""
    db.execute(sql, params.arguments(sql))
    found = rows(db, f"SELECT finding, {', '.join(keys)} FROM findings ORDER BY finding")
    besides = _also_changed(db) if found else {}
    examples = _examples(db) if found and params.examples else {}
    for row in found:
        finding = row.pop("finding")
        row |= {"also_changed": besides.get(finding), **examples.get(finding, {})}
    return found


# The runs on either side of each distinct step among the findings: if paired, only the pairs'.
_STEP = "from_cohort, to_cohort, system, paired"
_SIDES = f"""
    steps AS (SELECT *, coalesce(os, '') AS system FROM findings),
    sides AS (
        SELECT {_STEP}, cohort_id = to_cohort AS is_new, machine_id, report, report_id, measured_at,
               {", ".join(_BESIDES.values())}
        FROM (SELECT DISTINCT {_STEP}, unnest([from_cohort, to_cohort]) AS cohort_id FROM steps)
        JOIN visible_reports USING (cohort_id)
        WHERE coalesce(os, '') = system AND set_aside IS NULL
        QUALIFY NOT paired
            OR min(is_new) OVER (PARTITION BY {_STEP}, machine_id)
            != max(is_new) OVER (PARTITION BY {_STEP}, machine_id))"""


def _also_changed(db: Cursor) -> dict[int, str]:
    """Where the kernel or LLVM that most machines had is not the same on both sides."""
    found = db.execute(
        f"""WITH {_SIDES},
        counted AS (
            SELECT {_STEP}, is_new, part, version, count(DISTINCT machine_id) AS machines
            FROM (UNPIVOT sides ON {", ".join(f"{c} AS '{n}'" for n, c in _BESIDES.items())}
                  INTO NAME part VALUE version)
            GROUP BY ALL),
        usual AS (
            SELECT {_STEP}, part,
                   arg_max(version, (machines, version)) FILTER (NOT is_new) AS old,
                   arg_max(version, (machines, version)) FILTER (is_new) AS new
            FROM counted GROUP BY ALL HAVING old != new)
        SELECT finding, string_agg(concat_ws(' ', part, old, 'to', new), '; ' ORDER BY part DESC)
        FROM steps JOIN usual USING ({_STEP}) GROUP BY finding"""
    )
    return dict(found.fetchall())


def _examples(db: Cursor) -> dict[int, Row]:
    """The counted run nearest each side's figure; if paired, both are of one machine."""
    found = rows(
        db,
        f"""WITH {_SIDES},
        runs AS (
            SELECT finding, is_new, report_id, if(paired, machine_id, 0) AS owner,
                   abs(ln(value / if(is_new, to_value, from_value))) AS distance
            FROM (SELECT {_STEP}, finding, metric_id, from_value, to_value FROM steps)
            JOIN sides USING ({_STEP}) JOIN derived.judged_results USING (report, metric_id)
            WHERE value IS NOT NULL AND flag IS NULL)
        SELECT finding,
               arg_min(report_id, (distance, report_id)) FILTER (NOT is_new) AS from_report,
               arg_min(report_id, (distance, report_id)) FILTER (is_new) AS to_report
        FROM runs GROUP BY finding, owner
        QUALIFY row_number() OVER (PARTITION BY finding ORDER BY
            min(distance) FILTER (is_new) + min(distance) FILTER (NOT is_new), owner) = 1""",
    )
    return {row.pop("finding"): row for row in found}


class CoverageRow(TypedDict):
    model: str
    vendor: str | None
    driver_stack: str
    os: str | None
    source: str
    tested: int
    too_little_data: int


@listing(UndatedFilters, CoverageRow, when_empty="No model has results on two ordered versions.")
def coverage(db: Cursor, params: UndatedFilters) -> list[Row]:
    """Count the comparisons that `regressions` tested, and those with too little data."""
    sql = f"""
        SELECT model, vendor, driver_stack, os, source,
               sum(tested)::INTEGER AS tested, sum(thin)::INTEGER AS too_little_data
        FROM derived.change_tests JOIN derived.pools USING (model_id, pool_id)
        WHERE {params.series_sql} AND {params.metric_sql} GROUP BY ALL ORDER BY ALL {params.page}"""
    return rows(db, sql, params.arguments(sql))
