"""The questions the aggregator answers. Every module here is loaded, and registers its own."""

from importlib import import_module
from pkgutil import iter_modules

from clbench_aggregator.listings.frame import LISTINGS

__all__ = ["LISTINGS"]

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
