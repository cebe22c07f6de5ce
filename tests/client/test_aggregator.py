"""The client with a real server, and with the local database."""

import json
from uuid import uuid4

import pytest

from clbench_aggregator import connect
from clbench_client.outbox import Outbox
from clbench_schemas.report import Report
from tests.reports import report


@pytest.fixture
def own_report():
    """A report of a model that no other test uses."""
    return report({"fp32": 900.0, "fp64": "crashed"}, {"name": f"Client {uuid4().hex[:8]}"})


def test_an_upload_arrives_once_and_only_its_sender_withdraws_it(
    server, submit, saved, own_report, home, monkeypatch
):
    report_id = own_report["report_id"]
    for _ in range(2):
        run = submit("--server", server.url, "--send", saved(own_report))
        assert run.code == 0
        assert f"{server.url}/reports/{report_id}" in run.out
    assert "crashed" in server.http.get(f"/api/v1/reports/{report_id}").text

    run = submit("--withdraw", report_id)
    assert run.code == 1
    assert f"use --server {server.url}" in run.text
    monkeypatch.setenv("CLBENCH_HOME", f"{home}-of-another")
    assert submit("--server", server.url, "--withdraw", report_id).code == 1
    assert server.http.get(f"/api/v1/reports/{report_id}").is_success

    monkeypatch.setenv("CLBENCH_HOME", str(home))
    page = f"{server.url}/reports/{report_id}"
    assert submit("--server", server.url, "--withdraw", page).code == 0
    assert server.http.get(f"/api/v1/reports/{report_id}").is_client_error


def test_withdrawing_a_waiting_report_stops_its_upload(server, submit, own_report):

    Outbox(server.url).add(Report.model_validate(own_report))
    assert submit("--server", server.url, "--withdraw", own_report["report_id"]).code == 0
    assert "No report is waiting" in submit("--server", server.url, "--flush").text


def test_without_a_server_a_run_joins_the_local_leaderboard(one_driver, submit, tmp_path):
    run = submit("--device", 0, "--only", "fp32,launch_roundtrip", "--json", tmp_path / "run.json")
    assert run.code == 0
    assert "Nothing leaves this machine" in run.text
    assert "Local leaderboard for fp32" in run.out
    [measured] = json.loads((tmp_path / "run.json").read_text())
    assert (measured["repeat"]["metric"], measured["repeat"]["status"]) == ("fp32", "ok")
    assert connect().report(measured["report_id"])
    assert submit("--withdraw", measured["report_id"]).code == 0
    assert connect().leaderboard() == []


def test_the_plain_install_needs_a_server_to_send(submit, saved, monkeypatch):
    monkeypatch.setattr("clbench_aggregator.installed", lambda: False)
    run = submit("--send", saved(report()))
    assert run.code == 2
    assert "needs --server" in run.text
