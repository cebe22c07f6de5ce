"""The maintainer's command. Every module here is loaded, and adds its commands to `app`."""

from importlib import import_module
from pkgutil import iter_modules

from clbench_aggregator.cli.frame import app
from clbench_aggregator.cli.listings import add_remaining_listings

__all__ = ["app"]

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
add_remaining_listings()
