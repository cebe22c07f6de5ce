"""Turning pydantic's findings into one sentence that names the field."""

from collections.abc import Mapping, Sequence
from typing import Any

from clbench_aggregator.errors import Invalid
from clbench_schemas.text import printable

# Enough to mend a report by, while a hostile one cannot buy a large answer.
SHOWN_PROBLEMS = 5
SHOWN_CHARACTERS = 200


def invalid(problems: Sequence[Mapping[str, Any]]) -> Invalid:
    """`problems` is what `ValidationError.errors()` returns."""
    parts = []
    for problem in problems[:SHOWN_PROBLEMS]:
        field = ".".join(map(str, problem["loc"]))[:SHOWN_CHARACTERS]
        message = problem["msg"].removeprefix("Value error, ")
        parts.append(f"{field}: {message}" if field else message)
    if len(problems) > SHOWN_PROBLEMS:
        parts.append(f"and {len(problems) - SHOWN_PROBLEMS} more")
    return Invalid(printable("; ".join(parts)))
