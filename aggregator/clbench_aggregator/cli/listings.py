"""A command for each listing that has none of its own."""

import sys
from collections.abc import Callable
from typing import Any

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
from clbench_aggregator.listings import LISTINGS
from clbench_aggregator.store.sql import Row

# Listings that grow with every report stop here, unless the user gives a limit.
UNASKED_ROWS = {"runs": 1000}


def add_remaining_listings() -> None:
    others = app.registered_commands
    app.registered_commands = []
    for listing in LISTINGS.values():
        if all(command.name != listing.name for command in others):
            add_listing(listing.name)
    app.registered_commands += others


def add_listing(name: str, arrange: Callable[[list[Row], Format], None] | None = None) -> None:
    """`arrange` prints the rows for a reader, in place of one table."""
    listing = LISTINGS[name]

    @app.command(listing.name, help=listing.summary)
    @options_from(listing.params, listing.positional)
    def command(
        format: FormatOption = Format.TABLE,
        db: DbOption = None,
        server: ServerOption = None,
        **options: Any,
    ) -> None:
        most = UNASKED_ROWS.get(name) if options["limit"] is None else None
        with open_connection(db, server) as connection:
            rows = connection.listing(name, **given({"limit": most and most + 1}) | given(options))
            if not rows:
                print(why_empty(connection, listing, given(options)), file=sys.stderr)
        if most and len(rows) > most:
            del rows[most:]
            print(f"These are the first {most:,} rows. Give --limit for more.", file=sys.stderr)
        if arrange and rows and format.is_for_reading:
            arrange(rows, format)
        else:
            print_listing(listing, rows, format)
