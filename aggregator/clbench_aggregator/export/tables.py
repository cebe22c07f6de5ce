"""An export as a series of small Arrow tables.

Each is read in a transaction of its own, so a slow reader holds nothing open in the database.
The reports and their flags are those of the moment the export began, less any withdrawn since.
"""

import zlib
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from clbench_aggregator.export import columns
from clbench_aggregator.export.options import ExportParams
from clbench_aggregator.listings.filters import ALL_METRICS
from clbench_aggregator.store.database import Database
from clbench_aggregator.store.sql import Cursor
from clbench_schemas.catalogue import UNITS

# About 20 MB a table. Smaller ones cost more queries, and make Parquet's row groups too small.
REPORTS_AT_ONCE = {"results": 2048, "wide": 16384, "samples": 256}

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


def tables(database: Database, params: ExportParams, form: str) -> Iterator[pa.Table]:
    """At least one table, though it may be empty."""
    with database.reading() as db:
        sql = f"SELECT report FROM visible_reports WHERE {params.reports_sql} ORDER BY report"
        numbers = db.execute(sql, params.arguments(sql)).fetchnumpy()["report"]
        outliers = db.sql("SELECT report, metric_id FROM derived.outliers").to_arrow_table()
    is_narrow = params.metric != ALL_METRICS and not params.samples
    step = REPORTS_AT_ONCE["wide" if is_narrow else params.shape]
    skip, left = params.offset, params.limit
    for start in range(0, max(len(numbers), 1), step):
        with database.reading() as db:
            db.register("outlying", outliers)
            chosen = np.asarray(numbers[start : start + step])
            whole = _table(db, chosen, params, database.licence, form)
        table = whole.slice(min(skip, len(whole)), left)
        skip, left = max(skip - len(whole), 0), left and left - len(table)
        yield table
        if left == 0:
            return


def _table(
    db: Cursor, numbers: np.ndarray, params: ExportParams, licence: str, form: str
) -> pa.Table:
    """Arrow repeats a report's columns for its rows at a third of the cost of a sorted join."""
    db.register("chosen", {"report": numbers})
    # The range lets DuckDB skip the rest of each table.
    within = f"report BETWEEN {numbers[0]} AND {numbers[-1]}" if len(numbers) else "false"
    selected = columns.select([*columns.OF_REPORT, *columns.MORE_OF_REPORT], form)
    reports = db.sql(
        f"""SELECT report, {selected}
            FROM visible_reports SEMI JOIN chosen USING (report) JOIN devices USING (device_id)
            WHERE {within} ORDER BY report""",
        params={"licence": licence},
    ).to_arrow_table()
    details = db.sql(_details_sql(db, params, within, form)).to_arrow_table()
    repeated = reports.take(np.searchsorted(reports["report"], details["report"]))
    names = [column.name for column in columns.columns(params)]
    return pa.table({n: (details if n in details.column_names else repeated)[n] for n in names})


def _details_sql(db: Cursor, params: ExportParams, within: str, form: str) -> str:
    judged = f"""
        WITH held AS (
            SELECT report, set_aside FROM visible_reports SEMI JOIN chosen USING (report)
            WHERE {within}),
        judged AS (
            SELECT *, CASE WHEN implausible IS NOT NULL THEN 'implausible'
                           WHEN is_outlier THEN 'outlier' END AS flag
            FROM (FROM results WHERE {within} AND {params.metric_sql})
            JOIN held USING (report) JOIN metrics USING (metric_id)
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
        return f"{judged} SELECT report, {selected} FROM judged ORDER BY report, metric_id"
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
