"""The pages: Jinja2 templates over the listings, with no script and nothing from another host."""

from threading import Thread

from fastapi import FastAPI

from clbench_aggregator.web import (  # noqa: F401 (each module adds its routes)
    compare,
    extensions,
    files,
    findings,
    leaderboard,
    method,
    model,
    report,
)
from clbench_aggregator.web.frame import refused, router
from clbench_aggregator.web.rendering import compile_templates


def mount(app: FastAPI) -> None:
    """Add the pages and their static files to the server."""
    app.include_router(router)
    app.add_exception_handler(404, refused)
    # This takes longer than a page may, and need not hold up the server's start.
    Thread(target=compile_templates, name="templates", daemon=True).start()
