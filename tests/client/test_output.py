"""What the volunteer reads, and what happens to bad input."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from clbench_client import cli, files
from clbench_schemas.catalogue import GROUPS, METRICS, select
from tests.reports import report, result

H100 = {"compute_capability": "9.0", "compute_units": 132, "clock_mhz": 1980}
SHAKY = [0.008, 0.009, 0.01, 0.011, 0.012]


@pytest.fixture
def show(submit, saved):
    return lambda shown, *more: submit("--no-upload", "--send", saved(shown), *more)


def row(run, metric):
    return next(line.split() for line in run.out.splitlines() if line.startswith(f"{metric} "))[1:]


def test_the_table_has_value_spread_share_and_marks(show):
    shown = report({"fp32": 60217.3, "mem_read": 3000, "fp16": "unsupported"}, H100)
    shown["results"][1]["seconds"] = SHAKY
    shown["repeat"] = result("fp32", 60217.3 * 0.8)
    run = show(shown)
    assert row(run, "fp32") == ["60,217", "GFLOP/s", "0.2%", "90%", "drift", "-20%"]
    assert row(run, "mem_read") == ["3,000", "GB/s", "20.0%", "noisy"]
    assert row(run, "fp16") == ["-", "unsupported"]
    assert "20% slower at the end" in run.text


def test_likely_causes_are_given_only_when_they_apply(show):
    assert "*" not in show(report()).out
    host = {"os": "linux", "arch": "x86_64", "on_battery": True}
    device = {"name": "llvmpipe", "shares_host_memory": True}
    text = show(report({"host_to_device": 9}, device, host=host)).text
    assert all(words in text for words in ("on battery", "software device", "shared with the host"))


def test_a_buffer_that_fits_the_cache_is_pointed_out(show):
    figures = {"mem_read": 900, "cache_read": 900, "stream_dot": 90}
    shown = report(figures, {"limits": {"global_mem_cache_size": 96 << 20}})
    for entry, size_bytes in zip(shown["results"], (64 << 20, 16384, 256 << 20), strict=True):
        entry["size_bytes"] = size_bytes
    assert "* mem_read: there was room only" in show(shown).text


def test_a_newer_clients_metrics_are_listed_without_a_value(show):
    shown = report()
    point = {"x": 1, "work": 1, "seconds": [1]}
    shown["results"] += [
        {"metric": "new_curve", "status": "ok", "points": [point]},
        {"metric": "new_rate", "status": "ok", "work": 1, "seconds": [1]},
    ]
    run = show(shown)
    assert row(run, "new_curve") == row(run, "new_rate") == ["-", "ok"]


def test_a_closed_pipe_does_not_stop_the_upload(launch, saved, scripted):
    server = scripted()
    client = launch("--send", "-", "--server", server.url, stdin=subprocess.PIPE)
    client.stdout.close()
    client.stderr.close()
    client.communicate(saved(report()).read_bytes())
    assert (client.returncode, len(server.requests)) == (0, 1)


def test_the_receipt_is_explained(submit, saved, scripted):
    sent = report({"fp32": 500, "launch_latency": 5})
    faster = {"faster_driver": "ROCm", "faster_median": 2000}
    receipt = {
        "report_id": sent["report_id"],
        "model": "M",
        "page": "/r",
        "licence": "CC-BY-4.0",
        "standings": [
            {"metric": "fp32", "median": 1000, "machines": 7, **faster},
            {"metric": "launch_latency", "median": 10, "machines": 7},
        ],
        "flags": [{"metric": "fp32", "flag": "outlier", "reason": "far below"}],
    }
    text = submit("--send", saved(sent), "--server", scripted((201, {}, receipt)).url).text
    assert "fp32 500 1,000 GFLOP/s 0.50x 7" in text
    assert "2.00x" in text
    assert "behind its peers in fp32." in text
    assert "faster with ROCm: fp32 2,000 GFLOP/s" in text
    assert "flagged outlier" in text
    assert "CC-BY-4.0" in text


def test_a_difference_is_real_only_beyond_the_noise(show, saved):
    before = {"fp32": 1000, "fp64": 100, "int32": 100, "launch_latency": 10, "int8": 5}
    now = {"fp32": 940, "fp64": 101, "int32": 80, "launch_latency": 5, "int8": "crashed"}
    new = report(now, {"driver_version": "560"})
    new["results"][2]["seconds"] = SHAKY
    old = saved(report({"fp32": 1}, {"name": "Another"}), report(before))
    text = show(new, "--compare", old).text
    assert re.search(r"fp32 1,000 940 -6.0% \S+ slower", text)
    assert re.search(r"fp64 100 101 \+1.0% \S+ within noise", text)
    assert re.search(r"int32 100 80.0 -20.0% \S+ within noise", text)
    assert re.search(r"launch_latency 10.0 5.00 \+100.0% \S+ faster", text)
    assert "was ok, now crashed" in text
    assert "driver changed from 550.163.01 to 560" in text


def test_everything_fits_80_ascii_columns(launch, saved):
    scalars = [name for name in select(full=True) if name not in GROUPS["sweep"]]
    shown = report(dict.fromkeys(scalars, 1234567.0), {"name": "Gerät [b] \x1b[31m" + " x" * 60})
    shown["results"][0] = {"metric": "fp64", "status": "error", "reason": "a long reason " * 9}
    for name in GROUPS["sweep"]:
        points = [result(name, 33000 / n) | {"x": 4.0**n} for n in range(1, 16)]
        shown["results"].append({"metric": name, "status": "ok", "points": points})
    path = saved(shown)
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    out, err = launch(
        "--no-upload", "--send", path, "--compare", path, env=environment
    ).communicate()
    text = out.decode("ascii")
    assert err == b""
    assert max(map(len, text.splitlines())) <= 80
    assert "- fp64: a long reason" in text
    assert "Ger?t [b]" in text
    assert "\x1b" not in text
    assert text.count("?") == 1
    assert re.search(r"launch_latency +1,234,567 +us", text)
    assert re.search(r"overall +1,234,567 +points", text)
    assert re.search(r"bandwidth_curve by size +4 B .* 1 GiB\nGB/s +33,000 .* 2,200\n", text)


def test_help_imports_nothing_slow():
    command = [sys.executable, "-X", "importtime", "-c", "import clbench_client.cli as c; c.main()"]
    run = subprocess.run([*command, "--help"], capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"pydantic", "numpy", "pyopencl", "httpx", "rich", "duckdb"}


def test_every_metric_is_explained(submit):
    text = submit("--list-metrics").text
    for name in select(full=True):
        assert f"{name} {METRICS[name].meaning}" in text


def test_the_manual_names_every_option():
    manual = (Path(__file__).parents[2] / "docs" / "volunteers.md").read_text(encoding="utf-8")
    options = {parameter.opts[0] for parameter in typer.main.get_command(cli.app).params}
    assert set(re.findall(r"^\| `(--[a-z-]+)", manual, re.MULTILINE)) == options


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--only", "fp33"], "'fp33' is not a metric"),
        (["--only", ","], "needs the name"),
        (["--server", "example.org"], "https://host"),
        (["--server", "http://me:secret@example.org"], "cannot hold a user"),
        (["--server", "http://example.org:port"], "not a URL"),
        (["--server", "http://127.0.0..1"], "not a URL"),
        (["--send", "-", "--compare", "-"], "both read standard input"),
        (["--json", "no/such/folder.json"], "no folder"),
        (["--send", "missing.json"], "Cannot read missing.json"),
        (["--withdraw", "yesterday"], "not a report id"),
        (["--doctor", "--flush"], "cannot be used together"),
        (["--timeout", "nan"], "seconds"),
    ],
)
def test_a_wrong_option_is_named(arguments, message, submit):
    run = submit(*arguments)
    assert run.code == 2
    assert message in run.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "not the JSON"),
        ("[" * 100_000, "not the JSON"),
        ("[]", "holds no report"),
        (json.dumps([report(), report(device={"type": "toaster"})]), "device.type"),
        (" " * 200_001, "too large"),
    ],
    ids=["empty", "deep", "none", "invalid", "large"],
)
def test_a_bad_file_is_named_and_nothing_is_sent(content, message, submit, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 200_000)
    (tmp_path / "bad.json").write_text(content)
    run = submit("--send", tmp_path / "bad.json")
    assert run.code == 2
    assert message in run.text
    assert not list(tmp_path.glob("home/outbox/*"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_as_windows_saves_it(encoding, tmp_path):
    text = json.dumps(report(device={"name": "Radeon™"}), indent=1, ensure_ascii=False)
    (tmp_path / "run.json").write_text(text, encoding=encoding, newline="\r\n")
    [read] = files.read_reports(tmp_path / "run.json")
    assert read.device.name == "Radeon™"


def test_source_names_the_kernel_of_each_variant(inject, submit, measure):
    # Small enough that no driver lowers it for a kernel.
    inject(facts={"max_work_group_size": 16})
    winner = measure("int32").results["int32"]["variant"]
    listing = submit("--source", "--device", 0, "--only", "int32").out
    [line] = [line for line in listing.splitlines() if line.startswith(f"// int32, {winner}: ")]
    assert f"#define NAME {line.split()[-1]}\n" in listing
