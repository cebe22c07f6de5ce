"""A paged GET route for each listing."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field, create_model
from pydantic_core import to_json

from clbench_aggregator.limits import MAX_PAGE_ROWS, PAGE_ROWS
from clbench_aggregator.listings import LISTINGS
from clbench_aggregator.listings.frame import Listing, Params
from clbench_aggregator.server.problems import problems
from clbench_aggregator.server.service import Served

router = APIRouter(tags=["listings"])


def _add(listing: Listing) -> None:
    paged = create_model(
        f"{listing.name}_options",
        __base__=listing.params,
        limit=(int, Field(PAGE_ROWS, ge=0, le=MAX_PAGE_ROWS, description="Rows in one page.")),
    )

    async def page(request: Request, service: Served, params: Any) -> Response:
        # One row more tells whether there is a next page.
        longer: Params = params.model_copy(update={"limit": params.limit + 1})
        rows = await service.listing(listing.name, longer)
        headers = {}
        if len(rows) > params.limit > 0:
            following = request.url.include_query_params(offset=params.offset + params.limit)
            headers["Link"] = f'<?{following.query}>; rel="next"'
        body = to_json(rows[: params.limit], inf_nan_mode="null")
        return Response(body, headers=headers, media_type="application/json")

    page.__annotations__["params"] = Annotated[paged, Query()]
    router.get(
        f"/{listing.name}",
        name=listing.name,
        description=listing.summary,
        response_model=list[listing.row],  # type: ignore[name-defined]
        responses=problems(404),
    )(page)


for _listing in LISTINGS.values():
    _add(_listing)
