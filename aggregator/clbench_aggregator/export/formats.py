"""Turning an export's tables into the bytes of a file, a piece at a time."""

import codecs
import io
from collections.abc import Generator, Iterator
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc
from pydantic_core import to_json

from clbench_aggregator.export.options import ExportParams
from clbench_aggregator.export.tables import Rows, tables
from clbench_aggregator.store.database import Database


def encode(database: Database, params: ExportParams, form: str) -> Generator[bytes, None, None]:
    """`form` is a key of `MEDIA_TYPES`. The first piece comes after the first query has run."""
    source = tables(database, params, form)
    first = next(source)
    schema, every = first.table().schema, chain([first], source)
    del first
    if form == "parquet":
        yield from _parquet(schema, every)
        return
    if form == "csv":
        yield codecs.BOM_UTF8 * params.bom + ",".join(schema.names).encode() + b"\n"
    yield from map(_csv if form == "csv" else _json_lines, every)


def _csv(rows: Rows) -> bytes:
    """Each report's cells are written once, and that text is repeated."""
    if not len(rows.details):
        return b""
    before, own, after = map(_lines, rows.parts)
    ends = pc.binary_join_element_wise(after, "", "\n").take(rows.owners)
    lines = pc.binary_join_element_wise(before.take(rows.owners), own, ends, ",")
    return bytes(memoryview(lines.buffers()[2])[: pc.sum(pc.binary_length(lines)).as_py()])


def _lines(table: pa.Table) -> pa.StringArray:
    """No cell holds a line break, since the text is inert."""
    from pyarrow import csv

    sink = pa.BufferOutputStream()
    csv.write_csv(table, sink, csv.WriteOptions(include_header=False))
    return pc.split_pattern(pa.array([bytes(sink.getvalue())], pa.string()), "\n").values[:-1]


def _json_lines(rows: Rows) -> bytes:
    """Each part is an object; without their braces they join into one."""
    before, own, after = ([to_json(row)[1:-1] for row in part.to_pylist()] for part in rows.parts)
    pairs = zip(rows.owners.tolist(), own, strict=True)
    return b"".join([b"{%b,%b,%b}\n" % (before[n], cells, after[n]) for n, cells in pairs])


def _parquet(schema: pa.Schema, every: Iterator[Rows]) -> Iterator[bytes]:
    from pyarrow.parquet import ParquetWriter

    sink = io.BytesIO()
    repetitive = [field.name for field in schema if field.type != pa.float64()]
    with ParquetWriter(sink, schema, compression="zstd", use_dictionary=repetitive) as writer:
        for rows in every:
            if len(rows.details):
                writer.write_table(rows.table())
                yield _drain(sink)
    yield _drain(sink)


def _drain(sink: io.BytesIO) -> bytes:
    """The writer counts its own position, so what it has written can be taken away."""
    written = sink.getvalue()
    sink.seek(0)
    sink.truncate()
    return written
