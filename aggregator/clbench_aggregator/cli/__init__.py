"""The maintainer's command. Every module here is loaded, and adds its commands to `app`."""

from importlib import import_module
from pkgutil import iter_modules

from clbench_aggregator.cli.frame import app
from clbench_aggregator.cli.listings import add_remaining_listings

__all__ = ["app"]

# These lead the help, in this order.
_FIRST = ("leaderboard", "show", "compare", "regressions", "failures", "outliers", "extensions")

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
add_remaining_listings()
app.registered_commands.sort(key=lambda command: (*_FIRST, command.name).index(command.name))
for _command in app.registered_commands:
    # Left to itself, the list of commands cuts each summary off at the end of its line.
    _command.short_help = (_command.help or _command.callback.__doc__ or "").partition("\n")[0]
