"""Nothing that names a person or a machine is sent, and nothing is sent unasked."""

import json
import socket

import pytest

from clbench_client.privacy import scrubbed
from clbench_schemas.report import Report
from tests.reports import report

UUID = "3f2a9c1e-77aa-4b1c-9d55-0123456789ab"


@pytest.fixture
def planted(monkeypatch):
    monkeypatch.setattr("platform.node", lambda: "wonderbox.corp.example")
    monkeypatch.setattr("getpass.getuser", lambda: "alice")


@pytest.mark.parametrize(
    "text",
    [
        "built by alice",
        "6.1.0-wonderbox",
        "on WONDERBOX.corp.example",
        "error in /home/secret/k.cl:3",
        "see ~/secret",
        r"at C:\Users\secret\k.cl",
        "-I/opt/secret",
        "(secret@builder)",
        f"GPU-{UUID}",
        "at 0000:65:00.0",
    ],
)
def test_identifiers_are_removed_wherever_others_write_text(text, planted):
    host = {"os": "linux", "arch": "x", "os_version": text, "environment": {"AMD_DEBUG": text}}
    leaky = report(device={"name": f"X {text}", "driver_version": text}, host=host)
    leaky["results"] = [{"metric": "fp32", "status": "error", "reason": f"{text}\nsecret log"}]
    if "alice" in text or "wonderbox" in text.lower():
        leaky["device"]["name"] = "X"
    sent = scrubbed(Report.model_validate(leaky)).to_json().lower()
    for secret in ("alice", "wonderbox", "corp.example", "secret", UUID, "65:00"):
        assert secret not in sent


@pytest.mark.parametrize(
    "text",
    [
        "Radeon RX 580/590 Series (polaris10, LLVM 15.0.7, DRM 3.54, 6.5.0-14-generic)",
        "Intel(R) Core(TM) i7-4770 CPU @ 3.40GHz",
        "OpenCL 1.2 v1.r14p0-01rel0-git(966ed26).f44c85cb3d2ceb87e8be88e7592755c3",
        "AMD Radeon (TM) R9 380 / 380X",
        "Mesa/X.org",
        "3.1+debian",
        "Orin",
        "1.2(Nov  2 2024 03:21:51)",
    ],
)
def test_what_identifies_a_model_is_untouched(text, monkeypatch):
    monkeypatch.setattr("platform.node", lambda: "debian")
    monkeypatch.setattr("getpass.getuser", lambda: "orin")
    honest = Report.model_validate(report(device={"name": text, "driver_version": text}))
    assert scrubbed(honest) == honest


def test_the_preview_is_what_is_sent(one_driver, scripted, submit, planted, tmp_path, monkeypatch):
    server = scripted()
    monkeypatch.setenv("CLBENCH_SERVER", server.url)
    monkeypatch.setenv("AMD_OCL_BUILD_OPTIONS", r"-cl-mad-enable -I C:\Alice Liddell\cl -DBY=alice")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", f"GPU-{UUID}")
    run = submit("--only", "launch_roundtrip", "--device", 0, "--json", "-")
    told = run.text[: run.text.index("Measuring")]
    assert all(words in told for words in (server.url, "public", "CC0", "--withdraw"))
    [request] = server.requests
    assert run.out == f"[\n{request.body.decode()}\n]\n"
    environment = json.loads(request.body)["host"]["environment"]
    assert environment["AMD_OCL_BUILD_OPTIONS"] == "-cl-mad-enable -DBY=<name> <path>"
    assert UUID not in run.out
    assert str(tmp_path) not in run.out


def test_no_upload_opens_no_socket_and_queues_nothing(measure, scripted, home, monkeypatch):
    monkeypatch.setenv("CLBENCH_SERVER", scripted().url)
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("opened a socket"))
    assert "Nothing leaves this machine" in measure("matrix_fp8").text
    assert len(list(home.glob("reports/*.json"))) == 1
    assert not list(home.glob("outbox/*")) + list(home.glob("*.duckdb"))
