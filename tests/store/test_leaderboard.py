from contextlib import suppress

import pytest

from clbench_aggregator import Invalid, NotFound, connect
from clbench_aggregator.listings import LISTINGS
from clbench_aggregator.listings.filters import Filters
from tests.reports import report
from tests.servers import stored

CLVK = {"platform": "clvk", "driver_version": "3.0 CLVK on Vulkan v1.3"}
WINDOWS = {"os": "windows", "arch": "x86_64"}


def run(model, value, machine, device=None, **fields):
    values = value if isinstance(value, dict) else {"fp32": value}
    return stored(report(values, {"name": model} | (device or {}), **fields), machine)


def imported(source, model, value, machine):
    return run(model, value, machine).model_copy(update={"source": source, "tool_version": "1.0"})


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    posing = {"os": "linux", "arch": "x86_64", "environment": {"HSA_OVERRIDE_GFX_VERSION": "10.3"}}
    runs = [
        *(run("Plain", 100 + n, n) for n in range(9)),
        *(run("Voted", 100, n) for n in range(2)),
        *(run("Voted", 900 + n % 3, "loud") for n in range(300)),
        *(run("Stacked", 400, n) for n in range(3)),
        *(run("Stacked", 13, n, CLVK) for n in range(4)),
        *(run("Thin", 13, n, CLVK) for n in range(3)),
        run("Thin", 400, 0),
        run("Tools", 50, 0),
        *(imported("clpeak", "Tools", 70, n) for n in range(3)),
        *(imported("clpeak", "Unchecked", 70, n) for n in range(3)),
        imported("mixbench", "Unchecked", 90, 0),
        run("Varied", 100, 0, {"driver_version": "535.1"}, measured_at="2026-03-01T23:30:00Z"),
        run("Varied", 110, 1, host=WINDOWS),
        run("Varied", 120, 2, host=WINDOWS | {"on_battery": True}),
        run("Varied", 130, 3, host=posing),
        run("Varied", 140, 4, suite_version=2),
        run("Quick", {"launch_latency": 4, "fp16": "crashed"}, 0),
        run("Sluggish", {"launch_latency": 9}, 0),
        run("AMD Ryzen 5 3600", 200, 0, {"type": "cpu", "vendor": "AuthenticAMD"}),
    ]
    with connect(tmp_path_factory.mktemp("board") / "board.duckdb") as connection:
        connection.add_imports(runs)
        yield connection


def row(board, model, *keys, **options):
    [found] = board.leaderboard(model=model, **options)
    return tuple(pytest.approx(found[k]) if isinstance(found[k], float) else found[k] for k in keys)


def test_a_row_has_quartiles_an_interval_and_counts(board):
    figures = row(board, "plain", "median", "q1", "q3", "low", "high", "machines", "provisional")
    assert figures == (104, 102, 106, 101, 107, 9, False)


def test_a_machine_has_one_vote_however_often_it_uploads(board):
    assert row(board, "Voted", "median", "q3", "machines", "runs") == (100, 500.5, 3, 302)


def test_stacks_are_not_averaged_and_an_established_one_comes_first(board):
    assert row(board, "Stacked", "median", "driver_stack") == (400, "nvidia")
    assert row(board, "Thin", "median", "driver_stack") == (13, "clvk")
    assert row(board, "Thin", "median", "provisional", stack="nvidia") == (400, True)
    assert len(board.leaderboard(model="Thin", by="stack")) == 2


def test_tools_are_not_pooled_and_checked_results_come_first(board):
    assert row(board, "Tools", "median", "source", "checked") == (50, "clbench", True)
    assert row(board, "Tools", "median", source="clpeak") == (70,)
    assert row(board, "Tools", "median", tool_version="1.0") == (70,)
    assert row(board, "Unchecked", "median", "source", "checked") == (70, "clpeak", False)


@pytest.mark.parametrize(
    ("options", "median", "machines"),
    [
        ({}, 110, 3),
        ({"os": "Windows"}, 115, 2),
        ({"battery": True}, 120, 1),
        ({"battery": False}, 105, 2),
        ({"until": "2026-03-01"}, 100, 1),
        ({"since": "2026-03-02"}, 115, 2),
        ({"driver": "535.1", "by": "driver"}, 100, 1),
        ({"overrides": True}, 115, 4),
    ],
)
def test_filters_select_runs_but_never_an_unknown_suite(board, options, median, machines):
    assert row(board, "Varied", "median", "machines", **options) == (median, machines)


@pytest.mark.parametrize("by", ["model", "driver"])
def test_stored_summaries_equal_those_computed_from_the_runs(board, by):
    everything = {"metric": "all", "by": by}
    for options in (everything, everything | {"os": "linux"}):
        assert board.leaderboard(**options, since="2000-01-01") == board.leaderboard(**options)


def test_dates_span_the_counted_runs(board):
    dates = row(board, "Varied", "first_measured", "last_measured")
    assert dates == ("2026-03-01T23:30:00Z", "2027-01-02T15:00:00Z")


def test_a_time_ranks_lowest_first_and_a_failure_not_at_all(board):
    ranked = [(r["rank"], r["model"]) for r in board.leaderboard(metric="launch_latency")]
    assert ranked == [(1, "Quick"), (2, "Sluggish")]
    assert board.leaderboard(metric="fp16") == []


def test_narrowing_and_paging(board):
    everything = board.leaderboard()
    assert board.leaderboard(limit=2, offset=1) == everything[1:3]
    assert [r["vendor"] for r in board.leaderboard(type="cpu")] == ["AMD"]
    assert [r["model"] for r in board.leaderboard(search="LAIN  nvid")] == ["Plain"]
    assert board.leaderboard(search="%") == board.leaderboard(vendor="' OR true --") == []
    assert board.leaderboard(os="plan9") == []


@pytest.mark.parametrize("options", [{"metric": "fp33"}, {"colour": "red"}, {"limit": -1}])
def test_a_bad_option_is_named(board, options):
    with pytest.raises(Invalid, match=f"^{next(iter(options))}: "):
        board.leaderboard(**options)


@pytest.mark.parametrize(
    "name", [n for n, it in LISTINGS.items() if issubclass(it.params, Filters)]
)
def test_every_listing_can_apply_every_filter_that_it_offers(board, name):
    filters = dict.fromkeys(Filters.model_fields.keys() - {"limit", "offset"}, "nothing") | {
        **{"metric": "fp32", "type": "gpu", "battery": True, "overrides": True},
        **{"since": "2026-01-01", "until": "2026-01-02"},
    }
    fields = LISTINGS[name].params.model_fields
    options = {option: value for option, value in filters.items() if option in fields}
    required = {option: "Plain" for option, field in fields.items() if field.is_required()}
    with suppress(NotFound):
        assert board.listing(name, **options | required) == []
