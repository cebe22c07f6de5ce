"""A consistent copy of a database that may be in use."""

from pathlib import Path
from uuid import uuid4

from clbench_aggregator.store.database import Database
from clbench_aggregator.store.sql import column, transaction


def copy_to(database: Database, target: Path, samples: bool) -> None:
    """DuckDB makes the copy: opening the file by other means would drop its lock."""
    copy = f"copy_{uuid4().hex}"
    with database.cursor() as db:
        source = '"' + column(db, "SELECT current_database()")[0].replace('"', '""') + '"'
        db.execute("ATTACH '{}' AS {} (TYPE duckdb)".format(str(target).replace("'", "''"), copy))
        try:
            with transaction(db):
                db.execute(f"COPY FROM DATABASE {source} TO {copy} (SCHEMA)")
                tables = column(
                    db,
                    """SELECT schema_name || '.' || table_name FROM duckdb_tables()
                       WHERE database_name = current_database()""",
                )
                for table in tables:
                    if samples or table != "main.bodies":
                        db.execute(f"INSERT INTO {copy}.{table} FROM {source}.{table}")
            # Detaching would hide a failure to fold the copy's log into its file.
            db.execute(f"CHECKPOINT {copy}")
        finally:
            db.execute(f"DETACH {copy}")
