"""A listing's rows as CSV that is inert in a spreadsheet."""

import csv
import json
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

from clbench_aggregator.export.columns import inert
from clbench_aggregator.store.sql import Row


def write_csv(file: TextIO, rows: Iterable[Row], keys: Sequence[str]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_cell, keys))
    writer.writerows([_cell(row.get(key)) for key in keys] for row in rows)


def _cell(value: Any) -> Any:
    if isinstance(value, bool | list | dict):
        return json.dumps(value, default=str)
    if isinstance(value, str):
        return inert(value)
    return value
