"""A listing's rows as CSV that is inert in a spreadsheet."""

import csv
import json
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, TextIO

from clbench_aggregator.export.columns import inert
from clbench_aggregator.store.sql import Row

_AS_JSON = (bool, list, dict)
# Names repeat down a long listing.
_inert = lru_cache(maxsize=4096)(inert)


def write_csv(file: TextIO, rows: Iterable[Row], keys: Sequence[str]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_cell, keys))
    writer.writerows(map(_cell, map(row.get, keys)) for row in rows)


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return _inert(value)
    if isinstance(value, _AS_JSON):
        return json.dumps(value, default=str)
    return value
