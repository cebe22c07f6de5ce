"""`clbench export`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from clbench_aggregator import Invalid
from clbench_aggregator.cli.frame import (
    DbOption,
    ServerOption,
    app,
    given,
    open_connection,
    options_from,
)
from clbench_aggregator.cli.misses import unknown_name
from clbench_aggregator.export import files
from clbench_aggregator.export.options import ExportParams, parse


@app.command("export")
@options_from(ExportParams, without=["overrides"])
def export(
    file: Annotated[
        str, typer.Argument(help="A .csv, .parquet or .jsonl file, or - for CSV on stdout.")
    ],
    partition_by: Annotated[
        str | None,
        typer.Option(
            metavar="|".join(files.PARTITIONS), help="Make FILE a new folder of Parquet files."
        ),
    ] = None,
    db: DbOption = None,
    server: ServerOption = None,
    **options: Any,
) -> None:
    """Write one row per result, flagged ones included. `clbench columns` explains each column."""
    connection = open_connection(db, server)
    if file != "-":
        files.write(connection, parse(given(options)), Path(file), partition_by)
    elif partition_by:
        raise Invalid("Partitions need the name of a new folder, not -.")
    else:
        # What reads a pipe is a program, which has no use for the mark.
        params = parse({"bom": False} | given(options))
        sys.stdout.buffer.writelines(files.pieces(connection, params, "csv"))
        sys.stdout.buffer.flush()
    if unknown := unknown_name(connection, given(options)):
        print(f"The export is empty. {unknown}", file=sys.stderr)
