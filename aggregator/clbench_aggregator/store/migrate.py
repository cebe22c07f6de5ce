"""Bringing a file up to this version's format, one numbered script at a time."""

from importlib.resources import files
from pathlib import Path

from duckdb import DuckDBPyConnection

from clbench_aggregator.errors import Invalid
from clbench_aggregator.store.sql import column, put_setting, setting, transaction
from clbench_schemas.catalogue import METRICS

SCRIPTS = [
    script.read_text(encoding="utf-8")
    for script in sorted((files(__package__) / "migrations").iterdir(), key=lambda s: s.name)
]


def migrate(db: DuckDBPyConnection, path: Path) -> None:
    """Apply all missing scripts or none. A newer or foreign file is refused unchanged."""
    tables = column(db, "SELECT table_name FROM duckdb_tables() WHERE schema_name = 'main'")
    version = setting(db, "format_version") if {"settings", "reports"} <= set(tables) else None
    if tables and version is None:
        raise Invalid(f"{path} is a DuckDB file, but not a clbench database.")
    found = int(version or 0)
    if found > len(SCRIPTS):
        raise Invalid(
            f"{path} has format version {found}, and this clbench reads up to {len(SCRIPTS)}. "
            "Upgrade clbench to open it."
        )
    if found < len(SCRIPTS):
        with transaction(db):
            for script in SCRIPTS[found:]:
                db.execute(script)
            put_setting(db, "format_version", str(len(SCRIPTS)))


def number_metrics(db: DuckDBPyConnection) -> dict[str, int]:
    """Give the catalogue's new metrics the next free numbers, and return every number."""
    numbers: dict[str, int] = dict(db.execute("SELECT metric, metric_id FROM metrics").fetchall())
    with db.appender("metrics") as table:
        for metric in METRICS.values():
            if metric.name not in numbers:
                numbers[metric.name] = len(numbers)
                table.append_row(len(numbers) - 1, metric.name, metric.unit, metric.lower_is_better)
    return numbers
