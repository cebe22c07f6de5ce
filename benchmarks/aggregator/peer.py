"""Datasette's write API, storing the same results durably in SQLite."""

import json
import socket
import sqlite3
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

ROUTE = "/peer/results/-/insert"
_SECRET = ["--secret", "for-a-benchmark-on-loopback"]
_COLUMNS = "report_id, measured_at, os, device, driver, metric, status, work, seconds"


def body(report: dict[str, Any]) -> dict[str, Any]:
    """A row for each result. Datasette is spared the rest of the device's description."""
    shared = {
        "report_id": report["report_id"],
        "measured_at": report["measured_at"],
        "os": report["host"]["os"],
        "device": report["device"]["name"],
        "driver": report["device"]["driver_version"],
    }
    return {
        "rows": [
            shared
            | {name: result[name] for name in ("metric", "status", "work")}
            | {"seconds": json.dumps(result["seconds"])}
            for result in report["results"]
        ]
    }


@contextmanager
def datasette(program: str, folder: Path) -> Iterator[tuple[int, str]]:
    """Yield the port and a token. The database starts empty, with SQLite's synchronous=FULL."""
    path = folder / "peer.db"
    with closing(sqlite3.connect(path)) as db:
        db.executescript(f"PRAGMA journal_mode = WAL; CREATE TABLE results ({_COLUMNS})")
    token = subprocess.check_output([program, "create-token", "root", *_SECRET], text=True).strip()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [program, "serve", str(path), "--root", "--port", str(port), *_SECRET]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield port, token
        finally:
            process.terminate()
