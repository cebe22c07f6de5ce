"""A derived table, described by what computes it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from clbench_aggregator.stats.groups import Integers

if TYPE_CHECKING:
    from clbench_aggregator.stats.peers import Judged

Columns: TypeAlias = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Step:
    """One table of the schema `derived`. A refresh computes it for the models that have changed.

    `sql` selects those models' rows, with a `model_id` column. It may read `stale` (the models),
    the rows of an earlier step under that step's name, and `computed`: the columns that `compute`
    made, with NaN as null. Derived tables need no migration, since they are made again whenever
    the code in this package changes.
    """

    name: str
    sql: str
    compute: Callable[["Judged"], Columns] | None = None


def cells(where: NDArray[np.bool_], metric_ids: Integers, **parts: NDArray[Any]) -> Columns:
    """A row for each true cell. A part is a matrix like `where`, or has one entry per column."""
    rows, columns = np.nonzero(where)
    return {"metric_id": metric_ids[rows].astype(np.int16)} | {
        name: part[where] if part.ndim == 2 else part[columns] for name, part in parts.items()
    }


def joined(pieces: Iterable[Columns]) -> Columns:
    every = list(pieces)
    return {name: np.concatenate([piece[name] for piece in every]) for name in every[0]}
