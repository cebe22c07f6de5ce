"""Geekbench's major versions score on different scales, and are kept apart everywhere."""

import pytest

from tests.web.site import page, text, texts


def test_each_version_has_its_own_ranking(site):
    rows = site.http.get("/api/v1/leaderboard?metric=geekbench_score").json()
    assert [(row["scale"], row["rank"], row["model"], row["median"]) for row in rows] == [
        ("Geekbench 6", 1, "Arc A770", 100_000),
        ("Geekbench 6", 2, "Arc A750", 80_000),
        ("Geekbench 4", 1, "Arc A750", 200_000),
        ("Geekbench 4", 2, "Arc A380", 50_000),
    ]


def test_the_page_gives_each_a_heading_and_bars_of_its_own(site):
    shown = page(site, "/?metric=geekbench_score")
    assert [heading[:11] for heading in texts(shown, ".band")] == ["Geekbench 6", "Geekbench 4"]
    widths = [bar["width"] for bar in shown.select("rect")]
    assert widths == ["100.00%", "80.00%", "100.00%", "25.00%"]


def test_a_model_stands_among_those_of_its_newest_version(site):
    shown = text(page(site, "/model?model=Arc+A750").main)
    assert "Geekbench 6 80,000" in shown
    assert "200,000" not in shown


def test_the_command_names_the_version_beside_each_score(site, clbench):
    for command in (["leaderboard", "--metric", "geekbench_score"], ["show", "a750"]):
        lines = [line.split() for line in clbench(*command, "--server", site.url)[1].splitlines()]
        assert any({"Geekbench", "6", "80,000"} <= set(line) for line in lines)
        assert any({"Geekbench", "4", "200,000"} <= set(line) for line in lines)
    drivers = site.http.get("/api/v1/show?target=a750").json()
    assert [row["relative"] for row in drivers] == [1, 1]


@pytest.mark.parametrize(
    ("a", "b", "warnings"),
    [("a380", "a770", ["scales"]), ("quadro", "570", ["tools'"]), ("550.10", "560.1", [])],
)
def test_a_comparison_warns_of_another_scale_or_tool(site, clbench, a, b, warnings):
    printed = clbench("compare", a, b, "--server", site.url)[1]
    for said in (printed, text(page(site, f"/compare?a={a}&b={b}").main)):
        assert [word for word in ("scales", "tools'") if word in said] == warnings
