"""Rows as aligned lines of text. Rich's tables take seconds over a long listing, and cut cells."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from functools import cache
from operator import add
from types import NoneType
from typing import Any, NamedTuple

from clbench_aggregator.store.sql import Row
from clbench_schemas.text import format_value, printable

UNKNOWN = "-"
GAP = "  "
# Before the lines that a narrow terminal gets under a row.
INDENT = " " * 6
# In a narrow terminal, a longer name is continued on the next line.
NAME_WIDTH = 28

_NAMING = ("model", "extension")
_TIE = "\N{NO-BREAK SPACE}"
_MARKUP = re.compile(r"[\\`*\[\]<>|~&!$@#]|(?<![^\W_])_|_(?![^\W_])")


class Figure(str):
    """A number that is already written, such as +5.0%. It is aligned as numbers are."""


class _Column(NamedTuple):
    key: str
    cells: list[str]
    is_number: bool

    @property
    def width(self) -> int:
        return max(3, *_widths([self.key, *self.cells]))

    def padded(self) -> list[str]:
        """The heading, then the cells."""
        cells = [self.key, *self.cells]
        widths = _widths(cells)
        width = self.width
        spaces = {used: " " * (width - used) for used in set(widths)}
        padding = map(spaces.__getitem__, widths)
        return list(map(add, padding, cells) if self.is_number else map(add, cells, padding))


def markdown_text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text))


def markdown_table(rows: Sequence[Row], keys: Sequence[str]) -> list[str]:
    columns = []
    for key, cells, is_number in _columns(rows, keys):
        column = _Column(markdown_text(key), list(map(markdown_text, cells)), is_number)
        head, *body = column.padded()
        columns.append([head, "-" * (column.width - 1) + (":" if is_number else "-"), *body])
    return ["| " + " | ".join(line) + " |" for line in zip(*columns, strict=True)]


def text_table(rows: Sequence[Row], keys: Sequence[str], width: int | None = None) -> list[str]:
    """A line for each row, unless those lines would be wider than `width`."""
    columns = _columns(rows, keys)
    if width and rows and _table_width(columns) > width:
        return list(_fitted(columns, width))
    return _lines(columns)


def _fitted(columns: list[_Column], width: int) -> Iterator[str]:
    """Nothing is cut: text that all rows share goes above, and the widest of the rest below each.

    Figures stay in their columns, and so does the one that names the row.
    """
    texts = [column for column in columns if not column.is_number]
    name = next((column for column in texts if column.key in _NAMING), (texts or columns)[0])
    texts = [column for column in texts if column is not name]
    shared = [column for column in texts if len(set(column.cells)) == 1]
    if caption := _labelled(shared, 0, width, ""):
        yield from (*caption, "")

    names = [textwrap.wrap(cell, NAME_WIDTH) or [""] for cell in name.cells]
    # A name without spaces, such as an id or an extension's, is of use only whole.
    if _table_width([column for column in columns if column not in shared]) <= width or not any(
        " " in cell for cell in name.cells
    ):
        names = [[cell] for cell in name.cells]
    short = name._replace(cells=[lines[0] for lines in names])
    kept = [short if column is name else column for column in columns if column not in shared]
    for column in sorted(texts, key=lambda column: column.width, reverse=True):
        if column in kept and _table_width(kept) > width:
            kept.remove(column)
    below = [column for column in texts if column not in kept and column not in shared]

    before_name = " " * sum(column.width + len(GAP) for column in kept[: kept.index(short)])
    head, rule, *body = _lines(kept)
    yield from (head, rule)
    for number, line in enumerate(body):
        yield line
        yield from (before_name + rest for rest in names[number][1:])
        yield from _labelled(below, number, width, INDENT)


def _labelled(columns: list[_Column], row: int, width: int, indent: str) -> list[str]:
    cells = ((column.key, column.cells[row]) for column in columns)
    text = "; ".join(f"{key}:{_TIE}{cell}" for key, cell in cells if cell not in ("", UNKNOWN))
    lines = textwrap.wrap(
        text,
        width,
        initial_indent=indent,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [line.replace(_TIE, " ") for line in lines]


def _lines(columns: list[_Column]) -> list[str]:
    lines = [GAP.join(line).rstrip() for line in zip(*(c.padded() for c in columns), strict=True)]
    return [lines[0], GAP.join("-" * column.width for column in columns), *lines[1:]]


def _table_width(columns: list[_Column]) -> int:
    return sum(column.width + len(GAP) for column in columns) - len(GAP)


def _columns(rows: Sequence[Row], keys: Sequence[str]) -> list[_Column]:
    columns = []
    for key in keys:
        values = [row.get(key) for row in rows]
        kinds = set(map(type, values))
        # Names and counts repeat down a long listing.
        show = cache(_shown) if kinds - {NoneType} in ({str}, {int}, {bool}) else _shown
        is_number = not kinds.isdisjoint((int, float, Figure))
        columns.append(_Column(printable(key), list(map(show, values)), is_number))
    return columns


def _shown(value: Any) -> str:
    if value is None:
        return UNKNOWN
    if isinstance(value, float):
        return format_value(value) if 1e-9 < abs(value) < 1e18 else f"{value:g}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(_shown, value))
    return printable(str(value))


def _widths(texts: list[str]) -> list[int]:
    if all(map(str.isascii, texts)):
        return list(map(len, texts))
    from rich.cells import cell_len

    return [len(text) if text.isascii() else cell_len(text) for text in texts]
