"""A command for each listing that has none of its own."""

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
from clbench_aggregator.cli.output import print_listing
from clbench_aggregator.listings import LISTINGS
from clbench_aggregator.listings.frame import Listing


def add_remaining_listings() -> None:
    others = app.registered_commands
    app.registered_commands = []
    for listing in LISTINGS.values():
        if all(command.name != listing.name for command in others):
            _add(listing)
    app.registered_commands += others


def _add(listing: Listing) -> None:
    @app.command(listing.name, help=listing.summary)
    @options_from(listing.params, listing.positional)
    def command(
        format: FormatOption = Format.TABLE,
        db: DbOption = None,
        server: ServerOption = None,
        **options: Any,
    ) -> None:
        rows = open_connection(db, server).listing(listing.name, **given(options))
        print_listing(listing, rows, format)
