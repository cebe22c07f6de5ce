"""Uploads to a server that is down, slow, busy or mistaken."""

import json
import socket
import ssl
import subprocess
import threading
import time
from email.utils import formatdate
from shutil import which

import pytest

from clbench_client import remote
from clbench_client.options import server_address
from clbench_client.outbox import Outbox
from clbench_schemas.report import Report
from tests.reports import report

BUSY = (503, {}, {"detail": "busy"})


def ids(server):
    return [json.loads(request.body)["report_id"] for request in server.requests]


def test_passing_failures_are_retried_with_the_report_already_on_disk(scripted, submit, saved):
    on_disk = []
    server = scripted(lambda: on_disk.extend(Outbox(server.url).waiting()), BUSY, (429, {}, b""))
    sent = report()
    run = submit("--send", saved(sent), "--server", server.url)
    assert run.code == 0
    assert [path.stem for path in on_disk] == [sent["report_id"]]
    assert len(server.requests) == 4
    assert len({request.body for request in server.requests}) == 1
    assert f"{server.url}/reports/{sent['report_id']}" in run.out
    assert Outbox(server.url).waiting() == []


def test_a_kept_report_arrives_once_and_only_where_it_was_meant_to(scripted, submit, saved):
    meant, other = scripted(*[BUSY] * 4), scripted()
    first, second = report(), report()
    run = submit("--send", saved(first), "--server", meant.url)
    assert run.code == 4
    assert "503 busy" in run.text
    assert "kept" in run.text
    submit("--send", saved(second), "--server", other.url)
    assert ids(other) == [second["report_id"]]
    for _ in range(2):
        assert submit("--flush", "--server", meant.url.upper() + "/").code == 0
    assert ids(meant) == [first["report_id"]] * 5
    assert meant.requests[0].key == meant.requests[-1].key != other.requests[0].key
    assert len(other.requests[0].key) >= len("Bearer ") + 32


def test_a_server_that_is_down(scripted, submit, saved):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}"
        assert submit("--send", saved(report(), report()), "--server", url).code == 4
    assert len(Outbox(url).waiting()) == 2


def test_a_slow_server_is_not_waited_for(scripted, submit, saved, monkeypatch):
    monkeypatch.setattr(remote, "REQUEST_SECONDS", 0.05)
    done = threading.Event()
    server = scripted(*[done.wait] * 4)
    run = submit("--send", saved(report()), "--server", server.url)
    done.set()
    assert run.code == 4
    assert "no answer within" in run.text


def test_a_short_retry_after_is_waited_for(scripted, submit, saved, monkeypatch):
    waits = []
    monkeypatch.setattr(remote.time, "sleep", waits.append)
    server = scripted((429, {"Retry-After": 7}, b""))
    assert submit("--send", saved(report()), "--server", server.url).code == 0
    assert waits == [pytest.approx(7, abs=1)]


@pytest.mark.parametrize("as_date", [False, True])
def test_a_long_retry_after_also_holds_the_next_run(as_date, scripted, submit, saved, monkeypatch):
    now = time.time()
    after = formatdate(now + 3600, usegmt=True) if as_date else 3600
    server = scripted((503, {"Retry-After": after}, b""))
    assert submit("--send", saved(report()), "--server", server.url).code == 4
    assert "asked not to be called" in submit("--flush", "--server", server.url).text
    assert len(server.requests) == 1
    monkeypatch.setattr(time, "time", lambda: now + 7200)
    assert submit("--flush", "--server", server.url).code == 0


def test_a_refused_report_is_kept_with_its_reason_and_blocks_nothing(scripted, submit, saved, home):
    detail = [{"loc": ["results", 0, "work"], "msg": "too \x1b[31mlarge"}]
    server = scripted((422, {}, {"detail": detail}))
    run = submit("--send", saved(report(), report()), "--server", server.url)
    assert run.code == 1
    assert "results.0.work: too" in run.text
    assert "\x1b" not in run.text
    [kept] = home.glob("outbox/*/refused/*.json")
    assert kept.read_bytes() == server.requests[0].body
    submit("--flush", "--server", server.url)
    assert len(server.requests) == 2


def test_a_report_that_chokes_the_server_does_not_block_the_rest(scripted, submit, saved):
    server = scripted(*[(500, {}, b"")] * 4)
    submit("--send", saved(report(), report()), "--server", server.url)
    submit("--flush", "--server", server.url)
    assert ids(server)[4] != ids(server)[0]


@pytest.mark.parametrize(
    "answer",
    [
        (200, {}, b"<html>Sign in to the hotel's network</html>"),
        (201, {}, {"report_id": report()["report_id"], "model": "another", "page": "/"}),
        (404, {}, b""),
    ],
)
def test_only_a_receipt_counts_as_delivery(answer, scripted, submit, saved):
    server = scripted(answer)
    assert submit("--send", saved(report()), "--server", server.url).code == 4
    assert len(Outbox(server.url).waiting()) == 1


def test_a_report_for_a_mistyped_address_can_be_sent_as_advised(scripted, submit, saved):
    server, sent = scripted((404, {}, b"")), report()
    advised = submit("--send", saved(sent), "--server", f"{server.url}/typo").err.split()[-2:]
    assert submit("--server", server.url, *advised).code == 0
    assert server.requests[-1].path == "/api/v1/reports"
    assert ids(server) == [sent["report_id"]] * 2


def test_a_redirect_is_not_followed(scripted, submit, saved):
    elsewhere = scripted()
    server = scripted((307, {"Location": elsewhere.url}, b""))
    run = submit("--send", saved(report()), "--server", server.url)
    assert (run.code, elsewhere.requests) == (4, [])
    assert elsewhere.url in run.text


def test_two_clients_at_once_send_each_report_once(scripted, launch, saved):
    server = scripted()
    reports = [report() for _ in range(12)]
    for waiting in reports[2:]:
        Outbox(server.url).add(Report.model_validate(waiting))
    clients = [launch("--send", saved(own), "--server", server.url) for own in reports[:2]]
    for client, own in zip(clients, reports, strict=False):
        assert own["report_id"].encode() in client.communicate()[0]
        assert client.returncode == 0
    assert sorted(ids(server)) == sorted(sent["report_id"] for sent in reports)
    assert len({request.key for request in server.requests}) == 1


def test_the_usual_proxy_variable_is_obeyed(scripted, submit, saved, monkeypatch):
    server, proxy = scripted(), scripted()
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    assert submit("--send", saved(report()), "--server", server.url).code == 0
    assert [request.path for request in proxy.requests] == [f"{server.url}/api/v1/reports"]
    assert server.requests == []


@pytest.mark.skipif(not which("openssl"), reason="needs openssl to make a certificate")
def test_a_private_authority_is_trusted_once_named(scripted, submit, saved, tmp_path, monkeypatch):
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    make += " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    subprocess.run(make.split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    server = scripted(tls=tls)
    run = submit("--send", saved(report()), "--server", server.url)
    assert (run.code, server.requests) == (4, [])
    assert "SSL_CERT_FILE" in run.text
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
    assert submit("--flush", "--server", server.url).code == 0


@pytest.mark.parametrize(
    ("typed", "address"),
    [
        (" HTTPS://Example.org:443/ ", "https://example.org"),
        ("https://example.org/Bench/api/v1/reports", "https://example.org/Bench"),
        ("http://[::1]:8000", "http://[::1]:8000"),
    ],
)
def test_a_server_has_one_spelling(typed, address):
    assert server_address(typed) == address
