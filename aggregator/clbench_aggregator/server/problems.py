"""Every refusal is JSON with one sentence: {"detail": "..."}."""

from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from clbench_aggregator.errors import AggregatorError, from_status
from clbench_aggregator.validation import invalid

_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "60"},
    503: {"Retry-After": "5"},
}


class Problem(BaseModel):
    detail: str


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """A route's refusals, for its OpenAPI description."""
    return {
        status: {"model": Problem, "description": from_status(status, "").__doc__}
        for status in statuses
    }


async def refuse(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        # The first part of a location only says "query", "path" or "body".
        error = invalid([{**found, "loc": found["loc"][1:]} for found in error.errors()])
    status = error.http_status if isinstance(error, AggregatorError) else 500
    return JSONResponse({"detail": str(error)}, status, _HEADERS.get(status))
