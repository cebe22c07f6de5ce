"""The operator's routes. They need the admin token, wherever the request comes from."""

import asyncio
import glob
import logging
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, TypeVar

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, TypeAdapter, ValidationError

from clbench_aggregator.errors import Forbidden
from clbench_aggregator.limits import MAX_IMPORT_BYTES
from clbench_aggregator.server.gates import bearer
from clbench_aggregator.server.service import Served, Service
from clbench_aggregator.store.sql import Row
from clbench_aggregator.stored import Stored
from clbench_aggregator.validation import invalid
from clbench_schemas.report import Text

log = logging.getLogger(__name__)

T = TypeVar("T")

_SCRATCH = ".backup-scratch"


async def _authorise(request: Request) -> None:
    token = bearer(request, "admin token (CLBENCH_ADMIN_TOKEN)")
    if not secrets.compare_digest(token.encode(), request.app.state.service.admin_token.encode()):
        raise Forbidden("That is not this server's admin token.")


# These serve the commands, and are no part of the public API.
router = APIRouter(prefix="/admin", dependencies=[Depends(_authorise)], include_in_schema=False)


class Order(BaseModel):
    target: Text
    reason: Text


class Rebuild(BaseModel):
    rules: str | None = None


_ORDER, _REBUILD, _IMPORTS = TypeAdapter(Order), TypeAdapter(Rebuild), TypeAdapter(list[Stored])


async def _body(request: Request, service: Service, shape: TypeAdapter[T]) -> T:
    """FastAPI would read a body, of any size, before checking the token."""
    async with service.bodies.receive(request, MAX_IMPORT_BYTES) as body:
        try:
            return await asyncio.to_thread(shape.validate_json, body)
        except ValidationError as error:
            raise invalid(error.errors()) from None


@router.post("/imports")
async def imports(request: Request, service: Served) -> list[bool]:
    items = await _body(request, service, _IMPORTS)
    added = await asyncio.to_thread(service.local.add_imports, items)
    service.refresher.notify()
    return added


@router.post("/hide")
@router.post("/unhide")
async def moderate(request: Request, service: Served) -> dict[str, int]:
    order = await _body(request, service, _ORDER)
    action = request.url.path.rpartition("/")[2]
    changed = await service.change(
        service.local.moderate, order.target, action == "hide", order.reason
    )
    log.info("%s %r: %r", action, order.target, order.reason)
    return {"changed": changed}


@router.get("/moderation")
async def moderation(service: Served) -> list[Row]:
    return await asyncio.to_thread(service.local.moderation_log)


@router.get("/rules")
def rules(service: Served) -> str:
    return service.local.rules()


@router.post("/rebuild")
async def rebuild(request: Request, service: Served) -> dict[str, int]:
    order = await _body(request, service, _REBUILD)
    return {"changed": await service.change(service.local.rebuild, order.rules)}


def remove_scratch(database: Path) -> None:
    """Delete the copies that a killed server was making."""
    for folder in database.parent.glob(f"{glob.escape(database.name)}.*{_SCRATCH}"):
        shutil.rmtree(folder, ignore_errors=True)


def _scratch(service: Served) -> Iterator[Path]:
    # Beside the database, since the system's temporary folder may be in memory.
    path = service.database.path
    with TemporaryDirectory(_SCRATCH, f"{path.name}.", path.parent) as folder:
        yield Path(folder, "copy.duckdb")


@router.get("/backup")
def backup(
    service: Served, copy: Annotated[Path, Depends(_scratch)], samples: bool = True
) -> Response:
    service.local.backup(copy, samples)
    return FileResponse(copy, media_type="application/octet-stream")
