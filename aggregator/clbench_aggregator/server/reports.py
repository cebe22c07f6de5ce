"""Uploading, reading and erasing one report."""

from uuid import UUID

from fastapi import APIRouter, Depends, Request, Response
from fastapi.security import HTTPBearer
from pydantic import ValidationError
from pydantic_core import to_json

from clbench_aggregator.errors import Invalid
from clbench_aggregator.server.gates import bearer
from clbench_aggregator.server.problems import problems
from clbench_aggregator.server.service import Served
from clbench_aggregator.store import reports
from clbench_aggregator.store.entry import machine_of, prepare, uploaded
from clbench_aggregator.store.ledger import Outcome
from clbench_aggregator.validation import invalid
from clbench_schemas.receipt import MIN_KEY_LENGTH, Receipt
from clbench_schemas.report import MAX_REPORT_BYTES, Record, Report

router = APIRouter(tags=["reports"])

JSON = "application/json"
# Listing more would hold up the server. A real report has fewer fields than this.
MAX_LISTED_PROBLEMS = 10_000
_KEY = HTTPBearer(
    scheme_name="key",
    description=f"A random secret of {MIN_KEY_LENGTH} characters or more, made by the uploader.",
    auto_error=False,
)


class Published(Record):
    """A report, and what the server knows of its origin."""

    source: str
    tool_version: str | None
    machine: str
    origin: str | None


@router.post(
    "/reports",
    status_code=201,
    response_model=Receipt,
    responses={200: {"model": Receipt, "description": "The same report, sent again."}}
    | problems(401, 409, 410, 413, 429),
    dependencies=[Depends(_KEY)],
    openapi_extra={
        "requestBody": {
            "required": True,
            "content": {JSON: {"schema": {"$ref": "#/components/schemas/Report"}}},
        }
    },
)
async def upload(request: Request, service: Served) -> Response:
    """Store a report. The receipt comes once it is on disk."""
    service.rate_limit.check(request)
    machine = machine_of(bearer(request))
    async with service.bodies.receive(request, MAX_REPORT_BYTES) as body:
        entry, outcome = await service.writer.add(
            lambda: prepare(uploaded(_parse(body), machine), service.database.rules)
        )
    outcome.check(entry.report_id)
    service.refresher.notify()
    await service.refresher.receipts_ready.wait()
    receipt = service.receipts.json(entry, service.database.licence)
    return Response(receipt, 201 if outcome is Outcome.NEW else 200, media_type=JSON)


def _parse(body: bytearray) -> Report:
    try:
        return Report.model_validate_json(body.removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        if error.error_count() > MAX_LISTED_PROBLEMS:
            raise Invalid(
                f"This is not a report: {error.error_count():,} fields are wrong."
            ) from None
        found = error.errors(include_url=False, include_context=False, include_input=False)
        raise invalid(found) from None


@router.get("/reports/{report_id}", response_model=Published, responses=problems(404))
async def read(report_id: UUID, service: Served) -> Response:
    """A report as it was given, with its samples and origin."""
    stored = await service.read(lambda db: reports.get(db, report_id))
    fields = stored.record.model_dump(exclude_none=True) | stored.model_dump(exclude={"record"})
    return Response(to_json(fields), media_type=JSON)


@router.delete(
    "/reports/{report_id}",
    status_code=204,
    responses=problems(401, 403, 404, 429),
    dependencies=[Depends(_KEY)],
)
async def withdraw(report_id: UUID, request: Request, service: Served) -> None:
    """Erase a report, with the key that uploaded it. It cannot be uploaded again."""
    service.rate_limit.check(request)
    await service.change(service.local.withdraw, report_id, bearer(request))
