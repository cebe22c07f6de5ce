"""`clbench sql`."""

import math
import sys
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Annotated, Any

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
from clbench_aggregator.cli.output import print_rows
from clbench_aggregator.export.views import VIEWS, open_views


@app.command(
    "sql",
    help=f"Run a DuckDB query in this process. It cannot change the database. "
    f"The views are {', '.join(VIEWS)}; try 'DESCRIBE results'.",
)
def sql(
    query: Annotated[str, typer.Argument(help="The query, or - to read it from stdin.")],
    format: FormatOption = Format.TABLE,
    db: DbOption = None,
    server: ServerOption = None,
) -> None:
    import duckdb

    try:
        text = sys.stdin.buffer.read().decode("utf-8-sig") if query == "-" else query
    except UnicodeDecodeError:
        raise Invalid("The query is not in UTF-8. Save it in that encoding.") from None
    if not text.strip():
        raise Invalid("The query is empty.")
    with open_views(open_connection(db, server)) as views:
        try:
            views.execute("SET TimeZone = 'UTC'")
            # A statement such as COPY has no answer.
            if (answer := views.sql(text)) is None:
                return
            table = answer.to_arrow_table()
            columns = [map(_plain, column.to_pylist()) for column in table.columns]
        except (duckdb.Error, OverflowError, ValueError) as error:
            raise Invalid(" ".join(str(error).partition("\nLINE ")[0].split())) from None
    names = table.column_names
    keys = [f"{name}_{n + 1}" if name in names[:n] else name for n, name in enumerate(names)]
    rows = [dict(zip(keys, values, strict=True)) for values in zip(*columns, strict=True)]
    print_rows(rows, format, keys)


def _plain(value: Any) -> Any:
    """As the listings give it: a number that JSON can hold, or a time in UTC."""
    # An interval, which Arrow gives as a named tuple. DuckDB too takes a month for 30 days.
    if hasattr(value, "nanoseconds"):
        return str(timedelta(30 * value.months + value.days, value.nanoseconds / 1e9))
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, datetime):
        return value.replace(tzinfo=None).isoformat() + "Z"
    if isinstance(value, Decimal):
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    return None if isinstance(value, float) and not math.isfinite(value) else value
