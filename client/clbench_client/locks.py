"""Taking turns with other clients on this machine."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from clbench_client.show.console import tell


@contextmanager
def locked(path: Path, waiting_message: str | None = None) -> Iterator[None]:
    """The system releases the lock however its holder ends."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        if waiting_message:
            tell(waiting_message)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
