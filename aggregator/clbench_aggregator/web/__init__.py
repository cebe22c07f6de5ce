"""The pages: Jinja2 templates over the listings, with no script and nothing from another host."""

from importlib import import_module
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
    Thread(target=_warm, name="pages").start()


def _warm() -> None:
    """Load what would make a first page slow, without holding up the server's start."""
    compile_templates()
    import_module("scipy.special")
