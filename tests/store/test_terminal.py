"""What the command says to a reader: in a narrow terminal, in Markdown, and after a slip."""

import re
import sys
from itertools import chain

import pytest

from clbench_aggregator import connect
from clbench_aggregator.cli.tables import text_table
from tests.reports import report
from tests.servers import stored

LONG_NAME = "Acme Frobnicator 9000 Professional Workstation Edition"
MARKUP = "1.0|<b>x</b>"


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    path = tmp_path_factory.mktemp("terminal") / "terminal.duckdb"
    other = {"name": LONG_NAME, "vendor": "Acme", "platform": "Acme", "driver_version": MARKUP}
    reports = [
        report({"fp32": 900, "fp64": "crashed"}),
        report({"fp32": 9e7}),
        report({"fp32": 10, "int8": "timeout"}, other),
    ]
    connect(path).add_imports(stored(made, number) for number, made in enumerate(reports))
    return path


@pytest.mark.parametrize(
    "command", ["leaderboard --by driver", "outliers", "failures", "runs", "columns", "show acme"]
)
def test_a_terminal_gets_every_word_within_its_width(clbench, db, monkeypatch, command):
    def words(text):
        return set(re.findall(r"\w[\w.-]*\w", text))

    monkeypatch.setenv("COLUMNS", "80")
    piped = clbench(*command.split(), "--db", db)[1]
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    fitted = clbench(*command.split(), "--db", db)[1]
    assert max(map(len, fitted.splitlines())) <= 80 < max(map(len, piped.splitlines()))
    assert words(fitted) == words(piped)


def test_text_that_does_not_fit_stays_with_its_row():
    rows = [{"model": name, "unit": "GB/s", "n": 1, "why": name * 30} for name in "ab"]
    assert text_table(rows, list(rows[0]), 41) == [
        *("unit: GB/s", "", "model    n", "-----  ---"),
        *chain(*((f"{name}        1", f"      why: {name * 30}") for name in "ab")),
    ]


def test_a_driver_in_a_markdown_heading_stays_text(clbench, db):
    out = clbench("show", "acme", "--db", db, "--format", "markdown")[1]
    assert r"1.0\|\<b\>" in next(line for line in out.splitlines() if line.startswith("| metric"))
    assert "<b>" not in out


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["failures", "--model", "Quadro M100M"], "Did you mean 'Quadro M1000M'?"),
        (["regressions", "--model", "NVIDIA Quadro M1000M"], "Did you mean 'Quadro M1000M'?"),
        (["outliers", "--stack", "nvida", "--format", "json"], "Did you mean 'nvidia'?"),
        (["export", "-", "--model", "quadro"], "Did you mean 'Quadro M1000M'?"),
        (["failures", "--driver", "551"], "No report has the driver '551'."),
        (["failures", "--search", "radeon"], "has the words 'radeon'."),
        (["failures", "--offset", "9"], "No row is within this limit and offset."),
        (["outliers", "--vendor", "ACME"], "No result is flagged."),
        (["leaderboard", "--type", "cpu"], "No results match these filters."),
        (["leaderboard", "--metric", "roofline_fp32"], "`export --samples` has it."),
    ],
)
def test_an_empty_answer_ends_with_its_cause(clbench, db, arguments, said):
    status, _, err = clbench(*arguments, "--db", db)
    assert status == 0
    assert err.endswith(said + "\n")


@pytest.mark.parametrize("command", ["export", "backup"])
def test_a_folder_that_takes_no_file_is_named(clbench, db, tmp_path, monkeypatch, command):
    def refuse(*arguments):
        raise PermissionError(13, "Permission denied", "scratch")

    # No mode of a folder would stop root.
    monkeypatch.setattr("tempfile.mkdtemp", refuse)
    target = tmp_path / "new.csv"
    assert clbench(command, target, "--db", db) == (
        *(1, "", f"clbench: Cannot write {target}: Permission denied."),
    )


def test_an_address_is_not_taken_for_a_file(clbench):
    assert "--server" in clbench("leaderboard", "--db", "http://127.0.0.1:1")[2]


def test_help_has_whole_summaries_and_there_is_a_version(clbench):
    assert "...\n" not in clbench("-h")[1].partition("Commands:")[2]
    assert re.fullmatch(r"clbench \d\S+\n", clbench("--version")[1])


def test_a_name_without_its_brand_means_that_model_and_not_its_ti(database):
    names = ["GeForce RTX 4070", "GeForce RTX 4070 Ti"]
    database.add_imports(stored(report(device={"name": name}), 0) for name in names)
    assert [database.show(name[8:])[0]["model"] for name in names] == names
