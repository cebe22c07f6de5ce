"""`clbench sql`, and the worked questions, run as the analysts' page prints them."""

import json
import re
import shlex
from pathlib import Path

import pytest

from clbench_aggregator.export.views import VIEWS, open_views

PAGE = (Path(__file__).parents[2] / "docs" / "analysts.md").read_text("utf-8")
QUESTIONS = re.findall(r"^```sql\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)


@pytest.fixture
def ask(data, clbench):
    def run(query):
        code, out, err = clbench("sql", query, "--db", data.path, "--format", "json")
        assert code == 0, err
        return json.loads(out)

    return run


def test_the_five_questions_have_the_right_answers(data, ask):
    balance, systems, newest, reliability, agreement = map(ask, QUESTIONS)
    board = {(row["metric"], row["model"]): row["median"] for row in data.leaderboard(metric="all")}
    assert len(balance) == 3
    for row in balance:
        ratio = board["fp32", row["model"]] / board["mem_read", row["model"]]
        assert row["operations_per_byte"] == pytest.approx(ratio)
    assert [row["windows_over_linux"] for row in systems] == [pytest.approx(1, abs=0.05)] * 3
    assert [(row["newest"], row["fastest"]) for row in newest] == [("550.10", "550.9")] * 3
    assert [row["share"] for row in newest] == [pytest.approx(0.9, abs=0.03)] * 3
    assert [(r["driver_stack"], r["failing_machines"]) for r in reliability] == [
        ("nvidia", 1),
        ("clvk", 0),
    ]
    [row] = agreement
    assert row["other_over_clbench"] == pytest.approx(1060 / board["fp32", "Quadro M1000M"])


def test_the_pages_commands_and_python_run(data, clbench, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CLBENCH_DB", str(data.path))
    commands = re.findall(r"^clbench (?!.*<)(.*)", PAGE, re.MULTILINE)
    for command in commands:
        assert clbench(*shlex.split(command, comments=True))[0] == 0, command
    blocks = re.findall(r"^```python\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)
    for block in blocks:
        exec(block.replace('"results.duckdb"', repr(str(data.path))), {})
    assert len(commands) >= 5
    assert capsys.readouterr().out.count("Quadro M1000M") >= 2


def test_the_page_names_every_view_and_column(data):
    with open_views(data) as db:
        columns = {name for view in VIEWS for name in db.table(view).columns}
    columns |= {row["column"] for row in data.columns(samples=True)}
    named = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", PAGE))))
    assert {*VIEWS, *columns} - named == set()


def test_the_views_agree_with_the_listings_and_hide_what_is_hidden(data, ask, exported):
    assert ask("SELECT count(*) AS n FROM reports") == [{"n": len(exported)}]
    [row] = ask(
        """SELECT median(value) AS median, count(*) AS machines FROM votes
           WHERE model = 'Quadro M1000M' AND metric = 'fp32'
           AND driver_stack = 'nvidia' AND source = 'clbench'"""
    )
    [ranked] = data.leaderboard(model="Quadro M1000M")
    assert row == {"median": pytest.approx(ranked["median"]), "machines": ranked["machines"]}


def test_any_answer_is_json_and_no_query_changes_the_file(data, ask, clbench):
    assert ask(
        "SELECT 1 a, 2.5 a, 'nan'::DOUBLE b, sum(3) c, TIMESTAMPTZ '2027-01-02 03:00+02' d"
    ) == [{"a": 1, "a_2": 2.5, "b": None, "c": 3, "d": "2027-01-02T01:00:00Z"}]
    for query, words in (
        ("DELETE FROM store.reports", "read-only"),
        ("SELEC", "syntax error"),
        (" ", "empty"),
    ):
        code, _, err = clbench("sql", query, "--db", data.path)
        assert (code, words in err) == (1, True)


def test_intervals_and_nested_numbers_are_plain_json(clbench):
    query = "SELECT INTERVAL 26 HOUR AS span, [1.5, NULL] AS list, {'x': 'nan'::DOUBLE} AS pair"
    assert clbench("sql", query, "--format", "json")[1] == (
        '[{"span": "1 day, 2:00:00", "list": [1.5, null], "pair": {"x": null}}]\n'
    )
