"""Undoing what a spreadsheet does to cells. What one cell leaves open, its column may settle."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from dateutil import parser

from clbench_aggregator.importers.numbers import amount
from clbench_aggregator.importers.paste import quoted

# 1,234 is either about one or about a thousand.
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_DECIMAL_MARK = re.compile(r"([.,])(?<!\1\d\d\d\1)\d*(?:[eE][-+]?\d+)?$")
_DAY_AND_MONTH = re.compile(r"(\d\d?)([-/.])(\d\d?)\2\d\d")
_DAY_NUMBER = re.compile(r"\d{5}(?:[.,]\d+)?")
_DAY_ZERO = datetime(1899, 12, 30, tzinfo=UTC)
_VERSION_AS_DATE = re.compile(
    r"\d\d?([-/])\d\d?\1\d{2,4}|\d\d\.\d\d\.(?:19|20)\d\d|\d{4}-\d\d-\d\d"
    r"|\d\d?[-. ]+[A-Z][a-z]{2}|[A-Z][a-z]{2}[- ]\d\d"
)


def unescape(cell: str) -> str:
    """Remove the apostrophe that keeps a cell from being taken as a formula."""
    return cell[1:] if re.match(r"'\s*+[-=+@]", cell) else cell


def restore_version(cell: str, stack: str) -> str:
    """A version with one point is taken for a number, and loses its last zero."""
    if _VERSION_AS_DATE.fullmatch(cell):
        raise ValueError(f"a spreadsheet turned the driver version into the date {quoted(cell)}")
    if re.fullmatch(r"\d+,\d+", cell):
        cell = cell.replace(",", ".")
    if stack == "nvidia" and re.fullmatch(r"\d{3}\.\d", cell):
        return f"{cell}0"
    return f"{cell}.0" if cell.isdigit() and stack.startswith(("amd-", "pocl")) else cell


class Numbers:
    def __init__(self, cells: Iterable[str], delimiter: str) -> None:
        marks = {
            found[1]
            for cell in cells
            if not _AMBIGUOUS.fullmatch(cell) and (found := _DECIMAL_MARK.search(cell[-60:]))
        }
        # Failing other evidence, commas between cells go with decimal points.
        self.mark = min(marks) if len(marks) == 1 else "." if delimiter == "," else None
        self.is_proven = len(marks) == 1

    def read(self, label: str, cell: str) -> float:
        if ambiguous := _AMBIGUOUS.fullmatch(cell):
            if ambiguous[1] != self.mark and not self.is_proven:
                raise ValueError(
                    f"{label} is {quoted(cell)}, which may hold decimals or thousands; "
                    "save the column with four decimals"
                )
            cell = cell if ambiguous[1] == self.mark else cell.replace(ambiguous[1], "")
        if (value := amount(cell)) is None:
            raise ValueError(f"{label} is {quoted(cell)}, not a positive number")
        return value


class Dates:
    def __init__(self, cells: Iterable[str]) -> None:
        orders = set()
        for cell in set(cells):
            if found := _DAY_AND_MONTH.match(cell):
                if int(found[1]) > 12 or found[2] == ".":
                    orders.add(True)
                elif int(found[3]) > 12:
                    orders.add(False)
        self.is_day_first = orders.pop() if len(orders) == 1 else None

    def read(self, cell: str) -> datetime | None:
        if not cell:
            return None
        found = _DAY_AND_MONTH.match(cell)
        if found and self.is_day_first is None and int(found[1]) != int(found[3]):
            raise ValueError(
                f"the date {quoted(cell)} may be day or month first; save dates as 2027-01-31"
            )
        moment = _moment(cell[:100], bool(found and self.is_day_first))
        if moment is None or not 2000 <= moment.year <= 2200:
            raise ValueError(f"{quoted(cell)} is not a date")
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


@lru_cache(maxsize=1024)
def _moment(cell: str, is_day_first: bool) -> datetime | None:
    with suppress(ValueError):
        return datetime.fromisoformat(cell)
    if _DAY_NUMBER.fullmatch(cell):
        return _DAY_ZERO + timedelta(seconds=round(float(cell.replace(",", ".")) * 86400))
    with suppress(ValueError, ArithmeticError):
        # A cell without a year gets this one, and is refused for it.
        default = datetime(1900, 1, 1)
        moment = parser.parse(cell, default=default, dayfirst=is_day_first, tzinfos=_zone)
        moment.utcoffset()
        return moment
    return None


def _zone(name: str | None, offset: int | None) -> int:
    """Exports are in UTC, so a cell without an offset is too."""
    return offset or 0
