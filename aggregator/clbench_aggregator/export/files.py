"""Writing an export to a file or a folder, which appears only once it is whole."""

import glob
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from clbench_aggregator.errors import Conflict, Invalid, Unavailable
from clbench_aggregator.export.options import MEDIA_TYPES, ExportParams
from clbench_aggregator.whole import appearing

if TYPE_CHECKING:
    from clbench_aggregator.connection import Connection

# What Parquet can be partitioned by, and the column that this adds.
PARTITIONS = {"metric": "", "source": "", "month": ", strftime(measured_at, '%Y-%m') AS month"}


def pieces(connection: "Connection", params: ExportParams, form: str) -> Iterator[bytes]:
    with connection.backend() as backend:
        if hasattr(backend, "download"):
            options = params.model_dump(mode="json", exclude_defaults=True)
            yield from backend.download(f"export.{form}", options)
        else:
            from clbench_aggregator.export.formats import encode

            backend.database.refresh()
            yield from encode(backend.database, params, form)


def write(
    connection: "Connection", params: ExportParams, target: Path, partition_by: str | None = None
) -> None:
    """The format is the name's ending. With `partition_by` the target is a new folder."""
    path = target.expanduser().resolve()
    form = "parquet" if partition_by else target.suffix.lower().removeprefix(".")
    if form not in MEDIA_TYPES:
        raise Invalid(f"The name must end in .{', .'.join(MEDIA_TYPES)}, unlike {target}.")
    if partition_by and (
        partition_by not in PARTITIONS or (params.wide and partition_by == "metric")
    ):
        raise Invalid("Partition by month, by source or, unless the export is wide, by metric.")
    if path == connection.path or path.is_dir() or (partition_by and path.exists()):
        raise Conflict(f"{target} exists already, and an export does not replace it.")
    with appearing(path) as made:
        whole = made.with_name("all.parquet") if partition_by else made
        with whole.open("wb") as file:
            file.writelines(pieces(connection, params, form))
        if partition_by:
            _partition(whole, partition_by, made)


def _partition(whole: Path, key: str, folder: Path) -> None:
    import duckdb

    config = {"temp_directory": f"{whole}.tmp", "memory_limit": "1GB", "TimeZone": "UTC"}
    try:
        with duckdb.connect() as db:
            for name, value in config.items():
                db.execute(f"SET {name} = ?", [value])
            db.execute(
                f"""COPY (SELECT *{PARTITIONS[key]} FROM read_parquet($whole)) TO $folder
                    (FORMAT parquet, COMPRESSION zstd, PARTITION_BY ({key}))""",
                {"whole": glob.escape(str(whole)), "folder": str(folder)},
            )
    except duckdb.Error as error:
        raise Unavailable(f"Cannot write the partitions: {error}") from error
    folder.mkdir(exist_ok=True)
