"""The outlier rule: the range in which a result is expected, given the other machines.

The range is the peers' median, divided and multiplied by a factor that follows their spread.
"""

from clbench_aggregator.stats.steps import Step
from clbench_aggregator.stats.summary import votes
from clbench_schemas.catalogue import METRICS
from clbench_schemas.text import format_value

# With fewer machines, two bad results would decide the median and the spread.
PEER_MACHINES = 5
# The range's half-width, in standard deviations of the logarithm.
DEVIATIONS = 4
# The median absolute deviation of a normal distribution, times this, is its standard deviation.
MAD_TO_DEVIATION = 1.4826
# Cards of one model differ this much by cooling and factory clocks, however alike the peers are.
LEAST_FACTOR = 1.2

_SPREAD = f"""
    count(vote)::INTEGER AS peers, median(vote) AS centre,
    greatest(exp({DEVIATIONS * MAD_TO_DEVIATION} * mad(ln(vote))), {LEAST_FACTOR}) AS factor"""

RANGES = [
    # A level is taken to be real once two machines reach it.
    Step(
        "cohort_spread",
        f"""SELECT pool_id, cohort_id, metric_id, {_SPREAD},
                   min(vote, 2)[2] AS twice_low, max(vote, 2)[2] AS twice_high
            FROM ({votes("pool_id, cohort_id", "measured")}) GROUP BY ALL""",
        keep=False,
    ),
    # The model's range stretches over every driver version that has a range of its own.
    Step(
        "pool_ranges",
        f"""SELECT pool_id, metric_id, peers, factor,
                   least(centre, slowest) / factor AS expected_low,
                   greatest(centre, fastest) * factor AS expected_high
            FROM (SELECT pool_id, metric_id, {_SPREAD}
                  FROM ({votes("pool_id", "measured")}) GROUP BY ALL)
            LEFT JOIN (SELECT pool_id, metric_id, min(centre) AS slowest, max(centre) AS fastest
                       FROM cohort_spread WHERE peers >= {PEER_MACHINES} GROUP BY ALL)
                USING (pool_id, metric_id)
            WHERE peers >= {PEER_MACHINES}""",
        keep=False,
    ),
    Step(
        "cohort_ranges",
        f"""SELECT cohort_id, metric_id, true AS own, peers,
                   centre / factor AS expected_low, centre * factor AS expected_high
            FROM cohort_spread WHERE peers >= {PEER_MACHINES}
            UNION ALL
            SELECT cohort_id, metric_id, false, pool.peers,
                   least(expected_low, twice_low / pool.factor),
                   greatest(expected_high, twice_high * pool.factor)
            FROM cohort_spread cohort JOIN pool_ranges pool USING (pool_id, metric_id)
            WHERE cohort.peers < {PEER_MACHINES}""",
        keep=False,
    ),
]


def outlier_reason(
    metric: str, value: float, low: float, high: float, peers: int, own: bool
) -> str:
    """`own` says that the peers ran the same driver version."""
    side = "below" if value < low else "above"
    whose = (
        "on the same driver version"
        if own
        else "on any version of this driver; too few ran this version to rule it out as the cause"
    )
    return (
        f"{format_value(value)} {METRICS[metric].unit} is {side} the {format_value(low)} to "
        f"{format_value(high)} expected from {peers:,} machines with this model {whose}."
    )
