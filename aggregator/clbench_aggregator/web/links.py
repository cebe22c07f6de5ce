"""The addresses of pages. Names go in the query, where any text is safe."""

from typing import Any
from urllib.parse import urlencode

from clbench_aggregator.store.sql import Row


def url(path: str, /, **options: Any) -> str:
    query = urlencode({name: value for name, value in options.items() if value is not None})
    return f"{path}?{query}" if query else path


def pool_of(row: Row) -> dict[str, Any]:
    """The filters that select a row's model, and its stack and tool where it names them."""
    return {
        "model": row["model"],
        "vendor": row.get("vendor"),
        "stack": row.get("driver_stack"),
        "source": row.get("source"),
    }


def model_side(model: str) -> str:
    """A model as `compare` takes a side: by its bare name, unless that would read as a term."""
    return f"model={model}" if "=" in model else model


def side(row: Row, version: str | None) -> str:
    """One driver version of a row's model, as `compare` takes a side."""
    terms = {key: value for key, value in pool_of(row).items() if key != "vendor"}
    terms |= {"driver": version, "os": row.get("os")}
    return ",".join(f"{key}={value}" for key, value in terms.items() if value)


def model_url(row: Row, **changes: Any) -> str:
    return url("/model", **{**pool_of(row), "metric": row.get("metric"), **changes})
