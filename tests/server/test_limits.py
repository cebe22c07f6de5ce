"""Each limit refuses quickly and clearly, in a server whose memory is capped."""

import asyncio
import socket
import sys
import threading
from contextlib import ExitStack

import httpx
import psutil
import pytest

from clbench_aggregator import Unavailable, limits
from clbench_aggregator.server.service import Service
from clbench_aggregator.server.writer import Writer
from clbench_schemas.report import MAX_REPORT_BYTES
from tests.reports import report
from tests.servers import key, serving
from tests.waiting import wait_for

RATE = 20
CONNECTIONS = 30
STRICT = f"""
import resource
from clbench_aggregator import __main__, limits
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
limits.CLIENT_SECONDS, limits.MAX_CONNECTIONS = 1.5, {CONNECTIONS}
__main__.main()
"""
CRAMPED = f"""
from clbench_aggregator import __main__, limits
limits.MAX_HELD_BYTES, limits.CLIENT_SECONDS = {MAX_REPORT_BYTES} // 2, 600
__main__.main()
"""
UPLOAD = f"POST /api/v1/reports HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {key(0)}\r\n".encode()


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    options = ["--rate-limit", str(RATE), "--trusted-proxy", "127.0.0.2", "--licence", "ODbL-1.0"]
    db = tmp_path_factory.mktemp("strict") / "strict.duckdb"
    with serving(db, *options, command=[sys.executable, "-c", STRICT]) as running:
        yield running
        assert psutil.Process(running.process.pid).memory_info().rss < 500e6
    assert "Traceback" not in running.log.read_text()


@pytest.fixture(scope="module")
def cramped(tmp_path_factory):
    """Patient with slow clients, but with little room for their bytes."""
    db = tmp_path_factory.mktemp("cramped") / "cramped.duckdb"
    with serving(db, command=[sys.executable, "-c", CRAMPED]) as running:
        yield running
    assert "Traceback" not in running.log.read_text()


def large_report():
    return report(padding=["x" * 500] * 500)


def opened(server, data):
    connection = socket.create_connection(("127.0.0.1", httpx.URL(server.url).port), timeout=20)
    connection.sendall(data)
    return connection


def status(connection):
    with connection:
        return int(connection.recv(4096).split()[1])


def test_a_large_body_is_refused_before_it_is_sent(strict):
    assert status(opened(strict, UPLOAD + b"Content-Length: 99999999999\r\n\r\n")) == 413


def test_a_large_body_of_unstated_length_is_cut_off(strict):
    chunk = b"%x\r\n%s\r\n" % (MAX_REPORT_BYTES + 1, b" " * (MAX_REPORT_BYTES + 1))
    assert status(opened(strict, UPLOAD + b"Transfer-Encoding: chunked\r\n\r\n" + chunk)) == 413


def test_endless_headers_are_cut_off(strict):
    head = (UPLOAD + b"X: ").ljust(limits.MAX_HEAD_BYTES + 1, b"x")
    assert status(opened(strict, head)) == 431


def test_a_body_full_of_faults_gets_a_short_answer(strict):
    results = [{"metric": "fp32", "status": "ok", "seconds": [0] * 256}] * 256
    answer = strict.upload(report(results=results))
    assert answer.status_code == 422
    assert len(answer.content) < 2000


def test_slow_clients_hold_up_nobody_and_are_sent_away(strict):
    stalls = [b"", b"GET /api", UPLOAD + b"Content-Length: 100\r\n\r\n{"]
    with ExitStack() as stack:
        idle = [stack.enter_context(opened(strict, b"")) for _ in range(CONNECTIONS)]
        slow = [stack.enter_context(opened(strict, data)) for data in stalls]
        with httpx.Client(trust_env=False) as newcomer:
            assert newcomer.get(f"{strict.url}/api/v1/health").json()["licence"] == "ODbL-1.0"
        assert status(idle[0]) in (503, 408)
        assert [status(connection) for connection in slow] == [408] * len(stalls)


@pytest.mark.parametrize(
    ("short_of", "clients"), [("strict", 1), ("cramped", 8)], ids=["time", "room"]
)
def test_a_client_that_takes_no_answer_is_dropped(short_of, clients, request):
    """Alone, it runs out of time. Of several that fill the room together, one must go."""
    server, large = request.getfixturevalue(short_of), large_report()
    assert server.upload(large).status_code == 201
    asked = f"GET /api/v1/reports/{large['report_id']} HTTP/1.1\r\nHost: x\r\n\r\n".encode()
    asked *= limits.MAX_PIPELINED
    with ExitStack() as stack:
        deaf = [stack.enter_context(opened(server, asked)) for _ in range(clients)]
        ports = {connection.getsockname()[1] for connection in deaf if connection.recv(1)}
        peers = psutil.Process(server.process.pid).net_connections
        wait_for(lambda: ports - {peer.raddr.port for peer in peers() if peer.raddr}, 20)


def test_stalled_large_bodies_keep_out_only_other_large_ones(cramped):
    stalled = UPLOAD + b"Content-Length: %d\r\n\r\n" % MAX_REPORT_BYTES + b" " * 100_000
    with ExitStack() as stack:

        def stall_once_more():
            stack.enter_context(opened(cramped, stalled))
            return cramped.upload(large_report()).status_code == 503

        wait_for(stall_once_more, 20)
        assert cramped.upload(report()).status_code == 201
    wait_for(lambda: cramped.upload(large_report()).status_code == 201, 20)


@pytest.mark.skipif(sys.platform != "linux", reason="needs more than one loopback address")
def test_the_rate_is_per_address_and_only_a_named_proxy_may_name_it(strict):
    def statuses(source, forwarded):
        transport = httpx.HTTPTransport(local_address=source)
        with httpx.Client(transport=transport, base_url=strict.url) as client:
            return [
                client.post("/api/v1/reports", headers={"X-Forwarded-For": name}).status_code
                for name in forwarded
            ]

    # Twice the limit, since the minute may turn once meanwhile.
    many = [f"192.0.2.{n}" for n in range(2 * RATE + 1)]
    assert 429 in statuses("127.0.0.3", many)
    assert 429 not in statuses("127.0.0.2", many)
    assert 429 in statuses("127.0.0.2", [f"{name}, 198.51.100.1" for name in many])
    assert 429 in statuses("127.0.0.2", [f"2001:db8::{n}" for n in range(len(many))])
    assert "192.0.2." not in strict.log.read_text() + strict.http.get("/metrics").text


def test_a_full_queue_refuses_at_once():
    async def overfill():
        writer = Writer(database=None)
        waiting = [asyncio.create_task(writer.add(n)) for n in range(limits.MAX_QUEUED_UPLOADS)]
        await asyncio.sleep(0)
        with pytest.raises(Unavailable, match="waiting"):
            await writer.add("one more")
        assert not any(task.done() for task in waiting)

    asyncio.run(overfill())


@pytest.mark.parametrize(
    ("costly", "depth"), [(True, limits.MAX_QUEUED_COSTLY), (False, limits.MAX_QUEUED_QUERIES)]
)
def test_a_full_lane_of_queries_refuses_at_once_and_spares_the_other(database, costly, depth):
    async def overfill(service):
        go = threading.Event()
        stuck = asyncio.gather(
            *(service.read(lambda _: go.wait(20), costly=costly) for _ in range(depth))
        )
        await asyncio.sleep(0)
        with pytest.raises(Unavailable, match=f"{depth} queries"):
            await service.read(lambda _: "one more", costly=costly)
        assert await service.read(lambda _: "other", costly=not costly) == "other"
        go.set()
        assert all(await stuck)
        assert await service.read(lambda _: "room", costly=costly) == "room"

    with database.backend() as local:
        asyncio.run(overfill(Service(local.database, key(0), 0)))
