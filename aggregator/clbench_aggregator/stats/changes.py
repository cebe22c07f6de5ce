"""Changes of speed between driver versions.

A series is one pool on one system. Each of its versions is tested against the one before. Only
tests that could be findings are kept, with a count of all, since the listing's own filters decide
how many tests a finding must stand out from.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from clbench_aggregator.stats import ratios
from clbench_aggregator.stats.groups import Groups, Integers
from clbench_aggregator.stats.peers import Judged
from clbench_aggregator.stats.ratios import Moments, Ratio, moments
from clbench_aggregator.stats.runs import Runs
from clbench_aggregator.stats.steps import Columns, Step, cells, joined
from clbench_aggregator.stats.thresholds import COMPARED_MACHINES, FALSE_DISCOVERIES, LEAST_CHANGE

# No test with a smaller t can reach FALSE_DISCOVERIES, so SciPy need not be asked, or loaded.
_LEAST_T = 2


class Versions:
    """The ordered versions of some runs, and the machines that moved from one to another."""

    def __init__(self, runs: Runs) -> None:
        # Sorting text is slow, so one run stands for all that share a cohort and a system.
        alike = Groups(runs.select("(hash(cohort_id, os) >> 1)::BIGINT", runs.report))
        # The series in the high half, and the version's place in the low.
        place = runs.select(
            """if(version_order IS NULL, -1, (dense_rank() OVER (ORDER BY pool_id, os) << 32)
                                             + dense_rank() OVER (ORDER BY version_order))""",
            runs.report[alike.first],
        )[alike.of]
        self.ordered = np.flatnonzero(place >= 0)
        versions = Groups(place[self.ordered])
        machines = runs.machines[self.ordered]
        # By version: a run that stands for it, and its series.
        self.run = self.ordered[versions.first]
        self.series = Groups(place[self.run] >> 32)
        self.ballots = Groups(versions.of << 32 | machines)
        version, machine = versions.of[self.ballots.first], machines[self.ballots.first]
        self.votes = Groups(version)
        self._pair(version, machine)

    def _pair(self, version: Integers, machine: Integers) -> None:
        """Give each version the latest earlier one from which enough machines moved to it."""
        votes = np.flatnonzero(self.votes.sizes[version] >= COMPARED_MACHINES)
        votes = votes[np.lexsort((version[votes], machine[votes]))]
        earlier, later = votes[:-1], votes[1:]
        moved = (machine[earlier] == machine[later]) & (
            self.series.of[version[earlier]] == self.series.of[version[later]]
        )
        earlier, later = earlier[moved], later[moved]
        moves = Groups(version[later] << 32 | version[earlier])
        common = moves.first[moves.sizes >= COMPARED_MACHINES]
        origin = np.full(len(self.run), -1)
        np.maximum.at(origin, version[later[common]], version[earlier[common]])
        kept = np.flatnonzero(origin[version[later]] == version[earlier])
        kept = kept[np.argsort(later[kept])]
        # Pairs of votes, in groups that begin at `pair_starts`.
        self.earlier, self.later = earlier[kept], later[kept]
        self.pair_to, self.pair_starts = np.unique(version[self.later], return_index=True)
        self.pair_from = origin[self.pair_to]

    def previous(self, present: np.ndarray) -> Integers:
        """By metric and version: the last earlier version of its series that is present, or -1."""
        latest = np.maximum.accumulate(np.where(present, np.arange(len(self.run)), -1), axis=1)
        before = np.full(present.shape, -1)
        before[:, 1:] = latest[:, :-1]
        return np.where(present & (before >= self.series.first[self.series.of]), before, -1)


class Tested(NamedTuple):
    candidates: Columns
    counts: Columns


# A refresh asks for each table in turn, and for a few metrics of the same runs at a time.
_versions: WeakKeyDictionary[Runs, Versions] = WeakKeyDictionary()
_tested: WeakKeyDictionary[Judged, Tested] = WeakKeyDictionary()


def _tests(judged: Judged) -> Tested:
    if judged.runs not in _versions:
        _versions[judged.runs] = Versions(judged.runs)
    if judged not in _tested:
        _tested[judged] = _test(judged, _versions[judged.runs])
    return _tested[judged]


def _test(judged: Judged, versions: Versions) -> Tested:
    metric_ids, report = judged.counted.metric_ids, judged.runs.report[versions.run]
    logs = np.log(versions.ballots.median(judged.counted.values.take(versions.ordered, axis=1)))
    cohorts = moments(logs, versions.votes.first)

    earlier, later = logs.take(versions.earlier, axis=1), logs.take(versions.later, axis=1)
    moves = moments(later - earlier, versions.pair_starts)
    metric, pair = np.nonzero(moves.size >= COMPARED_MACHINES)
    old, new = versions.pair_from[pair], versions.pair_to[pair]
    before = moments(np.where(later == later, earlier, np.nan), versions.pair_starts)
    moved = moves.at(metric, pair)
    of_pairs = _candidates(
        ratios.paired(moved),
        _bounded(moved, cohorts.at(metric, old), cohorts.at(metric, new)),
        metric_id=metric_ids[metric],
        from_report=report[old],
        to_report=report[new],
        before=before.mean[metric, pair],
        machines=moved.size,
        paired=np.ones(len(pair), bool),
    )

    previous = versions.previous(cohorts.size >= COMPARED_MACHINES)
    is_covered = previous[metric, new] == old
    previous[metric[is_covered], new[is_covered]] = -1
    tests = (previous >= 0).astype(np.int32)
    tests[metric, new] += 1
    metric, new = np.nonzero(previous >= 0)
    old = previous[metric, new]
    first, second = cohorts.at(metric, old), cohorts.at(metric, new)
    of_cohorts = _candidates(
        ratios.unpaired(first, second),
        None,
        metric_id=metric_ids[metric],
        from_report=report[old],
        to_report=report[new],
        before=first.mean,
        machines=first.size + second.size,
        paired=np.zeros(len(new), bool),
    )

    untested = (versions.previous(cohorts.size > 0) >= 0) & (tests == 0)
    tested, thin = (
        np.add.reduceat(part, versions.series.first, axis=1, dtype=np.int32)
        for part in (tests, untested)
    )
    counts = cells(
        tested + thin > 0,
        metric_ids,
        report=report[versions.series.first],
        tested=tested,
        thin=thin,
    )
    return Tested(joined([of_pairs, of_cohorts]), counts)


def _bounded(moved: Moments, first: Moments, second: Moments) -> Ratio:
    """A few pairs say little about their own spread, but it is at most that of large cohorts."""
    smaller = np.minimum(first.size, second.size)
    variance = np.where(smaller >= 2 * moved.size, first.variance + second.variance, np.inf)
    return Ratio(moved.mean, np.sqrt(variance / moved.size), smaller - 1)


def _candidates(ratio: Ratio, other: Ratio | None, **parts: np.ndarray) -> Columns:
    """`other` is another error for the same ratios. The better of the two counts."""
    other = other or ratio
    size = np.abs(ratio.log)
    kept = (size >= np.log1p(LEAST_CHANGE)) & (
        size > _LEAST_T * np.minimum(ratio.error, other.error)
    )
    ratio, other = (Ratio(*(part[kept] for part in each)) for each in (ratio, other))
    p_value = margin = np.zeros(0)
    if kept.any():
        ratio = ratios.either(other.p_value < ratio.p_value, other, ratio)
        p_value, margin = ratio.p_value, ratio.margin
    found = {name: part[kept] for name, part in parts.items()}
    return found | {"log_ratio": ratio.log, "margin": margin, "p_value": p_value}


_REPORTS = """(SELECT report, model_id, pool_id, cohort_id, os FROM visible_reports
               WHERE model_id IN (SELECT model_id FROM stale))"""

STEPS = [
    Step(
        "changes",
        f"""SELECT new.model_id, new.pool_id, new.os, metric_id::SMALLINT AS metric_id,
                   old.cohort_id AS from_cohort, new.cohort_id AS to_cohort,
                   exp(before) AS from_value, log_ratio, margin, p_value,
                   machines::INTEGER AS machines, paired
            FROM computed JOIN {_REPORTS} old ON old.report = from_report
            JOIN {_REPORTS} new ON new.report = to_report WHERE p_value <= {FALSE_DISCOVERIES}""",
        lambda judged: _tests(judged).candidates,
    ),
    Step(
        "change_tests",
        f"""SELECT model_id, pool_id, os, metric_id, tested, thin
            FROM computed JOIN {_REPORTS} USING (report)""",
        lambda judged: _tests(judged).counts,
    ),
]
