"""Every derived table, in the order a refresh computes them.

A pool is one model, driver stack, source and tool version. A cohort is one driver version of a
pool. The table `stale` names the models being refreshed.
"""

from clbench_aggregator.stats.peers import RANGES
from clbench_aggregator.stats.steps import Step
from clbench_aggregator.stats.summary import runs, summary

_STALE = "model_id IN (SELECT model_id FROM stale)"

STEPS = [
    Step(
        "pools",
        f"""SELECT model_id, pool_id, vendor, model, driver_stack, source, tool_version,
                   min(device_type) AS device_type, min(identifies) AS identifies
            FROM visible_reports WHERE {_STALE} GROUP BY ALL""",
    ),
    Step(
        "cohorts",
        f"""SELECT model_id, pool_id, cohort_id, driver_version,
                   min(version_order) AS version_order
            FROM visible_reports WHERE {_STALE} GROUP BY ALL""",
    ),
    Step("runs", runs(f"{_STALE} AND set_aside IS NULL"), keep=False),
    Step(
        "measured",
        """SELECT runs.*, metric_id, if(implausible IS NULL, value, NULL) AS value
           FROM results JOIN runs USING (report) WHERE results.value IS NOT NULL""",
        keep=False,
    ),
    Step(
        "implausibles",
        f"""SELECT model_id, report, metric_id, value, implausible AS reason
            FROM results JOIN visible_reports USING (report)
            WHERE {_STALE} AND implausible IS NOT NULL""",
    ),
    *RANGES,
    Step(
        "outliers",
        """SELECT model_id, report, metric_id, value, expected_low, expected_high, peers, own
           FROM measured JOIN cohort_ranges USING (cohort_id, metric_id)
           WHERE value NOT BETWEEN expected_low AND expected_high""",
    ),
    Step(
        "counted",
        """SELECT measured.* REPLACE (if(outliers.value IS NULL, measured.value, NULL) AS value)
           FROM measured LEFT JOIN outliers USING (report, metric_id)""",
        keep=False,
    ),
    Step(
        "pool_stats",
        f"""SELECT stats.*, expected_low, expected_high, peers
            FROM ({summary("model_id, pool_id", "counted")}) stats
            LEFT JOIN pool_ranges USING (pool_id, metric_id)""",
    ),
    Step(
        "cohort_stats",
        f"""SELECT stats.*, expected_low, expected_high, peers, own
            FROM ({summary("model_id, pool_id, cohort_id", "counted")}) stats
            LEFT JOIN cohort_ranges USING (cohort_id, metric_id)""",
    ),
]

# Views over the kept tables, made again with them.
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
