"""What an export can be asked for."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from clbench_aggregator.listings.filters import Filters
from clbench_aggregator.validation import invalid

Shape = Literal["results", "wide", "samples"]

MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "parquet": "application/vnd.apache.parquet",
    "jsonl": "application/jsonl",
}


class ExportParams(Filters):
    wide: bool = Field(False, description="One row per report, with a column per metric.")
    samples: bool = Field(False, description="One row per timed sample, curves included.")
    bom: bool = Field(
        True, description="Start a CSV file with the mark by which spreadsheets know UTF-8."
    )

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        if self.wide and self.samples:
            raise ValueError("choose wide or samples, not both")
        return self

    @property
    def shape(self) -> Shape:
        return "wide" if self.wide else "samples" if self.samples else "results"


def parse(options: Mapping[str, Any]) -> ExportParams:
    try:
        return ExportParams.model_validate(options)
    except ValidationError as error:
        raise invalid(error.errors()) from None
