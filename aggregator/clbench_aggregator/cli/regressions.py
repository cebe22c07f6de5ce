"""`clbench regressions`: the listing, how much of it could be tested, and the bug report."""

import sys
from typing import Annotated, Any

import typer

from clbench_aggregator.cli.bug_report import bug_reports
from clbench_aggregator.cli.frame import (
    DbOption,
    Format,
    FormatOption,
    ServerOption,
    app,
    given,
    open_connection,
    options_from,
)
from clbench_aggregator.cli.misses import why_empty
from clbench_aggregator.cli.output import print_listing
from clbench_aggregator.cli.tables import Figure
from clbench_aggregator.listings import LISTINGS
from clbench_aggregator.stats.thresholds import COMPARED_MACHINES
from clbench_aggregator.store.sql import Row

_LISTING = LISTINGS["regressions"]


@app.command("regressions", help=_LISTING.summary)
@options_from(_LISTING.params)
def regressions(
    bug_report: Annotated[
        bool, typer.Option("--bug-report", help="Write each one up in Markdown, for a tracker.")
    ] = False,
    format: FormatOption = Format.TABLE,
    db: DbOption = None,
    server: ServerOption = None,
    **options: Any,
) -> None:
    options = given(options) | ({"examples": True} if bug_report else {})
    family = {k: v for k, v in options.items() if k in LISTINGS["coverage"].params.model_fields}
    with open_connection(db, server) as connection:
        rows = connection.listing("regressions", **options)
        coverage = connection.listing("coverage", **family | {"limit": None, "offset": 0})
        reports = bug_reports(rows, connection.report) if bug_report else []
        cause = None if rows else why_empty(connection, _LISTING, options)
    if reports:
        sys.stdout.buffer.write("\n---\n\n".join(reports).encode())
    elif not format.is_for_reading:
        print_listing(_LISTING, rows, format)
    else:
        shares = ("change", "low", "high")
        print_listing(
            _LISTING, [row | {k: Figure(f"{row[k]:+.1%}") for k in shares} for row in rows], format
        )
    sys.stdout.flush()
    if cause:
        print(cause, file=sys.stderr)
    if cause in (None, _LISTING.when_empty):
        print(_extent(coverage), file=sys.stderr)


def _extent(coverage: list[Row]) -> str:
    tested, thin = (sum(row[key] for row in coverage) for key in ("tested", "too_little_data"))
    needs = (
        f"too little data: a test needs {COMPARED_MACHINES} machines on each of two versions. "
        "`clbench compare` can set one machine's runs side by side."
    )
    if not tested:
        return f"Nothing could be tested; there is {needs}"
    return f"Comparisons tested: {tested:,}." + (
        f" For {thin:,} more there is {needs}" * bool(thin)
    )
