"""The thresholds of the statistics, and an outlier's flag in words. Loads no NumPy."""

from clbench_schemas.catalogue import METRICS
from clbench_schemas.text import format_value

# A row from fewer machines is provisional.
ESTABLISHED_MACHINES = 3
# With fewer machines, two bad results would decide the median and the spread.
PEER_MACHINES = 5
# The expected range's half-width, in standard deviations of the logarithm.
DEVIATIONS = 4
# Cards of one model differ this much by cooling and factory clocks, however alike the peers are.
LEAST_FACTOR = 1.2
# Peers that scatter more widely than this still leave a result beyond it unexplained.
GREATEST_FACTOR = 10.0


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
