"""A listing is a model of its options and one function over a cursor.

The command, the HTTP route and the Python method are all made from that.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from clbench_aggregator.store.sql import Cursor, Row
from clbench_aggregator.validation import invalid

# Far past any listing's length, and safe in DuckDB's LIMIT.
Position = Annotated[int, Field(ge=0, le=10**9)]


class Params(BaseModel):
    """Each field is an option and a query parameter; its description is the help."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    limit: Position | None = Field(None, description="Return at most this many rows.")
    offset: Position = Field(0, description="Skip this many rows.")

    @property
    def page(self) -> str:
        """The end of a query. A listing applies either this or `cut`."""
        return f"LIMIT {'ALL' if self.limit is None else self.limit} OFFSET {self.offset}"

    @property
    def is_costly(self) -> bool:
        """Whether the answer may take seconds, and much memory, in a large database."""
        return False

    @property
    def needs_latest(self) -> bool:
        """False if the answer shows nothing of a report before the statistics include it."""
        return True

    def cut(self, rows: list[Row]) -> list[Row]:
        return rows[self.offset :][: self.limit]


@dataclass(frozen=True)
class Listing:
    name: str
    summary: str
    params: type[Params]
    # A TypedDict of the keys, in order.
    row: type
    query: Callable[[Cursor, Any], list[Row]]
    # The keys that fit a terminal. JSON and CSV always hold every key.
    brief: tuple[str, ...]
    # Options that the command takes as arguments.
    positional: tuple[str, ...]
    # Shown in place of an empty table.
    when_empty: str

    def parse(self, options: Mapping[str, Any]) -> Params:
        try:
            return self.params.model_validate(options)
        except ValidationError as error:
            raise invalid(error.errors()) from None


LISTINGS: dict[str, Listing] = {}

Query = TypeVar("Query", bound=Callable[[Cursor, Any], list[Row]])


def listing(
    params: type[Params],
    row: type,
    *,
    brief: tuple[str, ...] = (),
    positional: tuple[str, ...] = (),
    when_empty: str = "Nothing matches.",
) -> Callable[[Query], Query]:
    """Register a function under its own name, with its docstring as the help."""

    def register(query: Query) -> Query:
        name, summary = query.__name__, query.__doc__ or ""
        LISTINGS[name] = Listing(name, summary, params, row, query, brief, positional, when_empty)
        return query

    return register
