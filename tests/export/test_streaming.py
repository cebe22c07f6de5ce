import asyncio
import json
import shutil
import socket
import time
from contextlib import ExitStack
from itertools import repeat
from urllib.parse import urlsplit

import pytest

from clbench_aggregator import Unavailable
from clbench_aggregator.export import routes
from clbench_schemas.catalogue import select
from tests.reports import report
from tests.servers import serving, stored


@pytest.fixture(scope="module")
def served(data, tmp_path_factory):
    copy = shutil.copy(data.path, tmp_path_factory.mktemp("served"))
    with serving(copy, "--licence", "CC0-1.0") as running:
        yield running


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.jsonl"])
def test_a_served_file_exports_as_a_closed_one(data, served, clbench, tmp_path, name):
    clbench("export", tmp_path / name, "--db", data.path, "--search", "Grafik")
    expected = (tmp_path / name).read_bytes()
    assert clbench("export", tmp_path / name, "--db", served.db, "--search", "Grafik")[0] == 0
    assert (tmp_path / name).read_bytes() == expected
    response = served.http.get(f"/api/v1/export{name[1:]}?search=Grafik")
    assert response.content == expected
    assert "attachment" in response.headers["content-disposition"]


def test_sql_takes_a_snapshot_of_a_served_file_and_needs_the_token_from_afar(served, clbench):
    served.upload(report(device={"name": "Just now"}))
    query = (
        "sql",
        "SELECT count(*) AS n FROM results WHERE model = 'Just now'",
        "--format",
        "json",
    )
    assert json.loads(clbench(*query, "--db", served.db)[1]) == [{"n": 1}]
    code, _, err = clbench(*query, "--server", served.url)
    assert (code, "admin token" in err, "clbench export" in err) == (1, True, True)


def test_clients_that_stop_reading_hold_up_no_one(served):
    # Far more than the sockets can buffer.
    large = report(dict.fromkeys(select(), 10), {"name": "Large"})
    for result in large["results"]:
        result["seconds"] *= 50
    copies = [stored(large | {"report_id": report()["report_id"]}, n) for n in range(8)]
    served.connect().add_imports(copies)
    address = urlsplit(served.url)
    with ExitStack() as stalled:
        for _ in range(routes.MAX_EXPORTS):
            client = stalled.enter_context(
                socket.create_connection((address.hostname, address.port))
            )
            client.sendall(b"GET /api/v1/export.csv?samples=true HTTP/1.1\r\nHost: test\r\n\r\n")
            assert client.recv(12) == b"HTTP/1.1 200"
        assert served.upload(report()).status_code == 201
        deadline = time.monotonic() + 25
        while (answer := served.http.get("/api/v1/export.csv?limit=1")).status_code == 503:
            assert time.monotonic() < deadline
            time.sleep(0.1)
        assert answer.text.count("\n") == 2


class Client:
    """The server's side of one download, which lasts until the test leaves or fails it."""

    def __init__(self, pieces, *, reads):
        self.messages, self.reads = [], reads
        self.began, self.left = asyncio.Event(), asyncio.Event()
        self.task = asyncio.create_task(
            routes._Download(pieces, "csv")({}, self.receive, self.send)
        )

    async def receive(self):
        await self.left.wait()
        return {"type": "http.disconnect"}

    async def send(self, message):
        self.messages.append(message)
        if "body" in message:
            self.began.set()
            await asyncio.sleep(0.001 if self.reads else 3600)

    @property
    def ended_whole(self):
        return not self.messages[-1].get("more_body", False)


def test_past_the_limit_one_is_refused_until_a_client_leaves(monkeypatch):
    monkeypatch.setattr(routes, "MAX_EXPORTS", 1)
    monkeypatch.setattr(routes, "STALLED_SECONDS", 25)

    async def scene():
        first = Client(repeat(b"row"), reads=True)
        await first.began.wait()
        with pytest.raises(Unavailable, match="running already"):
            await Client(iter([b"row"]), reads=True).task
        first.left.set()
        await first.task
        last = Client(iter([b"row"]), reads=True)
        await last.task
        assert last.ended_whole

    asyncio.run(scene())


def test_a_download_that_stalls_or_fails_never_looks_whole(monkeypatch):
    monkeypatch.setattr(routes, "CLIENT_SECONDS", 0.05)

    def failing():
        yield b"row"
        raise Unavailable("The database failed.")

    async def scene():
        stalled, failed = Client(repeat(b"row"), reads=False), Client(failing(), reads=True)
        await asyncio.gather(stalled.task, failed.task, return_exceptions=True)
        assert not stalled.ended_whole
        assert not failed.ended_whole
        assert not routes._running

    asyncio.run(scene())
