"""Printing rows. Whatever text they hold stays inert in a terminal, a page and a spreadsheet."""

import io
import json
import re
import sys
from collections.abc import Sequence
from typing import Any

from clbench_aggregator.cli.frame import Format
from clbench_aggregator.listings.frame import Listing
from clbench_aggregator.store.sql import Row
from clbench_aggregator.tabular import write_csv
from clbench_schemas.text import format_value, printable

_MARKUP = re.compile(r"[\\`*\[\]<>|~&!$@#]|(?<![^\W_])_|_(?![^\W_])")


def print_listing(listing: Listing, rows: list[Row], form: Format) -> None:
    keys = list(rows[0] if rows else listing.row.__annotations__)
    if form in (Format.TABLE, Format.MARKDOWN):
        if not rows:
            print(listing.when_empty, file=sys.stderr)
            return
        keys = [key for key in listing.brief if key in keys] or keys
    print_rows(rows, form, keys)


def print_rows(rows: Sequence[Row], form: Format, keys: Sequence[str] = ()) -> None:
    """JSON holds every key; the other formats hold `keys`, or else those of the first row."""
    keys = keys or (list(rows[0]) if rows else [])
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A table is for the terminal, in its encoding. The rest is for files and programs.
        sys.stdout.reconfigure(encoding=None if form is Format.TABLE else "utf-8", errors="replace")
    if form is Format.JSON:
        print("[" + ",\n ".join(json.dumps(row, default=str) for row in rows) + "]")
    elif form is Format.CSV:
        write_csv(sys.stdout, rows, keys)
    elif keys:
        sys.stdout.writelines(line + "\n" for line in _aligned(rows, keys, form is Format.MARKDOWN))


def markdown_text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text))


def _shown(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return format_value(value) if 1e-9 < abs(value) < 1e18 else f"{value:g}"
    if isinstance(value, list):
        return ", ".join(map(_shown, value))
    return printable(str(value))


def _aligned(rows: Sequence[Row], keys: Sequence[str], markdown: bool) -> list[str]:
    """Rich's tables take seconds over a long listing, and cut cells to fit."""
    from rich.cells import cell_len

    columns = []
    for key in keys:
        values = [row.get(key) for row in rows]
        is_number = any(type(value) in (int, float) for value in values)
        cells = [printable(key), *map(_shown, values)]
        if markdown and not is_number:
            cells = [markdown_text(cell) for cell in cells]
        lengths = [len(cell) if cell.isascii() else cell_len(cell) for cell in cells]
        width = max(*lengths, 3)
        padded = [
            " " * (width - length) + cell if is_number else cell + " " * (width - length)
            for cell, length in zip(cells, lengths, strict=True)
        ]
        rule = "-" * (width - 1) + (":" if markdown and is_number else "-")
        columns.append([padded[0], rule, *padded[1:]])
    lines = zip(*columns, strict=True)
    if markdown:
        return ["| " + " | ".join(line) + " |" for line in lines]
    return ["  ".join(line).rstrip() for line in lines]
