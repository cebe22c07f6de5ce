"""The aggregator's answer to an upload."""

from typing import Literal
from uuid import UUID

from pydantic import BaseModel

# An uploader's key is a random secret of at least this many characters.
MIN_KEY_LENGTH = 32


class Standing(BaseModel):
    """One of the report's figures beside the other machines of its model and driver stack."""

    metric: str
    median: float
    machines: int
    # Set when another driver for this model is clearly faster.
    faster_driver: str | None = None
    faster_median: float | None = None


class Flag(BaseModel):
    metric: str
    flag: Literal["implausible", "outlier"]
    reason: str


class Receipt(BaseModel):
    report_id: UUID
    model: str
    # The report's page, relative to the server's address.
    page: str
    standings: list[Standing] = []
    flags: list[Flag] = []
    # The terms under which the operator publishes uploads.
    licence: str | None = None
