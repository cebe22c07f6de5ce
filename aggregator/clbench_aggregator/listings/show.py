"""One model with its drivers side by side, or one report among its peers."""

from collections import defaultdict
from statistics import geometric_mean
from uuid import UUID

from pydantic import Field
from typing_extensions import TypedDict

from clbench_aggregator.listings.filters import ALL_METRICS, Filters, Words
from clbench_aggregator.listings.frame import listing
from clbench_aggregator.listings.leaderboard import LeaderboardParams, leaderboard
from clbench_aggregator.listings.naming import as_report_id, find_model
from clbench_aggregator.listings.outliers import OutlierParams, outliers
from clbench_aggregator.store.sql import Cursor, Row, rows
from clbench_schemas.catalogue import METRICS
from clbench_schemas.report import Result


class ShowParams(Filters):
    target: Words = Field(description="A model's name, or words of it; or a report's id.")

    @property
    def is_costly(self) -> bool:
        return False


class ShowRow(TypedDict, total=False):
    model: str
    vendor: str | None
    driver_stack: str
    driver_version: str | None
    source: str
    metric: str
    unit: str | None
    median: float | None
    q1: float | None
    q3: float | None
    machines: int | None
    # Of a model, beside the rest of the leaderboard's keys.
    relative: float
    score: float
    fastest: bool
    # Of a report.
    report_id: str
    os: str | None
    measured_at: str | None
    set_aside: str | None
    status: str
    value: float | None
    percentile: float | None
    spread: float | None
    noisy: bool
    samples: list[float]
    variant: str | None
    size_bytes: int | None
    reason: str | None
    flag: str | None
    flag_reason: str | None


@listing(ShowParams, ShowRow, positional=("target",), when_empty="It has no counted results.")
def show(db: Cursor, params: ShowParams) -> list[Row]:
    """Show a model's drivers side by side, or a report's percentiles, samples and flags."""
    if report_id := as_report_id(params.target):
        return params.cut(_report(db, report_id, params))
    return params.cut(_model(db, find_model(db, params.target), params))


def driver_of(row: Row) -> tuple[str, str, str | None]:
    return row["source"], row["driver_stack"], row["driver_version"]


def _model(db: Cursor, model: str, params: ShowParams) -> list[Row]:
    options = params.model_dump(exclude={"target", "limit", "offset"}) | {"model": model}
    found = leaderboard(db, LeaderboardParams(**options, by="driver"))
    # Rows come best first. A provisional one sets the mark only where there is no other.
    best: dict[tuple[str, str, str | None], float] = {}
    for row in sorted(found, key=lambda row: row["provisional"]):
        best.setdefault((row["source"], row["metric"], row["scale"]), row["median"])
    drivers = defaultdict(list)
    for row in found:
        ratio = row["median"] / best[row["source"], row["metric"], row["scale"]]
        row["relative"] = 1 / ratio if METRICS[row["metric"]].lower_is_better else ratio
        drivers[driver_of(row)].append(row)
    if not drivers:
        return []
    scores = {key: geometric_mean(row["relative"] for row in its) for key, its in drivers.items()}
    most_metrics = max(map(len, drivers.values()))

    def merit(key: tuple[str, str, str | None]) -> tuple[bool, bool, bool, float]:
        its = drivers[key]
        is_established = not all(row["provisional"] for row in its)
        # A driver is not the fastest on the strength of the few tests that it finished.
        return its[0]["checked"], is_established, 2 * len(its) > most_metrics, scores[key]

    fastest = max(drivers, key=merit)
    in_order = db.execute(
        """SELECT source, driver_stack, driver_version
           FROM derived.cohorts JOIN derived.pools USING (model_id, pool_id) WHERE model = ?
           GROUP BY ALL ORDER BY driver_stack, max(version_order) DESC, driver_version, source""",
        [model],
    ).fetchall()
    return [
        row | {"score": scores[key], "fastest": key == fastest}
        for key in in_order
        for row in drivers.get(key, [])
    ]


def _report(db: Cursor, report_id: UUID, params: ShowParams) -> list[Row]:
    from clbench_aggregator.store import reports

    record = reports.get(db, report_id).record
    [about] = rows(
        db,
        """SELECT report_id, model, vendor, driver_stack, driver_version, os, source, measured_at,
                  set_aside, pool_id, machine_id
           FROM visible_reports WHERE report_id = ?""",
        [report_id],
    )
    pool_id, machine_id = about.pop("pool_id"), about.pop("machine_id")
    peers = rows(
        db,
        """SELECT metric, median, q1, q3, machines FROM derived.pool_stats
           JOIN metrics USING (metric_id) WHERE pool_id = ?""",
        [pool_id],
    )
    standings = {row.pop("metric"): row for row in peers}
    flags = {row["metric"]: row for row in outliers(db, OutlierParams(report=report_id))}
    values = record.values()
    percentiles = _percentiles(db, pool_id, machine_id, values)
    results = {result.metric: result for result in record.results}
    found = []
    for metric in results | values:
        result = results.get(metric) or Result.model_construct(metric=metric, status="ok")
        known, flag = METRICS.get(metric), flags.get(metric, {})
        seconds = result.seconds or []
        found.append(
            about
            | {"metric": metric, "unit": known and known.unit, "status": result.status}
            | {"value": values.get(metric), "percentile": percentiles.get(metric)}
            | standings.get(metric, dict.fromkeys(("median", "q1", "q3", "machines")))
            | {
                "spread": result.spread,
                "noisy": result.noisy,
                "samples": [known.value(result.work, s) for s in seconds if known and result.work],
                "variant": result.variant,
                "size_bytes": result.size_bytes,
                "reason": result.reason,
                "flag": flag.get("flag"),
                "flag_reason": flag.get("reason"),
            }
        )
    return [row for row in found if params.metric in (ALL_METRICS, row["metric"])]


def _percentiles(
    db: Cursor, pool_id: int, machine_id: int, values: dict[str, float]
) -> dict[str, float]:
    """The share of the pool's other machines that each value beats. A tie counts half."""
    import numpy as np

    from clbench_aggregator.stats import sampled

    others = db.execute(
        """SELECT report, machine_id FROM visible_reports
           WHERE pool_id = ? AND machine_id != ? AND set_aside IS NULL""",
        [pool_id, machine_id],
    ).fetchnumpy()
    machines = np.asarray(others["machine_id"])
    chosen = np.asarray(others["report"])[np.isin(machines, sampled.first_machines(machines))]
    _, votes = sampled.read(db, chosen).votes()
    percentiles = {}
    for metric_id, metric in db.execute("SELECT metric_id, metric FROM metrics").fetchall():
        theirs = votes[metric_id][~np.isnan(votes[metric_id])]
        if metric in values and len(theirs):
            lead = np.sign(values[metric] - theirs) * (-1 if METRICS[metric].lower_is_better else 1)
            percentiles[metric] = float(50 + 50 * lead.mean())
    return percentiles
