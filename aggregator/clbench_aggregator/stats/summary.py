"""One vote per machine, and the figures of a group of votes.

These build SQL, so that the stored summaries and a filtered listing share one definition.
"""

# A row from fewer machines is provisional.
ESTABLISHED_MACHINES = 3


def runs(condition: str) -> str:
    """The reports that count, among those that meet the condition."""
    return f"""
        SELECT report, model_id, pool_id, cohort_id, machine_id, measured_at,
               count(*) OVER (PARTITION BY pool_id, machine_id) > 1 AS repeated
        FROM visible_reports WHERE {condition}"""


def votes(group: str, values: str) -> str:
    """Each machine's median. `values` has the columns of `runs`, `metric_id` and `value`.

    A flagged result has a null value. Most machines ran once, and skip the costly median.
    """
    return f"""
        SELECT {group}, metric_id, machine_id, value AS vote,
               (value IS NOT NULL)::INTEGER AS runs, (value IS NULL)::INTEGER AS excluded,
               if(value IS NULL, NULL, measured_at) AS first_measured,
               first_measured AS last_measured
        FROM {values} WHERE NOT repeated
        UNION ALL
        SELECT {group}, metric_id, machine_id, median(value),
               count(value)::INTEGER, (count(*) - count(value))::INTEGER,
               min(if(value IS NULL, NULL, measured_at)), max(if(value IS NULL, NULL, measured_at))
        FROM {values} WHERE repeated GROUP BY ALL"""


def summary(group: str, values: str) -> str:
    """Median, quartiles, counts and dates for each group and metric.

    `low` to `high` holds the true median at least 95 times in 100, whatever the distribution:
    they are the votes at the sign test's ranks. Under six machines no such ranks exist.
    """
    return f"""
        SELECT {group}, metric_id, quartiles[2] AS median, quartiles[1] AS q1, quartiles[3] AS q3,
               ordered[nullif(edge, 0)] AS low, ordered[-nullif(edge, 0)] AS high,
               machines, runs, excluded, first_measured, last_measured
        FROM (
            SELECT {group}, metric_id,
                   list_sort(list(vote), 'ASC', 'NULLS LAST')[:count(vote)] AS ordered,
                   quantile_cont(vote, [0.25, 0.5, 0.75]) AS quartiles,
                   count(vote)::INTEGER AS machines,
                   greatest(floor((count(vote) + 1) / 2 - 0.98 * sqrt(count(vote))), 0)::INTEGER
                       AS edge,
                   sum(runs)::INTEGER AS runs, sum(excluded)::INTEGER AS excluded,
                   min(first_measured) AS first_measured, max(last_measured) AS last_measured
            FROM ({votes(group, values)}) GROUP BY {group}, metric_id)"""
