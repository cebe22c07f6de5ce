"""Who has the file. DuckDB lets one process open it, so the others wait or use its server."""

import json
import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from clbench_aggregator.errors import Invalid, Unavailable
from clbench_schemas.home import home

log = logging.getLogger(__name__)

POLL_SECONDS = 0.05
# A wait shorter than this is not worth a message.
QUIET_POLLS = 40

# The thread that holds each file, which must not wait for itself.
_holders: dict[Path, int] = {}


class Server(NamedTuple):
    url: str
    admin_token: str


def default_database() -> Path:
    return (home() / "clbench.duckdb").resolve()


def server_file(database: Path) -> Path:
    return database.with_name(database.name + ".server.json")


@contextmanager
def claim(database: Path) -> Iterator[Server | None]:
    """Hold the file and yield None, or yield the server that holds it. Waits for other commands."""
    if database.is_dir():
        raise Invalid(f"{database} is a folder. Name a file, such as clbench.duckdb, inside it.")
    if _holders.get(database) == threading.get_ident():
        raise Unavailable(f"{database} is already open in an enclosing `with` block.")
    database.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(database.with_name(database.name + ".lock"), thread_local=False)
    if server := _wait(lock, database):
        yield server
        return
    _holders[database] = threading.get_ident()
    try:
        # Left by a server that was killed.
        server_file(database).unlink(missing_ok=True)
        yield None
    finally:
        del _holders[database]
        lock.release()


def _wait(lock: FileLock, database: Path) -> Server | None:
    polls = 0
    while True:
        try:
            lock.acquire(timeout=POLL_SECONDS if polls else 0, poll_interval=POLL_SECONDS / 5)
            return None
        except Timeout:
            pass
        try:
            return Server(**json.loads(server_file(database).read_bytes()))
        except FileNotFoundError:
            polls += 1
        except PermissionError:
            raise Unavailable(
                f"Another user's server holds {database}. Run as that user, or pass --server."
            ) from None
        if polls == QUIET_POLLS:
            log.warning("Waiting for another command to finish with %s", database)


def announce(database: Path, server: Server) -> None:
    """Leave the server's address and admin token beside the file, for its owner alone."""
    partial = server_file(database).with_suffix(".partial")
    partial.unlink(missing_ok=True)
    with open(partial, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        json.dump(server._asdict(), file)
    partial.replace(server_file(database))
