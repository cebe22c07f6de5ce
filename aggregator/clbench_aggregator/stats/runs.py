"""Reading the runs that count, and their figures, into matrices."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clbench_aggregator.stats.groups import Groups, Integers, Matrix
from clbench_aggregator.store.sql import Arguments, Cursor

# Figures read by one query, about 25 bytes each at the peak.
READ_CELLS = 4_000_000
# Figures worked on at once: few enough that the intermediate matrices stay in the cache.
WORK_CELLS = 250_000


class Level:
    """Runs grouped by pool or by cohort, and within each by machine."""

    def __init__(self, ids: Integers, machines: Integers) -> None:
        begins = np.ones(len(ids), bool)
        begins[1:] = ids[1:] != ids[:-1]
        # The runs of a group are adjacent: these are each group's first, and each run's group.
        self.starts = np.flatnonzero(begins)
        self.of = np.cumsum(begins) - 1
        # Runs into votes, and votes into groups.
        self.ballots = Groups(self.of << 32 | machines)
        self.groups = Groups(self.of[self.ballots.first])

    def votes(self, values: Matrix) -> Matrix:
        """One vote per machine and group: the median of its runs."""
        return self.ballots.median(values)


class Figures(NamedTuple):
    """Some metrics of every run."""

    metric_ids: Integers
    # NaN where a run has no figure, or a flagged one.
    values: Matrix
    flagged: NDArray[np.bool_]


class Runs:
    """The reports that meet a condition, by pool and cohort. Each array has an entry per run."""

    def __init__(self, db: Cursor, condition: str, arguments: Arguments = ()) -> None:
        self._db, self._arguments = db, arguments
        self._reports = f"FROM visible_reports WHERE {condition}"
        columns = db.execute(
            f"""SELECT report, model_id, pool_id, cohort_id, machine_id,
                       coalesce(epoch_us(measured_at)::DOUBLE, 'nan') AS measured_us
                {self._reports} ORDER BY pool_id, cohort_id""",
            arguments,
        ).fetchnumpy()
        self.report, self.model_id, self.pool_id, self.cohort_id, self.machine_id = (
            np.asarray(column, np.int64) for column in list(columns.values())[:5]
        )
        self.measured_us = np.asarray(columns["measured_us"], np.float64)

    def select(self, expression: str, reports: Integers) -> Integers:
        """A whole number for each of these reports, from SQL over them."""
        self._db.register("selected", {"report": reports})
        sql = f"""SELECT report, {expression} AS number {self._reports}
                  AND report IN (FROM selected)"""
        found = self._db.execute(sql, self._arguments).fetchnumpy()
        by_report = np.empty(self.report.max(initial=0) + 1, np.int64)
        by_report[found["report"]] = found["number"]
        return by_report[reports]

    @cached_property
    def machines(self) -> Integers:
        """The machines, numbered from 0."""
        return np.unique(self.machine_id, return_inverse=True)[1]

    @cached_property
    def pools(self) -> Level:
        return Level(self.pool_id, self.machines)

    @cached_property
    def cohorts(self) -> Level:
        return Level(self.cohort_id, self.machines)

    def figures(self, metric_ids: Sequence[int], *, with_outliers: bool) -> Iterator[Figures]:
        """A few metrics at a time, and at least once. Outliers are either values or flagged."""
        count = len(self.report)
        if not count:
            yield Figures(np.zeros(1, np.int64), np.empty((1, 0)), np.empty((1, 0), bool))
            return
        per_read, per_slice = max(READ_CELLS // count, 1), max(WORK_CELLS // count, 1)
        for start in range(0, len(metric_ids), per_read):
            present, signed = self._read(metric_ids[start : start + per_read], with_outliers)
            for row in range(0, len(present), per_slice):
                values = signed[row : row + per_slice]
                flagged = values < 0
                values[flagged] = np.nan
                yield Figures(present[row : row + per_slice], values, flagged)

    def _read(self, metric_ids: Sequence[int], with_outliers: bool) -> tuple[Integers, Matrix]:
        """Figures are positive, which leaves the sign to mark the flagged ones."""
        table, flag = (
            ("results", "implausible") if with_outliers else ("derived.judged_results", "flag")
        )
        reports, metrics, values = (
            self._db.execute(
                f"""SELECT report, metric_id, if({flag} IS NULL, value, -value) FROM {table}
                    WHERE metric_id BETWEEN {metric_ids[0]} AND {metric_ids[-1]}
                    AND value IS NOT NULL AND report IN (SELECT report {self._reports})""",
                self._arguments,
            )
            .fetchnumpy()
            .values()
        )
        is_present = np.zeros(metric_ids[-1] + 1, bool)
        is_present[metrics] = True
        is_present[metric_ids[0]] = True
        count = len(self.report)
        column_of = np.empty(self.report.max() + 1, np.int32)
        column_of[self.report] = np.arange(count)
        row_start = ((np.cumsum(is_present) - 1) * count).astype(np.int32)
        matrix = np.full((is_present.sum(), count), np.nan)
        matrix.ravel()[row_start[metrics] + column_of[reports]] = values
        return np.flatnonzero(is_present), matrix
