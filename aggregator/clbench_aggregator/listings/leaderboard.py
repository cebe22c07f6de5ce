"""Models, or their drivers, ranked by the median of one vote per machine."""

from typing import Literal, NotRequired
from uuid import uuid4

from pydantic import Field
from typing_extensions import TypedDict

from clbench_aggregator.listings.filters import Filters, MetricName
from clbench_aggregator.listings.frame import listing
from clbench_aggregator.stats.rules import ESTABLISHED_MACHINES
from clbench_aggregator.store.sql import Cursor, Row, column, rows
from clbench_aggregator.stored import CHECKED_SOURCE

_ROW_PER = {
    "model": "model_id",
    "stack": "model_id, driver_stack",
    "driver": "model_id, driver_stack, driver_version",
}
_ORDER = {
    "rank": "rank",
    "model": "lower(model), rank",
    "machines": "machines DESC, rank",
    "recent": "last_measured DESC, rank",
}
# Each major version of Geekbench has its own workloads and baseline, and so its own ranking.
_SCALE = """CASE metric WHEN 'geekbench_score'
            THEN 'Geekbench ' || coalesce(split_part(tool_version, '.', 1), '?') END"""
_VERSIONS = "JOIN (SELECT cohort_id, driver_version FROM derived.cohorts) USING (cohort_id)"


class LeaderboardParams(Filters):
    metric: MetricName = Field("fp32", description="The metric to rank by, or 'all'.")
    by: Literal["model", "stack", "driver"] = Field(
        "model", description="A row for each model, each of its stacks, or each driver version."
    )
    sort: Literal["rank", "model", "machines", "recent"] = Field(
        "rank", description="The order of the rows."
    )

    @property
    def needs_latest(self) -> bool:
        return False


class LeaderboardRow(TypedDict):
    rank: int
    model: str
    vendor: str | None
    device_type: str
    identifies: str
    driver_stack: str
    driver_version: NotRequired[str | None]
    source: str
    tool_version: str | None
    checked: bool
    metric: str
    unit: str
    scale: str | None
    median: float
    q1: float
    q3: float
    low: float | None
    high: float | None
    machines: int
    runs: int
    excluded: int
    first_measured: str | None
    last_measured: str | None
    provisional: bool


def _statistics(db: Cursor, filters: Filters, by_driver: bool) -> str:
    """A query like `derived.cohort_stats` or `derived.pool_stats`, for the selected reports.

    Flags always come from all the data held, whatever the filters select.
    """
    stored = f"FROM derived.{'cohort' if by_driver else 'pool'}_stats"
    if not filters.selects_reports:
        return stored
    if not filters.selects_only_systems:
        return _from_runs(db, filters, filters.counted_sql, by_driver)
    # Most driver stacks exist on one system, and then the stored summary is the answer.
    pools = "pool_id IN (SELECT pool_id FROM derived.pools WHERE {})".format
    mixed = f"{filters.counted_sql} AND {pools('only_os IS NULL')}"
    return f"""{stored} WHERE {pools("lower(only_os) = lower($os)")}
               UNION ALL BY NAME {_from_runs(db, filters, mixed, by_driver)}"""


def _from_runs(db: Cursor, filters: Filters, condition: str, by_driver: bool) -> str:
    from clbench_aggregator.stats.runs import Runs
    from clbench_aggregator.stats.summary import SUMMARY_SQL, summary

    runs = Runs(db, condition, filters.arguments(condition))
    level = runs.cohorts if by_driver else runs.pools
    metric_ids = column(db, f"SELECT metric_id FROM metrics WHERE {filters.metric_sql} ORDER BY 1")
    # Into a table piece by piece, since that counts against DuckDB's memory limit and can spill.
    name = f"summary_{uuid4().hex}"
    piece = f"SELECT {'cohort_id, ' * by_driver}{SUMMARY_SQL} FROM piece"
    for number, figures in enumerate(runs.figures(metric_ids, with_outliers=False)):
        db.register("piece", summary(runs, level, figures, level.votes(figures.values)))
        db.execute(
            f"INSERT INTO {name} {piece}" if number else f"CREATE TEMP TABLE {name} AS {piece}"
        )
    return f"SELECT * FROM {name}"


@listing(
    LeaderboardParams,
    LeaderboardRow,
    brief=(
        *("rank", "model", "driver_stack", "driver_version", "source", "metric"),
        *("scale", "median", "unit", "q1", "q3", "machines", "provisional"),
    ),
    when_empty="No results match. `clbench-submit` measures this machine's devices.",
)
def leaderboard(db: Cursor, params: LeaderboardParams) -> list[Row]:
    """Rank models or drivers by the median of one vote per machine."""
    by_driver = params.by == "driver"
    keys = [key for key in LeaderboardRow.__annotations__ if by_driver or key != "driver_version"]
    per, driver = _ROW_PER[params.by], ", driver_version" if by_driver else ""
    group = "cohort_id" if by_driver else "pool_id"
    # Tools are never pooled, so one is chosen: ours, else the one that most machines ran. It is
    # not chosen by its figures, which would favour whichever tool reads highest.
    sql = f"""
        WITH candidates AS MATERIALIZED (
            SELECT *, source = '{CHECKED_SOURCE}' AS checked, {_SCALE} AS scale,
                   machines < {ESTABLISHED_MACHINES} AS provisional,
                   if(lower_is_better, median, -median) AS worse
            FROM (SELECT * EXCLUDE model_id FROM ({_statistics(db, params, by_driver)}))
            JOIN (FROM derived.pools WHERE {params.pools_sql}) USING (pool_id)
            JOIN (FROM metrics WHERE {params.metric_name_sql}) USING (metric_id)
            {_VERSIONS if by_driver else ""}
            WHERE machines > 0),
        tools AS (
            SELECT metric_id, scale, {per}, source, checked, sum(machines) AS tool_machines,
                   arg_min({group}, (provisional, worse, pool_id)) AS best
            FROM candidates GROUP BY ALL),
        chosen AS (
            SELECT metric_id, arg_min(best, (NOT checked, -tool_machines, source)) AS {group}
            FROM tools GROUP BY metric_id, scale, {per})
        SELECT {", ".join(keys)} FROM (
            SELECT *, row_number() OVER (
                PARTITION BY metric_id, scale
                ORDER BY worse, model, vendor, driver_stack{driver}) AS rank
            FROM candidates SEMI JOIN chosen USING (metric_id, {group}))
        ORDER BY metric_id, scale DESC, {_ORDER[params.sort]} {params.page}"""
    return rows(db, sql, params.arguments(sql))
