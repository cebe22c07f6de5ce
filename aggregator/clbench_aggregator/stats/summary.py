"""The figures of a pool or a cohort, from one vote per machine."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from clbench_aggregator.stats.groups import Matrix
from clbench_aggregator.stats.runs import Figures, Level, Runs
from clbench_aggregator.stats.steps import Columns, cells

# What `summary` makes, in the types that listings show.
SUMMARY_SQL = """
    model_id, pool_id, metric_id, median, q1, q3, low, high, machines, runs, excluded,
    make_timestamp(first_us::BIGINT) AS first_measured,
    make_timestamp(last_us::BIGINT) AS last_measured"""


def summary(
    runs: Runs, level: Level, figures: Figures, votes: Matrix, **more: NDArray[Any]
) -> Columns:
    """A row for each group and metric that has a result, counted or flagged."""
    ordered = level.groups.sort(votes)
    counted = figures.values == figures.values
    kept = np.add.reduceat(counted, level.starts, axis=1, dtype=np.int32)
    excluded = np.add.reduceat(figures.flagged, level.starts, axis=1, dtype=np.int32)
    times = np.where(counted, runs.measured_us, np.nan)
    edge = interval_rank(ordered.count)
    return cells(
        kept + excluded > 0,
        figures.metric_ids,
        model_id=runs.model_id[level.starts],
        pool_id=runs.pool_id[level.starts],
        cohort_id=runs.cohort_id[level.starts],
        median=ordered.quantile(0.5),
        q1=ordered.quantile(0.25),
        q3=ordered.quantile(0.75),
        low=ordered.nth(edge - 1),
        high=ordered.nth(ordered.count - edge),
        machines=ordered.count,
        runs=kept,
        excluded=excluded,
        first_us=np.fmin.reduceat(times, level.starts, axis=1),
        last_us=np.fmax.reduceat(times, level.starts, axis=1),
        **more,
    )


def interval_rank(machines: NDArray[Any]) -> NDArray[np.int64]:
    """The votes this far from each end hold the true median at least 95 times in 100.

    These are the sign test's ranks, which suit any distribution. Under six machines there are
    none, and the answer is below 1.
    """
    ranks: NDArray[np.int64] = np.floor((machines + 1) / 2 - 0.98 * np.sqrt(machines)).astype(int)
    return ranks
