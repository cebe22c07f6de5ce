"""Printing rows. Whatever text they hold stays inert in a terminal, a page and a spreadsheet."""

import io
import json
import shutil
import sys
import textwrap
from collections.abc import Sequence

from clbench_aggregator.cli.frame import Format
from clbench_aggregator.cli.tables import markdown_table, markdown_text, text_table
from clbench_aggregator.listings.frame import Listing
from clbench_aggregator.store.sql import Row
from clbench_aggregator.tabular import write_csv
from clbench_schemas.text import printable


def print_listing(listing: Listing, rows: list[Row], form: Format) -> None:
    if not form.is_for_reading:
        print_rows(rows, form, list(rows[0] if rows else listing.row.__annotations__))
    elif rows:
        print_rows(rows, form, filled(rows, listing.brief or list(rows[0])))


def filled(rows: Sequence[Row], keys: Sequence[str]) -> list[str]:
    """Those keys that have a value in some row."""
    return [key for key in keys if any(row.get(key) is not None for row in rows)]


def print_rows(rows: Sequence[Row], form: Format, keys: Sequence[str]) -> None:
    """JSON holds every key; the other formats hold `keys`."""
    _set_encoding(form)
    if form is Format.JSON:
        print("[" + ",\n ".join(json.dumps(row, default=str) for row in rows) + "]")
    elif form is Format.CSV:
        write_csv(sys.stdout, rows, keys)
    elif form is Format.MARKDOWN:
        print("\n".join(markdown_table(rows, keys)))
    else:
        print("\n".join(text_table(rows, keys, _terminal_width())))


def print_paragraph(text: str, form: Format) -> None:
    _set_encoding(form)
    text = markdown_text(text) if form is Format.MARKDOWN else printable(text)
    width = _terminal_width()
    print(textwrap.fill(text, width) if width and form is Format.TABLE else text, end="\n\n")


def _terminal_width() -> int | None:
    """None for a pipe, whose reader wants each row on one line."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


def _set_encoding(form: Format) -> None:
    """A table is for the terminal, in its encoding. The rest is for files and programs."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if form is Format.TABLE else "utf-8", errors="replace")
