"""The guide to an export's columns."""

from pydantic import Field
from typing_extensions import TypedDict

from clbench_aggregator.listings.frame import Params, listing
from clbench_aggregator.store.sql import Cursor, Row, setting


class ColumnParams(Params):
    wide: bool = Field(False, description="Describe the export with one row per report.")
    samples: bool = Field(False, description="Describe the export with one row per sample.")


class ColumnRow(TypedDict):
    column: str
    type: str
    unit: str | None
    meaning: str


@listing(ColumnParams, ColumnRow)
def columns(db: Cursor, params: ColumnParams) -> list[Row]:
    """Explain the columns of an export, with their units and the data's licence."""
    from clbench_aggregator.export import columns as exported
    from clbench_aggregator.export.options import parse
    from clbench_aggregator.store.database import DEFAULT_LICENCE

    licence = setting(db, "licence") or DEFAULT_LICENCE
    guide = [
        {
            "column": column.name,
            "type": column.type.lower(),
            "unit": column.unit,
            "meaning": column.meaning + f" Here: {licence}" * (column.name == "licence"),
        }
        for column in exported.columns(parse({"wide": params.wide, "samples": params.samples}))
    ]
    return params.cut(guide)
