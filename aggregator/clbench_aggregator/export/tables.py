"""An export as a series of small Arrow tables.

Each is read in a transaction of its own, so a slow reader holds nothing open in the database.
The reports and their flags are those of the moment the export began, less any withdrawn since.
"""

import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clbench_aggregator.export import columns
from clbench_aggregator.export.options import ExportParams
from clbench_aggregator.listings.filters import ALL_METRICS
from clbench_aggregator.store.database import Database
from clbench_aggregator.store.sql import Cursor
from clbench_schemas.catalogue import METRICS, UNITS

# About 10 MB of rows.
REPORTS_AT_ONCE = {"results": 4096, "wide": 8192, "samples": 384}
# Rows in a table: five megabytes of CSV, or one of Parquet's row groups.
TEXT_ROWS = 16_384
GROUP_ROWS = 75_000
# Reports with more text than this get fewer rows at once, since each row repeats it.
USUAL_TEXT_BYTES = 400

_SUSPECT = f"[^ -~]|{columns.FORMULA}"
_FIGURE = '"work": "DOUBLE", "seconds": ["DOUBLE"], "printed": "DOUBLE"'
_BODY = f"""{{"results": [{{"metric": "VARCHAR", "variant": "VARCHAR", "size_bytes": "BIGINT",
                            {_FIGURE}, "points": [{{"x": "DOUBLE", {_FIGURE}}}]}}]}}"""
_SAMPLE_VALUE = " ".join(
    f"WHEN '{unit}' THEN "
    + (f"seconds / work * {scale}" if per_event else f"work / seconds / {scale}")
    for unit, (scale, per_event) in UNITS.items()
)
_SAMPLES = f"""
    WITH measured AS (
        SELECT report, unnest(from_json(body, '{_BODY}').results) AS r FROM texts),
    figures AS (
        SELECT report, r.metric, r.variant, r.size_bytes,
               unnest(coalesce(r.points, [{{'x': NULL::DOUBLE, 'work': r.work,
                                            'seconds': r.seconds, 'printed': r.printed}}])) AS f
        FROM measured),
    timed AS (
        SELECT * EXCLUDE (f), f.x, f.work, f.printed,
               unnest(coalesce(f.seconds, [NULL])) AS seconds,
               generate_subscripts(f.seconds, 1) AS sample
        FROM figures WHERE f.seconds IS NOT NULL OR f.printed IS NOT NULL)
    SELECT * REPLACE (coalesce(CASE unit {_SAMPLE_VALUE} END, printed) AS value)
    FROM timed JOIN judged USING (report, metric)"""


class Rows(NamedTuple):
    """Some rows, without the repetition of each report's columns, which is most of their bytes."""

    reports: pa.Table
    # For each row of `details`, its place in `reports`.
    owners: np.ndarray
    details: pa.Table

    @property
    def parts(self) -> tuple[pa.Table, pa.Table, pa.Table]:
        """In the order of the columns."""
        later = [column.name for column in columns.MORE_OF_REPORT]
        return self.reports.drop_columns(later), self.details, self.reports.select(later)

    def table(self) -> pa.Table:
        before, own, after = self.parts
        parts = (before.take(self.owners), own, after.take(self.owners))
        return pa.table({name: part[name] for part in parts for name in part.column_names})


def tables(database: Database, params: ExportParams, form: str) -> Iterator[Rows]:
    """At least once, though perhaps with no row."""
    with database.reading() as db:
        sql = f"SELECT report FROM visible_reports WHERE {params.reports_sql} ORDER BY report"
        numbers = db.execute(sql, params.arguments(sql)).fetchnumpy()["report"]
        outliers = db.sql("SELECT report, metric_id FROM derived.outliers").to_arrow_table()
        sql = f"""SELECT {columns.DEVICE_FACTS} FROM devices
                  WHERE device_id IN (SELECT device_id FROM visible_reports
                                      WHERE {params.reports_sql})"""
        facts = db.sql(sql, params=params.arguments(sql)).to_arrow_table()
    is_narrow = params.metric != ALL_METRICS and not params.samples
    step = REPORTS_AT_ONCE["wide" if is_narrow else params.shape]
    names = [column.name for column in columns.details(params)]
    skip, left = params.offset, params.limit
    for start in range(0, max(len(numbers), 1), step):
        with database.reading() as db:
            db.register("outlying", outliers)
            db.register("facts", facts)
            chosen = np.asarray(numbers[start : start + step])
            reports, details = _read(db, chosen, params, database.licence, form)
        skip, details = max(skip - len(details), 0), details.slice(min(skip, len(details)), left)
        left = left and left - len(details)
        texts = [column for column in reports.columns if column.type == pa.string()]
        widest = sum(pc.max(pc.binary_length(column)).as_py() or 0 for column in texts)
        most = GROUP_ROWS if form == "parquet" else TEXT_ROWS
        most = most * USUAL_TEXT_BYTES // max(widest, USUAL_TEXT_BYTES)
        for row in range(0, max(len(details), 1), most):
            own = details.slice(row, most)
            owners = np.searchsorted(reports["report"], own["report"])
            first, last = (owners[0], owners[-1]) if len(own) else (0, 0)
            its = reports.slice(first, last + 1 - first).drop_columns("report")
            yield Rows(its, owners - first, own.select(names))
        if left == 0:
            return


def _read(
    db: Cursor, numbers: np.ndarray, params: ExportParams, licence: str, form: str
) -> tuple[pa.Table, pa.Table]:
    """The columns of these reports, and those of their rows; both in the order of `report`."""
    db.register("chosen", {"report": numbers})
    # The range lets DuckDB skip the rest of each table.
    within = f"report BETWEEN {numbers[0]} AND {numbers[-1]}" if len(numbers) else "false"
    selected = columns.select([*columns.OF_REPORT, *columns.MORE_OF_REPORT], form)
    reports = db.sql(
        f"""SELECT report, {selected}
            FROM visible_reports SEMI JOIN chosen USING (report) JOIN facts USING (device_id)
            WHERE {within} ORDER BY report""",
        params={"licence": licence},
    ).to_arrow_table()
    details = db.sql(_details_sql(db, params, within, form)).to_arrow_table()
    if form == "csv":
        reports = _inert(reports, reports.column_names)
        details = _inert(details, ["variant"] * params.samples)
    return reports.combine_chunks(), details


def _inert(table: pa.Table, names: list[str]) -> pa.Table:
    """Mend text that a terminal would obey, or that a spreadsheet would take for a formula."""
    for name in names:
        column = table[name]
        if (
            column.type == pa.string()
            and pc.any(pc.match_substring_regex(column, _SUSPECT)).as_py()
        ):
            distinct = pc.unique(column).drop_null()
            mended = pa.array(map(columns.inert, distinct.to_pylist()), pa.string())
            place = table.column_names.index(name)
            table = table.set_column(place, name, mended.take(pc.index_in(column, distinct)))
    return table


def _enum(names: Iterable[str]) -> str:
    """Rows sort faster with these in place of text."""
    return f"ENUM {tuple(names)}"


def _details_sql(db: Cursor, params: ExportParams, within: str, form: str) -> str:
    judged = f"""
        WITH held AS (
            SELECT report, set_aside FROM visible_reports SEMI JOIN chosen USING (report)
            WHERE {within}),
        judged AS (
            SELECT *, CASE WHEN implausible IS NOT NULL THEN 'implausible'
                           WHEN is_outlier THEN 'outlier' END AS flag
            FROM (FROM results WHERE {within} AND {params.metric_sql})
            JOIN held USING (report)
            JOIN (SELECT metric_id, metric::{_enum(METRICS)} AS metric, unit::{_enum(UNITS)} AS unit
                  FROM metrics WHERE metric IN {tuple(METRICS)}) USING (metric_id)
            LEFT JOIN (SELECT *, true AS is_outlier FROM outlying WHERE {within})
                USING (report, metric_id))"""
    wanted = columns.details(params)
    if params.wide:
        names = ", ".join(f"'{column.name}'" for column in wanted[:-1])
        figures = f"""LEFT JOIN (
            PIVOT (SELECT report, metric, value FROM judged WHERE coalesce(flag, set_aside) IS NULL)
            ON metric IN ({names}) USING first(value) GROUP BY report) USING (report)"""
        return f"""{judged}
            SELECT * FROM held {figures if names else ""} LEFT JOIN (
                SELECT report, string_agg(metric || ':' || cause, ' ' ORDER BY metric_id) AS flags
                FROM (SELECT *, if(status = 'ok', coalesce(flag, set_aside), status::VARCHAR)
                                AS cause FROM judged)
                WHERE cause != 'unsupported' GROUP BY report) USING (report)
            ORDER BY report"""
    selected = columns.select(wanted, form)
    if not params.samples:
        return f"{judged} SELECT report, {selected} FROM (FROM judged ORDER BY report, metric_id)"
    bodies = db.sql(
        f"SELECT report, body FROM bodies SEMI JOIN chosen USING (report) WHERE {within}"
    )
    found = bodies.fetchall()
    texts = {
        "report": pa.array([report for report, _ in found], pa.int32()),
        "body": pa.array([zlib.decompress(body) for _, body in found], pa.string()),
    }
    db.register("texts", pa.table(texts))
    return f"""{judged} SELECT report, {selected} FROM ({_SAMPLES})
               ORDER BY report, metric_id, x, sample"""
