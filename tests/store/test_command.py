import csv
import io
import json
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main

import clbench_aggregator.__main__
from clbench_aggregator import connect
from clbench_aggregator.cli import app
from clbench_aggregator.cli.listings import UNASKED_ROWS
from tests.reports import report
from tests.servers import stored

HOSTILE = '=cmd|"x" <b>\x1b[31m *é*'
DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    path = tmp_path_factory.mktemp("command") / "command.duckdb"
    connect(path).add_imports([stored(report(device={"name": HOSTILE}), 0)])
    return path


def test_device_text_stays_inert_in_every_format(clbench, db):
    def printed(form):
        status, out, _ = clbench("leaderboard", "--db", db, "--format", form)
        assert status == 0
        assert "\x1b" not in out
        return out

    [row] = json.loads(printed("json"))
    assert row["model"].startswith("=cmd")
    [cells] = csv.DictReader(io.StringIO(printed("csv")))
    assert (cells["model"], cells["median"]) == ("'" + row["model"], str(row["median"]))
    assert r'=cmd\|"x" \<b\>' in printed("markdown")
    assert row["model"] in printed("table")


def test_an_empty_default_database_says_what_to_do(clbench):
    status, out, err = clbench("leaderboard")
    assert (status, out) == (0, "")
    assert "clbench-submit" in err
    assert clbench("outliers", "--format", "json")[1] == "[]\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["leaderboard", "--metric", "flops"], "choose from"),
        (["leaderboard", "--since", "yesterday"], "since: "),
        (["leaderboard", "--server", "no-scheme"], "starts with http"),
        (["leaderboard", "--db", "a", "--server", "b"], "not both"),
        (["rebuild", "--rules", "missing.toml"], "missing.toml"),
        (["serve", "--host", "0.0.0.0"], "personal"),
        (["serve", "--trusted-proxy", "*"], "--trusted-proxy"),
    ],
)
def test_a_mistake_is_one_sentence(clbench, monkeypatch, arguments, cause):
    # Should a refusal break, the test must fail rather than start listening.
    monkeypatch.delattr(socket, "create_server")
    status, _, err = clbench(*arguments)
    assert status == 1
    assert cause in err


def test_a_plain_install_says_how_to_get_the_extra(clbench, monkeypatch):
    monkeypatch.setattr(clbench_aggregator.__main__, "installed", lambda: False)
    assert "[aggregator]" in clbench("leaderboard")[2]


def test_the_command_starts_without_the_heavy_libraries():
    heavy = "{'duckdb', 'fastapi', 'numpy', 'scipy', 'httpx', 'pyarrow'}"
    program = f"import sys, clbench_aggregator.cli; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_the_operators_page_names_every_setting():
    page = (DOCS / "operating.md").read_text(encoding="utf-8")
    settings = typer.main.get_command(app).commands["serve"].params
    names = [name for option in settings for name in (option.opts[0], option.envvar) if name]
    assert [name for name in names if not re.search(f"`{name}[` ]", page)] == []


@pytest.mark.parametrize(
    ("options", "count", "is_cut"),
    [([], 2, True), (["--limit", 3], 3, False), (["--offset", 2], 2, False)],
)
def test_runs_says_when_it_stops_unasked(clbench, tmp_path, monkeypatch, options, count, is_cut):
    monkeypatch.setitem(UNASKED_ROWS, "runs", 2)
    connect(path := tmp_path / "runs.duckdb").add_imports([stored(report(), n) for n in range(4)])
    _, out, err = clbench("runs", "--db", path, "--format", "json", *options)
    assert (len(json.loads(out)), "--limit" in err) == (count, is_cut)
