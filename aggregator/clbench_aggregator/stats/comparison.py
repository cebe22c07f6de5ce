"""The ratio of two groups of runs for every metric, from the best evidence that they hold."""

from typing import NamedTuple

import numpy as np

from clbench_aggregator.stats import ratios, sampled
from clbench_aggregator.stats.groups import Integers, Matrix
from clbench_aggregator.stats.ratios import Moments, Ratio, moments
from clbench_aggregator.stats.sampled import Sample
from clbench_aggregator.stats.thresholds import COMPARED_MACHINES
from clbench_aggregator.store import reports
from clbench_aggregator.store.sql import Cursor

# One run cannot show how far the next would differ. Its samples do, and this is the least assumed.
RUN_DEVIATION = 0.01


class Evidence(NamedTuple):
    """Each array has an entry per metric id. The ratio is of values, second over first."""

    basis: str | None
    ratio: Ratio
    is_enough: np.ndarray
    first_value: Matrix
    machines: tuple[Matrix, Matrix]


class Members(NamedTuple):
    report: Integers
    machine_id: Integers
    with_outliers: bool


def evidence(db: Cursor, first: Members, second: Members) -> list[Evidence]:
    """Best first. A metric takes the first that is enough for it, and the last always is."""
    ours, theirs = sampled.distinct(first.machine_id), sampled.distinct(second.machine_id)
    shared = np.intersect1d(ours, theirs, assume_unique=True)
    chosen = []
    for side in (first, second):
        machines = np.append(
            sampled.first_machines(side.machine_id), sampled.first_machines(shared)
        )
        chosen.append(side.report[np.isin(side.machine_id, machines)])
    read = {
        choice: sampled.read(db, np.union1d(*chosen), with_outliers=choice)
        for choice in {first.with_outliers, second.with_outliers}
    }
    a, b = read[first.with_outliers].of(chosen[0]), read[second.with_outliers].of(chosen[1])
    (a_machines, a_votes), (b_machines, b_votes) = a.votes(), b.votes()
    a_logs, b_logs = np.log(a_votes), np.log(b_votes)

    _, in_a, in_b = np.intersect1d(a_machines, b_machines, return_indices=True)
    differences = b_logs[:, in_b] - a_logs[:, in_a]
    moved = moments(differences)
    before = moments(np.where(np.isnan(differences), np.nan, a_logs[:, in_a]))
    is_paired = moved.size >= COMPARED_MACHINES
    pairs = (moved.size, moved.size)
    found = [Evidence("paired", ratios.paired(moved), is_paired, np.exp(before.mean), pairs)]

    one, other = moments(a_logs), moments(b_logs)
    smaller = np.minimum(one.size, other.size)
    ratio, sizes = ratios.unpaired(one, other), (one.size, other.size)
    found.append(Evidence("machines", ratio, smaller >= COMPARED_MACHINES, np.exp(one.mean), sizes))
    if len(shared):
        runs = np.append(a.machine_id, b.machine_id)
        machines, counts = np.unique(runs[np.isin(runs, shared)], return_counts=True)
        busiest = machines[counts.argmax()]
        a, b = (side.of(side.report[side.machine_id == busiest]) for side in (a, b))
    if len(shared) or len(a_machines) == len(b_machines) == 1:
        found.append(_of_runs(_runs(db, a), _runs(db, b)))
    unknown = ratio._replace(error=np.full_like(ratio.log, np.nan))
    return [*found, Evidence(None, unknown, np.ones(len(smaller), bool), np.exp(one.mean), sizes)]


def _of_runs(one: tuple[Moments, Matrix], other: tuple[Moments, Matrix]) -> Evidence:
    ratio = ratios.unpaired(one[0], other[0], (one[1], other[1]))
    single = np.ones(len(ratio.log))
    return Evidence("runs", ratio, ~np.isnan(ratio.error), np.exp(one[0].mean), (single, single))


def _runs(db: Cursor, runs: Sample) -> tuple[Moments, Matrix]:
    """The moments of one machine's runs, and their degrees of freedom."""
    found = moments(np.log(runs.values))
    freedom = found.size - 1
    lone = np.flatnonzero(found.size == 1)
    holders = runs.report[np.nanargmax(runs.values[lone], axis=1)] if len(lone) else lone
    names = dict(db.execute("SELECT metric_id, metric FROM metrics").fetchall())
    seconds = {
        (number, result.metric): result.seconds or []
        for number, stored in reports.read(db, "report IN ?", [np.unique(holders).tolist()])
        for result in stored.record.results
    }
    for metric_id, number in zip(lone, holders, strict=True):
        if len(samples := seconds.get((int(number), names[metric_id]), [])) > 1:
            found.variance[metric_id] = max(np.log(samples).var(ddof=1), RUN_DEVIATION**2)
            freedom[metric_id] = len(samples) - 1
    return found, freedom
