"""A real `clbench serve` process on loopback, and a quick way to fill a database."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from clbench_aggregator import connect
from clbench_aggregator.backends.handover import server_file
from clbench_aggregator.store.entry import machine_of, uploaded
from clbench_schemas.report import Report

CLBENCH = [sys.executable, "-m", "clbench_aggregator"]
START_SECONDS = 60


def key(machine):
    """The upload key of a machine named by any number or word."""
    return f"key-of-machine-{machine}-".ljust(40, "0")


def stored(report, machine):
    """A report as if that machine had uploaded it, for `add_imports`: many in one transaction."""
    return uploaded(Report.model_validate(report), machine_of(key(machine)))


class RunningServer:
    def __init__(self, db, *options, command=CLBENCH):
        self.db = Path(db)
        self.log = self.db.with_suffix(".log")
        server_file(self.db).unlink(missing_ok=True)
        arguments = ["serve", "--db", self.db, "--port", "0", "--rate-limit", "0", *options]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen([*command, *arguments], stderr=log)
        deadline = time.monotonic() + START_SECONDS
        while not server_file(self.db).exists():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.process.kill()
                raise RuntimeError(f"The server did not start:\n{self.log.read_text()}")
            time.sleep(0.01)
        address = json.loads(server_file(self.db).read_text())
        self.url, self.admin_token = address["url"], address["admin_token"]
        # Its requests see everything uploaded before them.
        self.http = httpx.Client(
            base_url=self.url, headers={"Cache-Control": "no-cache"}, timeout=30, trust_env=False
        )

    def upload(self, report, machine=0):
        headers = {"Authorization": f"Bearer {key(machine)}"}
        return self.http.post("/api/v1/reports", json=report, headers=headers)

    def connect(self):
        return connect(self.url, admin_token=self.admin_token)

    def stop(self):
        self.http.close()
        self.process.terminate()
        try:
            return self.process.wait(30)
        finally:
            self.process.kill()


@contextmanager
def serving(db, *options, **how):
    running = RunningServer(db, *options, **how)
    try:
        yield running
    finally:
        running.stop()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server for the whole run. Give your devices a name of their own, and filter by it."""
    with serving(tmp_path_factory.mktemp("server") / "shared.duckdb") as running:
        yield running


@pytest.fixture
def database(tmp_path):
    """A connection to a new, empty file at `database.path`."""
    with connect(tmp_path / "test.duckdb") as connection, connection.backend(create=True):
        yield connection


@pytest.fixture
def clbench(capsys, monkeypatch):
    """Run the command in this process. Returns its exit status, stdout and stderr."""
    from clbench_aggregator.__main__ import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["clbench", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        code = stop.value.code or 0
        return (1, out, err + code) if isinstance(code, str) else (code, out, err)

    return run
