"""The outlier rule: the range in which a result is expected, given the other machines.

The range is the peers' median, divided and multiplied by a factor that follows their spread.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clbench_aggregator.stats.groups import Groups, Matrix, Sorted
from clbench_aggregator.stats.rules import DEVIATIONS, GREATEST_FACTOR, LEAST_FACTOR, PEER_MACHINES
from clbench_aggregator.stats.runs import Figures, Level, Runs

# The median absolute deviation of a normal distribution, times this, is its standard deviation.
MAD_TO_DEVIATION = 1.4826


class Range(NamedTuple):
    """By metric and group. NaN where there are too few peers to judge by."""

    expected_low: Matrix
    expected_high: Matrix
    peers: Matrix


class Judged:
    """Some metrics of some whole models, with the outliers found and flagged."""

    def __init__(self, runs: Runs, measured: Figures) -> None:
        self.runs, self.measured = runs, measured
        # The pool of each cohort.
        self.pool_of = runs.pools.of[runs.cohorts.starts]
        self.pool_range, self.cohort_range, self.own = self._ranges()
        low, high = (bound.take(runs.cohorts.of, axis=1) for bound in self.cohort_range[:2])
        self.outlying = (measured.values < low) | (measured.values > high)
        self.counted = Figures(
            measured.metric_ids,
            np.where(self.outlying, np.nan, measured.values),
            measured.flagged | self.outlying,
        )

    @cached_property
    def cohort_votes(self) -> Matrix:
        """A column for each group of `runs.cohorts.ballots`: one machine on one driver version."""
        return self.runs.cohorts.votes(self.counted.values)

    def _ranges(self) -> tuple[Range, Range, NDArray[np.bool_]]:
        votes, centre, factor = _spread(self.runs.cohorts, self.measured.values)
        pool_votes, pool_centre, pool_factor = _spread(self.runs.pools, self.measured.values)
        # The pool's range stretches over every driver version that has a range of its own.
        versions = Groups(self.pool_of).first
        pool = Range(
            np.fmin(pool_centre, np.fmin.reduceat(centre, versions, axis=1)) / pool_factor,
            np.fmax(pool_centre, np.fmax.reduceat(centre, versions, axis=1)) * pool_factor,
            np.where(pool_votes.count >= PEER_MACHINES, pool_votes.count, np.nan),
        )
        # A smaller cohort takes that range, widened to any level that two of its machines reach.
        low, high, peers, borrowed = (
            part.take(self.pool_of, axis=1) for part in (*pool, pool_factor)
        )
        own = votes.count >= PEER_MACHINES
        cohort = Range(
            np.where(own, centre / factor, np.fmin(low, votes.nth(1) / borrowed)),
            np.where(own, centre * factor, np.fmax(high, votes.nth(votes.count - 2) * borrowed)),
            np.where(own, votes.count, peers),
        )
        return pool, cohort, own


def _spread(level: Level, values: Matrix) -> tuple[Sorted, Matrix, Matrix]:
    """The votes, their median and the range's factor; the last two are NaN for too few."""
    votes = level.votes(values)
    ordered = level.groups.sort(votes)
    centre = np.where(ordered.count >= PEER_MACHINES, ordered.quantile(0.5), np.nan)
    distances = np.abs(np.log(votes / centre.take(level.groups.of, axis=1)))
    deviation = MAD_TO_DEVIATION * level.groups.sort(distances).quantile(0.5)
    width = np.clip(DEVIATIONS * deviation, np.log(LEAST_FACTOR), np.log(GREATEST_FACTOR))
    return ordered, centre, np.exp(width)
