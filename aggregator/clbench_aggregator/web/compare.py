"""Two models, drivers or reports side by side."""

import asyncio
from collections import defaultdict

from clbench_aggregator.errors import Invalid, NotFound
from clbench_aggregator.store.sql import Row, column
from clbench_aggregator.web.frame import Context, Visit, page
from clbench_aggregator.web.links import url

# The commonest models are suggested as one types. Any other can be typed in full.
SUGGESTED_MODELS = 500

_SUGGESTIONS = f"""
    SELECT model FROM (SELECT DISTINCT model_id, model FROM derived.pools)
    JOIN derived.models USING (model_id) ORDER BY reports DESC, model LIMIT {SUGGESTED_MODELS}"""


@page("/compare")
async def compare(visit: Visit) -> Context:
    options = visit.options("compare")
    models, (rows, problem) = await asyncio.gather(
        visit.read(lambda db: column(db, _SUGGESTIONS)), _compared(visit)
    )
    pairs: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        pairs[row["model"]][row["kind"]].append(row)
    return {
        "models": models,
        "pairs": pairs,
        "problem": problem and str(problem),
        "status": problem.http_status if problem else 200,
        "filters": {name: text for name, text in options.items() if name not in ("a", "b")},
        "csv": url("/csv/compare", **options),
    }


async def _compared(visit: Visit) -> tuple[list[Row], Invalid | NotFound | None]:
    """A name that fits no model, or several, is told beside the form that can mend it."""
    if not {"a", "b"} <= visit.query.keys():
        return [], None
    try:
        return await visit.rows("compare", **visit.options("compare")), None
    except (Invalid, NotFound) as problem:
        return [], problem
