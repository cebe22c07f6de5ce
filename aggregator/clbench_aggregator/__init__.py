"""The aggregator: identity, importers, store, statistics, API, pages and CLI."""

import os
from typing import TYPE_CHECKING

from clbench_aggregator.errors import (
    AggregatorError,
    Conflict,
    Forbidden,
    Invalid,
    NotFound,
    RateLimited,
    TooLarge,
    Unauthorised,
    Unavailable,
    Withdrawn,
)

if TYPE_CHECKING:
    from clbench_aggregator.connection import Connection

__all__ = [
    "AggregatorError",
    "Conflict",
    "Forbidden",
    "Invalid",
    "NotFound",
    "RateLimited",
    "TooLarge",
    "Unauthorised",
    "Unavailable",
    "Withdrawn",
    "connect",
    "installed",
]

INSTALL_HINT = (
    "The aggregator's libraries are not installed. Install clbench again with its `aggregator` "
    "extra; from a checkout: pip install '.[aggregator]'"
)


def installed() -> bool:
    """Whether the `aggregator` extra is there. This package ships with the plain install too."""
    from importlib.util import find_spec

    return all(find_spec(name) for name in ("duckdb", "fastapi", "isal", "uvicorn"))


def connect(
    path_or_url: str | os.PathLike[str] | None = None, *, admin_token: str | None = None
) -> "Connection":
    """Reach a database file, or a server by its http(s) address. None is the default database.

    A file that a server holds is reached through that server, with its admin token.
    """
    if not installed():
        raise Unavailable(INSTALL_HINT)
    from clbench_aggregator.connection import Connection

    return Connection(path_or_url, admin_token)
