"""What `clbench_aggregator.connect` returns."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from uuid import UUID

from clbench_aggregator.backends.handover import claim, default_database
from clbench_aggregator.errors import Conflict, Invalid, NotFound, Unavailable
from clbench_aggregator.listings import LISTINGS
from clbench_aggregator.store.sql import Row
from clbench_aggregator.stored import Stored
from clbench_aggregator.whole import appearing
from clbench_schemas.receipt import Receipt
from clbench_schemas.report import Report

if TYPE_CHECKING:
    from clbench_aggregator.backends.local import Local
    from clbench_aggregator.backends.remote import Remote

# Imports in one transaction or request.
IMPORT_BATCH = 2000


class Connection:
    """Each listing is a method that takes the command's options: `leaderboard(metric="fp64")`.

    In a `with` block a local file stays open, and other commands wait for it. Outside one, each
    call opens and closes it, so a notebook holds up nobody.
    """

    def __init__(self, target: str | os.PathLike[str] | None, admin_token: str | None) -> None:
        is_url = isinstance(target, str) and target.lower().startswith(("http://", "https://"))
        self.url = str(target) if is_url else None
        self.path = Path(target).expanduser().resolve() if target else default_database()
        self._admin_token = admin_token
        self._held: ExitStack | None = None
        self._backend: Local | Remote | None = None

    def __enter__(self) -> Self:
        self._held = ExitStack()
        return self

    def __exit__(self, *error: Any) -> None:
        held, self._held, self._backend = self._held, None, None
        if held:
            held.__exit__(*error)

    def __getattr__(self, name: str) -> Callable[..., list[Row]]:
        if name not in LISTINGS:
            raise AttributeError(f"{name} is not a listing; choose from {', '.join(LISTINGS)}")
        method = partial(self.listing, name)
        method.__doc__ = LISTINGS[name].summary
        return method

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *LISTINGS]

    def listing(self, name: str, /, *arguments: Any, **options: Any) -> list[Row]:
        listing = LISTINGS[name]
        if len(arguments) > len(listing.positional):
            raise Invalid(f"Give the options of {name} by name.")
        params = listing.parse(dict(zip(listing.positional, arguments, strict=False)) | options)
        with self.backend() as backend:
            return backend.listing(listing, params)

    def submit(self, report: Report, key: str) -> Receipt:
        """Store a report as the machine whose secret this is. Sending it again is harmless."""
        with self.backend(create=True) as backend:
            return backend.submit(report, key)

    def withdraw(self, report_id: UUID | str, key: str) -> None:
        """Erase a report, with the key that submitted it."""
        with self.backend() as backend:
            backend.withdraw(_report_id(report_id), key)

    def report(self, report_id: UUID | str) -> Stored:
        """A report whole, with its samples and its origin."""
        with self.backend() as backend:
            return backend.report(_report_id(report_id))

    def add_imports(self, items: Iterable[Stored]) -> list[bool]:
        """For each, True if it was stored and False if its id was known already."""
        remaining, added = iter(items), []
        with self.backend(create=True) as backend:
            while batch := list(islice(remaining, IMPORT_BATCH)):
                added += backend.add_imports(batch)
        return added

    def hide(self, target: str, reason: str) -> int:
        """Hide a report, by id, or a machine. Returns how many reports left the public's view."""
        with self.backend() as backend:
            return backend.moderate(str(target), True, reason)

    def unhide(self, target: str, reason: str) -> int:
        with self.backend() as backend:
            return backend.moderate(str(target), False, reason)

    def moderation_log(self) -> list[Row]:
        with self.backend() as backend:
            return backend.moderation_log()

    def rules(self) -> str:
        """The operator's identity rules, as TOML. Empty if there are none."""
        with self.backend() as backend:
            return backend.rules()

    def rebuild(self, rules: str | None = None) -> int:
        """Derive everything again, under new identity rules (TOML) if given. Counts changes."""
        with self.backend() as backend:
            return backend.rebuild(rules)

    def backup(self, target: str | os.PathLike[str], *, samples: bool = True) -> None:
        """Write a consistent copy to a new file, which appears only once it is whole.

        Without `samples` the copy is quick and fit for queries, but not for restoring.
        """
        path = Path(target).expanduser()
        if path.exists():
            raise Conflict(f"{path} exists already. A backup never replaces a file.")
        with appearing(path) as made, self.backend() as backend:
            backend.backup(made, samples)

    @contextmanager
    def backend(self, *, create: bool = False) -> Iterator["Local | Remote"]:
        """The open file, or the server. Only `create` makes a file that the caller named."""
        if self._held is None:
            with self._open(create) as backend:
                yield backend
        else:
            self._backend = self._backend or self._held.enter_context(self._open(create))
            yield self._backend

    @contextmanager
    def _open(self, create: bool) -> Iterator["Local | Remote"]:
        if self.url:
            with _remote(self.url, self._admin_token, nearby=False) as remote:
                yield remote
            return
        if not (create or self.path.exists() or self.path == default_database()):
            raise NotFound(f"There is no database at {self.path}.")
        with (
            claim(self.path) as server,
            _remote(*server, nearby=True) if server else _local(self.path) as backend,
        ):
            yield backend


def _remote(url: str, admin_token: str | None, *, nearby: bool) -> "closing[Remote]":
    from clbench_aggregator.backends.remote import Remote

    return closing(Remote(url, admin_token, nearby=nearby))


@contextmanager
def _local(path: Path) -> Iterator["Local"]:
    from clbench_aggregator.backends.local import Local
    from clbench_aggregator.store.database import Database

    with closing(Database(path)) as database:
        yield Local(database)
        # The writer pays for the refresh, not the next reader. What it wrote is safe either way.
        if database.written:
            with suppress(Unavailable):
                database.refresh()


def _report_id(given: UUID | str) -> UUID:
    try:
        return UUID(str(given).strip())
    except ValueError:
        raise Invalid(f"{given} is not a report's id.") from None
