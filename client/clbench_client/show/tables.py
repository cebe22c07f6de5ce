"""One look for every table."""

import sys
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from clbench_client.show.console import columns, fit, unless_closed


def print_table(
    headings: Sequence[str], rows: Iterable[Sequence[str]], *, wrapping: Sequence[str] = ()
) -> None:
    """A heading that starts with `>` is set right. Only `wrapping` columns give up width."""
    table = Table(box=None, pad_edge=False, header_style="bold")
    for heading in headings:
        table.add_column(
            Text(fit(heading.removeprefix(">"), sys.stdout)),
            justify="right" if heading.startswith(">") else "left",
            no_wrap=heading not in wrapping,
            overflow="fold",
        )
    for row in rows:
        table.add_row(*(Text(fit(cell, sys.stdout)) for cell in row))
    console = Console(width=columns(sys.stdout), highlight=False)
    with console.capture() as captured:
        console.print(table)
    with unless_closed(sys.stdout):
        print("\n".join(line.rstrip() for line in captured.get().splitlines()))
