"""What is served beside the pages: their rows as CSV, the style sheet and the icon."""

import asyncio
import io

from fastapi import Response
from fastapi.responses import FileResponse, PlainTextResponse

from clbench_aggregator.errors import Invalid, NotFound
from clbench_aggregator.limits import MAX_PAGE_ROWS
from clbench_aggregator.listings import LISTINGS
from clbench_aggregator.tabular import write_csv
from clbench_aggregator.web.frame import HEADERS, Visit, route
from clbench_aggregator.web.rendering import STATIC

_STATIC_FILES = {file.name: file for file in STATIC.iterdir()}


@route("/csv/{listing}")
async def csv(visit: Visit) -> Response:
    name = visit.request.path_params["listing"]
    if name not in LISTINGS:
        raise NotFound("There is no such listing.")
    params = LISTINGS[name].parse({"limit": MAX_PAGE_ROWS, **visit.query})
    if (params.limit or 0) > MAX_PAGE_ROWS:
        raise Invalid(f"limit: at most {MAX_PAGE_ROWS:,} rows at a time")
    rows = await visit.service.listing(name, params)
    text = io.StringIO()
    keys = list(rows[0] if rows else LISTINGS[name].row.__annotations__)
    await asyncio.to_thread(write_csv, text, rows, keys)
    headers = HEADERS | {"Content-Disposition": f'attachment; filename="clbench-{name}.csv"'}
    # Spreadsheets know UTF-8 by its mark.
    return Response(text.getvalue().encode("utf-8-sig"), headers=headers, media_type="text/csv")


@route("/static/{name}")
async def static(visit: Visit) -> Response:
    if file := _STATIC_FILES.get(visit.request.path_params["name"]):
        return FileResponse(file, headers={"Cache-Control": "max-age=31536000, immutable"})
    raise NotFound("There is no such file.")


@route("/robots.txt")
async def robots(visit: Visit) -> Response:
    """Filters and pairs combine without end, and a crawler would fetch every export."""
    closed = ("/api/", "/csv/", "/compare?", "/runs", "/*offset=", "/*sort=")
    return PlainTextResponse("User-agent: *\n" + "".join(f"Disallow: {p}\n" for p in closed))
