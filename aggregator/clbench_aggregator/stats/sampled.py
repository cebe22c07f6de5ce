"""Reading a group's votes on request, in a time that does not grow with the group."""

from typing import NamedTuple

import numpy as np

from clbench_aggregator.stats.groups import Groups, Integers, Matrix
from clbench_aggregator.stats.runs import Runs
from clbench_aggregator.store.sql import Cursor, column

# Places a percentile within 3 points, and a ratio within 0.3%. Machines are taken in the order of
# their hashes, which is a fair sample and the same one each time.
SAMPLED_MACHINES = 1000


class Sample(NamedTuple):
    """A row per metric id and a column per run. NaN is no value, or a flagged one."""

    values: Matrix
    report: Integers
    machine_id: Integers

    def of(self, reports: Integers) -> "Sample":
        kept = np.isin(self.report, reports)
        return Sample(self.values[:, kept], self.report[kept], self.machine_id[kept])

    def votes(self) -> tuple[Integers, Matrix]:
        """The machines in order, and the median of each one's runs."""
        machines, numbers = np.unique(self.machine_id, return_inverse=True)
        return machines, Groups(numbers).median(self.values)


def read(db: Cursor, reports: Integers, *, with_outliers: bool = False) -> Sample:
    db.register("sampled", {"report": np.asarray(reports, np.int32)})
    runs = Runs(db, "report IN (SELECT report FROM sampled)")
    metric_ids = column(db, "SELECT metric_id FROM metrics ORDER BY metric_id")
    values = np.full((metric_ids[-1] + 1, len(runs.report)), np.nan)
    for figures in runs.figures(metric_ids, with_outliers=with_outliers):
        values[figures.metric_ids] = figures.values
    return Sample(values, runs.report, runs.machine_id)


def distinct(ids: Integers) -> Integers:
    """In order. Asking for the counts makes NumPy sort, which is ten times as fast as its hash."""
    return np.unique(ids, return_counts=True)[0]


def first_machines(machine_id: Integers) -> Integers:
    return distinct(machine_id)[:SAMPLED_MACHINES]
