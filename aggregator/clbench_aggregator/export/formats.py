"""Turning an export's tables into the bytes of a file, a piece at a time."""

import codecs
import io
from collections.abc import Generator, Iterator
from itertools import chain

import pyarrow as pa
from pydantic_core import to_json

from clbench_aggregator.export.options import ExportParams
from clbench_aggregator.export.tables import tables
from clbench_aggregator.store.database import Database

# Rows of text made at once: about two megabytes.
TEXT_ROWS = 8192


def encode(database: Database, params: ExportParams, form: str) -> Generator[bytes, None, None]:
    """`form` is a key of `MEDIA_TYPES`. The first piece comes after the first query has run."""
    source = tables(database, params, form)
    first = next(source)
    every = chain([first], source)
    if form == "parquet":
        yield from _parquet(first.schema, every)
        return
    batches = (batch for table in every for batch in table.to_batches(TEXT_ROWS))
    if form == "csv":
        yield codecs.BOM_UTF8 * params.bom + ",".join(first.column_names).encode() + b"\n"
    del first
    yield from map(_csv if form == "csv" else _json_lines, batches)


def _csv(batch: pa.RecordBatch) -> bytes:
    from pyarrow import csv

    sink = io.BytesIO()
    csv.write_csv(batch, sink, csv.WriteOptions(include_header=False))
    return sink.getvalue()


def _json_lines(batch: pa.RecordBatch) -> bytes:
    return b"".join([to_json(row) + b"\n" for row in batch.to_pylist()])


def _parquet(schema: pa.Schema, every: Iterator[pa.Table]) -> Iterator[bytes]:
    from pyarrow.parquet import ParquetWriter

    sink = io.BytesIO()
    repetitive = [field.name for field in schema if field.type != pa.float64()]
    with ParquetWriter(sink, schema, compression="zstd", use_dictionary=repetitive) as writer:
        for table in every:
            if len(table):
                writer.write_table(table)
                yield _drain(sink)
    yield _drain(sink)


def _drain(sink: io.BytesIO) -> bytes:
    """The writer counts its own position, so what it has written can be taken away."""
    written = sink.getvalue()
    sink.seek(0)
    sink.truncate()
    return written
