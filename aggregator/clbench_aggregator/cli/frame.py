"""The `clbench` application and the options that its commands share."""

import inspect
import os
import types
from collections.abc import Callable, Iterable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Union, get_args, get_origin

import typer

from clbench_aggregator import Invalid, connect

if TYPE_CHECKING:
    from pydantic import BaseModel

    from clbench_aggregator.connection import Connection

app = typer.Typer(
    help="Query, feed and serve a clbench database.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"clbench {version('clbench')}")
        raise typer.Exit


@app.callback()
def _own_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    pass


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    MARKDOWN = "markdown"

    @property
    def is_for_reading(self) -> bool:
        """The others are for programs, and hold every key."""
        return self in (Format.TABLE, Format.MARKDOWN)


DbOption = Annotated[
    Path | None,
    typer.Option(
        "--db", metavar="FILE", help="The database, or CLBENCH_DB. Without either, your own."
    ),
]
ServerOption = Annotated[
    str | None,
    typer.Option("--server", metavar="URL", help="Ask this server instead, or CLBENCH_SERVER."),
]
FormatOption = Annotated[Format, typer.Option("--format", help="How to print the rows.")]


def open_connection(db: Path | None, server: str | None) -> "Connection":
    """Options come before the environment, and there a database before a server."""
    if db and server:
        raise Invalid("Give --db or --server, not both.")
    if db and db.parts[:1] in (("http:",), ("https:",)):
        raise Invalid("--db takes a file. Give a server's address with --server.")
    if not db and not server and not (db := database_from_environment()):
        server = os.environ.get("CLBENCH_SERVER")
    if server and not server.lower().startswith(("http://", "https://")):
        raise Invalid(f"A server's address starts with http:// or https://, unlike {server}.")
    return connect(db or server or None, admin_token=os.environ.get("CLBENCH_ADMIN_TOKEN"))


def database_from_environment() -> Path | None:
    return Path(name) if (name := os.environ.get("CLBENCH_DB")) else None


def options_from(
    model: "type[BaseModel]", positional: Iterable[str] = (), without: Iterable[str] = ()
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command an option for each field of a model, in place of its `**options`.

    The command receives them as text, or None if not given, for the model to validate.
    """

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        made = [
            _parameter(name, field, name in positional)
            for name, field in sorted(model.model_fields.items(), key=_paging_last)
            if name not in without
        ]
        own = [
            parameter.replace(kind=parameter.KEYWORD_ONLY)
            for parameter in inspect.signature(command).parameters.values()
            if parameter.kind is not parameter.VAR_KEYWORD
        ]
        command.__signature__ = inspect.Signature(made + own)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in made + own}
        return command

    return decorate


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _paging_last(item: tuple[str, Any]) -> bool:
    return item[0] in ("limit", "offset")


def _parameter(name: str, field: Any, positional: bool) -> inspect.Parameter:
    kind = field.annotation
    if get_origin(kind) in (Union, types.UnionType):
        kind = get_args(kind)[0]
    flag = "--" + name.replace("_", "-")
    shown = False if field.is_required() or not field.default else str(field.default)
    described = f"{field.description or ''}{f'  [default: {shown}]' if shown else ''}"
    info: Any
    if positional:
        info = typer.Argument(help=described)
    elif kind is bool:
        both = field.default is not False
        info = typer.Option(f"{flag}/--no-{flag[2:]}" if both else flag, help=described)
    else:
        choices = "|".join(get_args(kind)) if get_origin(kind) is Literal else None
        info = typer.Option(flag, help=described, metavar=choices or name.upper())
    value = bool if kind is bool else list[str] if get_origin(kind) in (list, tuple) else str
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if field.is_required() else None,
        annotation=Annotated[value if field.is_required() else value | None, info],
    )
