"""Every derived table, in the order a refresh computes them.

A pool is one model, driver stack, source and tool version. A cohort is one driver version of a
pool.
"""

import numpy as np

from clbench_aggregator.stats import changes, support
from clbench_aggregator.stats.peers import Judged
from clbench_aggregator.stats.steps import Columns, Step, cells
from clbench_aggregator.stats.summary import SUMMARY_SQL, summary

STALE = "model_id IN (SELECT model_id FROM stale)"
_RANGE_SQL = "expected_low, expected_high, peers::INTEGER AS peers"


def _outliers(judged: Judged) -> Columns:
    runs = judged.runs
    found = cells(
        judged.outlying,
        judged.measured.metric_ids,
        model_id=runs.model_id,
        report=runs.report,
        value=judged.measured.values,
    )
    rows, columns = np.nonzero(judged.outlying)
    ranges = judged.cohort_range._asdict() | {"own": judged.own}
    return found | {name: part[rows, runs.cohorts.of[columns]] for name, part in ranges.items()}


def _pool_stats(judged: Judged) -> Columns:
    pools = judged.runs.pools
    votes = pools.votes(judged.counted.values)
    return summary(judged.runs, pools, judged.counted, votes, **judged.pool_range._asdict())


def _cohort_stats(judged: Judged) -> Columns:
    """The range is left out where it is the pool's, or each upload would rewrite every cohort."""
    cohort, pool = judged.cohort_range, judged.pool_range
    differs = (
        judged.own
        | (cohort.expected_low < pool.expected_low[:, judged.pool_of])
        | (cohort.expected_high > pool.expected_high[:, judged.pool_of])
    )
    ranges = {name: np.where(differs, part, np.nan) for name, part in cohort._asdict().items()}
    runs, votes = judged.runs, judged.cohort_votes
    return summary(runs, runs.cohorts, judged.counted, votes, own=judged.own, **ranges)


STEPS = [
    Step(
        "pools",
        f"""SELECT model_id, pool_id, vendor, model, driver_stack, source, tool_version,
                   min(device_type) AS device_type, min(identifies) AS identifies,
                   if(min(coalesce(os, '')) = max(coalesce(os, '')), min(coalesce(os, '')), NULL)
                       AS only_os
            FROM visible_reports WHERE {STALE} GROUP BY ALL""",
    ),
    Step(
        "cohorts",
        f"""SELECT model_id, pool_id, cohort_id, driver_version,
                   min(version_order) AS version_order
            FROM visible_reports WHERE {STALE} GROUP BY ALL""",
    ),
    Step(
        "implausibles",
        f"""SELECT model_id, report, metric_id, value, implausible AS reason
            FROM results JOIN visible_reports USING (report)
            WHERE {STALE} AND implausible IS NOT NULL""",
    ),
    Step(
        "outliers",
        f"""SELECT model_id, report::INTEGER AS report, metric_id, value, {_RANGE_SQL}, own
            FROM computed""",
        _outliers,
    ),
    Step("pool_stats", f"SELECT {SUMMARY_SQL}, {_RANGE_SQL} FROM computed", _pool_stats),
    Step(
        "cohort_stats",
        f"SELECT cohort_id, {SUMMARY_SQL}, {_RANGE_SQL}, own FROM computed",
        _cohort_stats,
    ),
    *changes.STEPS,
    *support.STEPS,
]

# Views over those tables, made again with them.
VIEWS = """
CREATE VIEW derived.flags AS
    SELECT model_id, report, metric_id, value, 'implausible' AS flag, reason,
           NULL::DOUBLE AS expected_low, NULL::DOUBLE AS expected_high,
           NULL::INTEGER AS peers, NULL::BOOLEAN AS own
    FROM derived.implausibles
    UNION ALL
    SELECT model_id, report, metric_id, value, 'outlier', NULL,
           expected_low, expected_high, peers, own
    FROM derived.outliers;

CREATE VIEW derived.judged_results AS
    SELECT report, metric_id, status, results.value, noisy,
           CASE WHEN implausible IS NOT NULL THEN 'implausible'
                WHEN outliers.value IS NOT NULL THEN 'outlier' END AS flag
    FROM main.results LEFT JOIN derived.outliers USING (report, metric_id);
"""
