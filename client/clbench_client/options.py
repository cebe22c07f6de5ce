"""What the user asked of a run, checked before any driver starts."""

import os
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from clbench_client.errors import UsageError

# The destination that is this machine's own database. Any other is a server's address.
LOCAL = "local"
STDOUT = Path("-")


@dataclass(frozen=True)
class Options:
    metrics: list[str]
    # The metrics to run even if an earlier run died in them.
    insisted: set[str]
    devices: list[str]
    destination: str | None
    json: Path | None
    compare: Path | None
    timeout_seconds: float

    @property
    def build_timeout_seconds(self) -> float:
        """Compilers and starting drivers are slower than any launch may be."""
        return 2 * self.timeout_seconds


def server_address(text: str) -> str:
    """One spelling for each server, since its key and its outbox go by its address."""
    try:
        url = urlsplit(text.strip())
        host, port = url.hostname, url.port
        # As the resolver will, which refuses an empty or overlong label.
        (host or "").encode("idna")
    except ValueError as error:
        raise UsageError(f"The server's address is not a URL: {error}.") from error
    if url.username or url.password or url.query or url.fragment:
        raise UsageError("The server's address cannot hold a user, a password, ? or #.")
    if url.scheme not in ("http", "https") or not host or " " in host or not host.isprintable():
        raise UsageError(f"The server's address must look like https://host, not {text!r}.")
    host = f"[{host}]" if ":" in host else host
    suffix = "" if port in (None, {"http": 80, "https": 443}[url.scheme]) else f":{port}"
    path = url.path.rstrip("/").removesuffix("/api/v1/reports").removesuffix("/api/v1")
    return f"{url.scheme}://{host}{suffix}{path}"


def check_writable(path: Path) -> None:
    """Fail before the run rather than after it."""
    if path.is_dir():
        raise UsageError(f"Cannot write {path}: it is a folder.")
    if not path.parent.is_dir():
        raise UsageError(f"Cannot write {path}: there is no folder {path.parent}.")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise UsageError(f"Cannot write {path}: permission denied.")
