"""`clbench import`."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from clbench_aggregator import Invalid
from clbench_aggregator.cli.frame import (
    DbOption,
    Format,
    FormatOption,
    ServerOption,
    app,
    open_connection,
)

if TYPE_CHECKING:
    from clbench_aggregator.importers import Batch

# Enough to see what is wrong with a file, without burying the next one's notes.
NOTES_PER_FILE = 50

_BRIEF = ("file", "tool", "model", "driver_stack", "driver_version", "outcome", "implausible")


@app.command("import")
def import_(
    paths: Annotated[
        list[str],
        typer.Argument(metavar="PATH...", help="Files, folders, or - for standard input."),
    ],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what was read, and touch no database.")
    ] = False,
    origin: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="A public credit or address, stored with each result."),
    ] = None,
    form: FormatOption = Format.TABLE,
    db: DbOption = None,
    server: ServerOption = None,
) -> None:
    """Store other tools' results, and clbench's own files, as unchecked.

    Reads OpenCL-Benchmark, clpeak, BabelStream, mixbench, Geekbench, clinfo and BOINC output,
    report files and CSV exports, of up to 64 MiB a file. Exits with 1 if any file failed.
    """
    from clbench_aggregator.cli.output import print_rows
    from clbench_aggregator.identity import load_rules
    from clbench_aggregator.importers import COLUMNS, Batch, read_paths
    from clbench_schemas.report import MAX_TEXT

    if origin and (len(origin) > MAX_TEXT or not origin.isprintable()):
        raise Invalid(f"--origin takes one line of at most {MAX_TEXT} characters.")
    connection = open_connection(db, server)
    batch = Batch(read_paths(paths))
    _print_notes(batch)
    rules = ""
    if not dry_run and batch.counts()["new"]:
        with connection:
            batch.store(connection.add_imports, origin)
            rules = connection.rules()

    rows = batch.rows(load_rules(rules))
    if not form.is_for_reading:
        print_rows(rows, form, COLUMNS)
    elif rows:
        print_rows([row | {"metrics": _figures(row)} for row in rows], form, (*_BRIEF, "metrics"))
    counts = batch.counts()
    stored = f"{counts['new']} would be stored" if dry_run else f"{counts['stored']} stored"
    others = (f"{counts[outcome]} {outcome}" for outcome in ("known", "skipped", "failed"))
    print(stored, *others, sep=", ", file=sys.stderr)
    if counts["failed"]:
        raise typer.Exit(1)


def _figures(row: dict[str, Any]) -> str:
    from clbench_schemas.text import format_value

    return " ".join(f"{name}={format_value(value)}" for name, value in row["metrics"].items())


def _print_notes(batch: "Batch") -> None:
    from clbench_schemas.text import printable

    for reading in batch.readings:
        for line, message in reading.notes[:NOTES_PER_FILE]:
            place = f"{reading.file}:{line}" if line else reading.file
            print(printable(f"{place}: {message}"), file=sys.stderr)
        if (more := len(reading.notes) - NOTES_PER_FILE) > 0:
            print(printable(f"{reading.file}: and {more} more notes"), file=sys.stderr)
