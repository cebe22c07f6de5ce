"""Order statistics of many groups at once.

A matrix has a row for each metric and a column for each run or vote; NaN is no value. DuckDB's
medians give the same figures, which a test checks, but take ten times as long over the many
small groups that one vote per machine makes.
"""

from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Matrix: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]

# Groups are padded to these sizes, so that one call sorts all the groups of one size.
_SIZES = np.unique(np.ceil(1.2 ** np.arange(120)).astype(np.int64))


class Groups:
    """The columns that share a label. Groups are numbered in the order of their labels."""

    def __init__(self, labels: Integers) -> None:
        self._order = np.argsort(labels, kind="stable")
        begins = np.ones(len(labels), bool)
        begins[1:] = np.diff(labels[self._order]) != 0
        self._starts = np.flatnonzero(begins)
        self.sizes = np.diff(self._starts, append=len(labels))
        # Each group's first column, and each column's group.
        self.first = self._order[self._starts]
        self.of = np.empty(len(labels), np.int64)
        self.of[self._order] = np.cumsum(begins) - 1

    def __len__(self) -> int:
        return len(self.first)

    def sort(self, values: Matrix) -> "Sorted":
        columns, padding, blocks, starts, in_layout = self._layout
        ordered = values.take(columns, axis=1)
        ordered[:, padding] = np.nan
        for size, begin, end in blocks:
            if size > 1:
                ordered[:, begin:end].reshape(len(values), -1, size).sort()
        counts = np.add.reduceat(ordered == ordered, starts, axis=1, dtype=np.int32)
        return Sorted(ordered, starts[in_layout], counts.take(in_layout, axis=1))

    def median(self, values: Matrix) -> Matrix:
        """Quick where most groups have one column, as when most machines ran once."""
        several, columns, groups = self._repeated
        medians = values.take(self.first, axis=1)
        medians[:, several] = groups.sort(values.take(columns, axis=1)).quantile(0.5)
        return medians

    @cached_property
    def _repeated(self) -> tuple[Integers, Integers, "Groups"]:
        columns = np.flatnonzero(self.sizes[self.of] > 1)
        return np.flatnonzero(self.sizes > 1), columns, Groups(self.of[columns])

    @cached_property
    def _layout(self) -> tuple[Integers, Integers, list[tuple[int, int, int]], Integers, Integers]:
        """The padded groups side by side, smallest first."""
        padded = _SIZES[np.searchsorted(_SIZES, self.sizes)]
        by_size = np.argsort(padded, kind="stable")
        padded = padded[by_size]
        starts = np.cumsum(padded) - padded
        group = np.repeat(by_size, padded)
        place = np.arange(len(group)) - np.repeat(starts, padded)
        is_padding = place >= self.sizes[group]
        columns = self._order[self._starts[group] + np.where(is_padding, 0, place)]
        sizes, firsts, counts = np.unique(padded, return_index=True, return_counts=True)
        begins = starts[firsts]
        blocks = list(zip(sizes, begins, begins + sizes * counts, strict=True))
        return columns, np.flatnonzero(is_padding), blocks, starts, np.argsort(by_size)


class Sorted:
    """Each group's values in order. Every answer has a row per metric and a column per group."""

    def __init__(self, ordered: Matrix, starts: Integers, count: NDArray[np.int32]) -> None:
        self._ordered = ordered
        self._starts = starts + np.arange(len(ordered))[:, None] * ordered.shape[1]
        self.count = count

    def nth(self, rank: int | NDArray[np.integer]) -> Matrix:
        """The value at a rank counted from 0, or NaN where a group has no such rank."""
        exists = (rank >= 0) & (rank < self.count)
        return np.where(exists, self._ordered.take(self._starts + rank * exists), np.nan)

    def quantile(self, share: float) -> Matrix:
        """Interpolated between ranks, as in NumPy, pandas and DuckDB's `quantile_cont`."""
        position = np.maximum(self.count - 1, 0) * share
        below = position.astype(np.int64)
        fraction = position - below
        below += self._starts
        low, high = self._ordered.take(below), self._ordered.take(below + (fraction > 0))
        return low + (high - low) * fraction
