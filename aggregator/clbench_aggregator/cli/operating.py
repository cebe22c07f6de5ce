"""The operator's commands."""

import logging
import os
from pathlib import Path
from typing import Annotated

import typer

from clbench_aggregator.cli.frame import (
    DbOption,
    Format,
    FormatOption,
    ServerOption,
    app,
    database_from_environment,
    open_connection,
)
from clbench_aggregator.cli.output import print_rows
from clbench_aggregator.errors import Invalid
from clbench_aggregator.limits import MEMORY_MB, UPLOADS_PER_MINUTE

Target = Annotated[str, typer.Argument(help="A report's id, or a machine as listings show it.")]
Reason = Annotated[str, typer.Option(help="Why, for the log.")]


@app.command("serve")
def serve(
    db: DbOption = None,
    host: Annotated[
        str, typer.Option(envvar="CLBENCH_HOST", help="The address to listen on.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(envvar="CLBENCH_PORT", min=0, max=65535, help="0 picks a free one.")
    ] = 8000,
    rate_limit: Annotated[
        int,
        typer.Option(
            envvar="CLBENCH_RATE_LIMIT",
            min=0,
            metavar="PER_MINUTE",
            help="Uploads from one address; 0 is off.",
        ),
    ] = UPLOADS_PER_MINUTE,
    trusted_proxy: Annotated[
        list[str] | None,
        typer.Option(
            envvar="CLBENCH_TRUSTED_PROXY",
            metavar="ADDRESS",
            help="Believe X-Forwarded-For from this address or network. May be repeated.",
        ),
    ] = None,
    licence: Annotated[
        str | None,
        typer.Option(
            envvar="CLBENCH_LICENCE",
            help="The terms on which uploads are published; CC0-1.0 at first. It is remembered.",
        ),
    ] = None,
    memory: Annotated[
        int,
        typer.Option(envvar="CLBENCH_MEMORY", min=128, metavar="MB", help="DuckDB's memory limit."),
    ] = MEMORY_MB,
) -> None:
    """Take uploads, and serve the API and the pages."""
    from clbench_aggregator.server import run

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    run.serve(
        run.Settings(
            database=db or database_from_environment(),
            host=host,
            port=port,
            uploads_per_minute=rate_limit,
            trusted_proxies=trusted_proxy or [],
            licence=licence,
            memory_mb=memory,
            # Never an option, which other users could read from the process list.
            admin_token=os.environ.get("CLBENCH_ADMIN_TOKEN"),
        )
    )


@app.command("hide")
def hide(target: Target, reason: Reason, db: DbOption = None, server: ServerOption = None) -> None:
    """Hide a report, or all that a machine has sent or will send."""
    print(f"Reports hidden: {open_connection(db, server).hide(target, reason)}")


@app.command("unhide")
def unhide(
    target: Target, reason: Reason, db: DbOption = None, server: ServerOption = None
) -> None:
    """Undo `hide`."""
    print(f"Reports restored: {open_connection(db, server).unhide(target, reason)}")


@app.command("moderation")
def moderation(
    format: FormatOption = Format.TABLE, db: DbOption = None, server: ServerOption = None
) -> None:
    """Print the log of what was hidden and restored, and why."""
    log = open_connection(db, server).moderation_log()
    print_rows(log, format, ["logged_at", "action", "target", "reason"])


@app.command("backup")
def backup(
    file: Annotated[Path, typer.Argument(help="A new file, itself a clbench database.")],
    db: DbOption = None,
    server: ServerOption = None,
) -> None:
    """Copy the database, consistently, even while it is served."""
    open_connection(db, server).backup(file)
    print(f"Wrote {file}")


@app.command("rebuild")
def rebuild(
    rules: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Your own identity rules, kept in the database. An empty file removes them.",
        ),
    ] = None,
    db: DbOption = None,
    server: ServerOption = None,
) -> None:
    """Derive identities, flags and statistics again from the stored reports."""
    try:
        text = rules.read_text(encoding="utf-8-sig") if rules else None
    except UnicodeDecodeError:
        raise Invalid(f"{rules} is not UTF-8 text.") from None
    print(f"Reports changed: {open_connection(db, server).rebuild(text)}")
