"""Who supports which OpenCL extension, and since which driver version."""

from typing import ClassVar, Literal

from pydantic import Field
from typing_extensions import TypedDict

from clbench_aggregator.listings.filters import ALL_METRICS, Words
from clbench_aggregator.listings.frame import listing
from clbench_aggregator.listings.series import UndatedFilters
from clbench_aggregator.store.sql import Cursor, Row, rows


class ExtensionParams(UndatedFilters):
    metric: ClassVar[str] = ALL_METRICS  # type: ignore[misc]
    source: ClassVar[None] = None  # type: ignore[misc]
    tool_version: ClassVar[None] = None  # type: ignore[misc]

    extension: Words | None = Field(None, description="An extension's name, or a part of one.")
    by: Literal["model", "extension"] = Field(
        "model", description="A row for each model, stack and system, or totals by extension."
    )


class ExtensionRow(TypedDict, total=False):
    extension: str
    model: str
    vendor: str | None
    driver_stack: str
    os: str | None
    since_version: str | None
    missing_in: str | None
    dropped_in: str | None
    models: int
    share: float
    vendors: str | None
    reports: int


@listing(ExtensionParams, ExtensionRow, positional=("extension",))
def extensions(db: Cursor, params: ExtensionParams) -> list[Row]:
    """List who supports an extension: from which version, and the last seen without it."""
    held = f"""
        WITH held AS NOT MATERIALIZED (
            FROM derived.extensions JOIN (
                SELECT DISTINCT model_id, driver_stack, vendor, model, device_type
                FROM derived.pools) USING (model_id, driver_stack)
            WHERE {params.series_sql})"""
    # A whole name means that extension alone, though it is often part of another's.
    named = """if(EXISTS (FROM derived.extensions WHERE extension = $name), extension = $name,
                  contains(lower(extension), lower($name)))"""
    wanted = named if params.extension else "true"
    if params.by == "extension":
        sql = f"""{held}
            SELECT extension, count(DISTINCT model_id) AS models,
                   models / (SELECT count(DISTINCT model_id) FROM held) AS share,
                   string_agg(DISTINCT vendor, ', ' ORDER BY vendor) AS vendors,
                   sum(reports)::BIGINT AS reports
            FROM held WHERE {wanted} GROUP BY extension
            ORDER BY models DESC, extension {params.page}"""
    else:
        sql = f"""{held}
            SELECT extension, model, vendor, driver_stack, os, since_version, missing_in,
                   dropped_in, reports
            FROM held WHERE {wanted} ORDER BY ALL {params.page}"""
    name = {"name": params.extension.strip()} if params.extension else {}
    return rows(db, sql, params.arguments(sql) | name)
