"""Finding the model or the report that a user means."""

from uuid import UUID

from clbench_aggregator.errors import Invalid, NotFound
from clbench_aggregator.listings.filters import Filters
from clbench_aggregator.store.sql import Cursor

SUGGESTIONS = 10


def as_report_id(text: str) -> UUID | None:
    """An id, or the address of a report's page."""
    try:
        return UUID(text.strip().rpartition("/")[2])
    except ValueError:
        return None


def find_model(db: Cursor, text: str) -> str:
    """The model with this name, with or without its vendor's, or the only one with these words."""
    words = " ".join(text.split())
    wanted = Filters(search=words)
    found = db.execute(
        f"""SELECT model, bool_or(lower($search) IN (lower(model), lower(vendor || ' ' || model)))
                          AS is_exact
            FROM derived.pools WHERE {wanted.pools_sql} GROUP BY model
            ORDER BY is_exact DESC, model""",
        wanted.arguments(wanted.pools_sql),
    ).fetchall()
    if not found:
        raise NotFound(f"No model matches {text!r}. `clbench leaderboard` lists them.")
    if len(found) > 1 and not found[0][1]:
        # "RTX 4070" means GeForce RTX 4070, and not its Ti.
        ending = [model for model, _ in found if model.lower().endswith(f" {words.lower()}")]
        if len(ending) == 1:
            return str(ending[0])
        raise Invalid(f"{text!r} could be any of {some([model for model, _ in found])}.")
    return str(found[0][0])


def some(names: list[str]) -> str:
    more = f" and {len(names) - SUGGESTIONS:,} more" if len(names) > SUGGESTIONS else ""
    return "; ".join(names[:SUGGESTIONS]) + more
