import asyncio
import resource
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx
import pytest

from clbench_aggregator import Unavailable, connect
from clbench_aggregator.backends.handover import server_file
from clbench_aggregator.server.writer import Writer
from clbench_aggregator.store.entry import prepare
from clbench_aggregator.store.ledger import Outcome
from tests.reports import report
from tests.servers import serving, stored

SENDERS = 8


@contextmanager
def load(server, acknowledged):
    """Upload from several threads. The block starts once some uploads have their receipts."""
    stop, target = threading.Event(), len(acknowledged) + 60

    def send():
        with suppress(httpx.TransportError):
            while not stop.is_set():
                sent = report()
                assert server.upload(sent, sent["report_id"]).status_code == 201
                acknowledged.append(sent["report_id"])

    with ThreadPoolExecutor(SENDERS) as threads:
        senders = [threads.submit(send) for _ in range(SENDERS)]
        try:
            while len(acknowledged) < target and not any(sender.done() for sender in senders):
                time.sleep(0.01)
            yield
        finally:
            stop.set()
    for sender in senders:
        sender.result()


def held(path):
    """The reports in a file, each checked to be there once, whole and counted."""
    with connect(path) as database, database.backend() as local:
        [row] = database.leaderboard()
        with local.database.reading() as db:
            found = db.execute(
                """SELECT report_id::VARCHAR FROM reports JOIN bodies USING (report)
                   JOIN results USING (report) JOIN devices USING (device_id)"""
            ).fetchall()
    assert len(found) == len(set(found)) == row["runs"]
    return {report_id for (report_id,) in found}


def test_kills_a_backup_and_a_drain_under_load_lose_nothing(tmp_path):
    path, acknowledged = tmp_path / "live.duckdb", []
    for _ in range(2):
        with serving(path) as server, load(server, acknowledged):
            server.process.kill()
    after_kills = held(path)
    assert after_kills >= set(acknowledged)

    with serving(path) as server, load(server, acknowledged):
        before_backup = set(acknowledged)
        connect(path).backup(tmp_path / "backup.duckdb")
        server.process.terminate()
        assert server.process.wait(30) == 0
    assert not server_file(path).exists()
    assert not list(tmp_path.glob("*.wal")) + list(tmp_path.glob("*scratch"))
    # A drain answers every upload that it stores.
    assert held(path) == after_kills | set(acknowledged)
    assert before_backup <= held(tmp_path / "backup.duckdb")
    assert connect(tmp_path / "backup.duckdb").add_imports([stored(report(), 0)]) == [True]


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's file size")
def test_a_full_disk_gives_503_and_the_server_recovers(tmp_path):
    path, first, refused = tmp_path / "full.duckdb", report(), report(device={"clock_mhz": 1100})
    with serving(path) as server:
        assert server.upload(first).status_code == 201
        assert len(server.http.get("/api/v1/leaderboard").json()) == 1
        size = path.with_suffix(".duckdb.wal").stat().st_size
        resource.prlimit(
            server.process.pid, resource.RLIMIT_FSIZE, (size + 100, resource.RLIM_INFINITY)
        )
        for _ in range(2):
            answer = server.upload(refused)
            assert (answer.status_code, answer.headers["retry-after"]) == (503, "5")
            assert str(tmp_path) not in answer.text
        assert server.http.get(f"/api/v1/reports/{first['report_id']}").status_code == 200
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        assert server.upload(refused).status_code == 201
        server.process.kill()
    assert held(path) == {first["report_id"], refused["report_id"]}


def test_a_failed_checkpoint_reopens_the_file(database):
    database.add_imports([stored(report(), 0)])
    with database.backend() as local, pytest.raises(Unavailable), local.database.cursor() as db:
        db.execute("SET debug_checkpoint_abort = 'before_header'; CHECKPOINT")
    database.add_imports([stored(report(), 1)])
    assert database.leaderboard()[0]["runs"] == 2


def test_one_bad_report_does_not_fail_its_batch(database):
    async def store(writer, entries):
        running = asyncio.create_task(writer.run())
        adding = [writer.add(lambda entry=entry: entry) for entry in entries]
        answers = await asyncio.gather(*adding, return_exceptions=True)
        running.cancel()
        return answers

    with database.backend() as local:
        good, bad, other = (prepare(stored(report(), n), local.database.rules) for n in range(3))
        entries = [good, bad._replace(body=None), other, good]
        answers = asyncio.run(store(Writer(local.database), entries))
    assert isinstance(answers.pop(1), Unavailable)
    assert answers == [(good, Outcome.NEW), (other, Outcome.NEW), (good, Outcome.SAME)]
    assert database.leaderboard()[0]["runs"] == 2
