import json
import random
import shlex

import numpy as np
import pytest
from scipy import stats

from clbench_aggregator import Invalid
from tests.stats.runs import fleet, run

SIX = range(6)
ODD_NAME = "Odd | *card* `x` $(id)"
REPORTS = [
    *fleet("Paired", "550.9", SIX),
    *fleet("Paired", "550.10", SIX, 0.95, kernel="6.9.1"),
    *fleet("Paired", "550.11", SIX, 0.95, kernel="6.9.1"),
    *fleet("Paired", "560.1", SIX, 1.05, kernel="6.9.1"),
    *fleet("Apart", "1.1", range(8)),
    *fleet("Apart", "1.2", [50], 0.9),
    *fleet("Apart", "1.3", range(10, 20), 0.7),
    # The newer version has many slow machines, but those that ran both did not change.
    *fleet("Mix", "1.1", range(4)),
    *fleet("Mix", "1.2", range(4)),
    *fleet("Mix", "1.2", range(10, 30), 0.9),
    # Other machines ran a version in between, and show nothing.
    *fleet("Skip", "1.1", SIX),
    *[run("Skip", "1.2", 10 + n, {"fp32": value}) for n, value in enumerate((88, 97, 108))],
    *fleet("Skip", "1.3", SIX, 0.95),
    # Here they show where the loss began.
    *fleet("Between", "1.1", SIX),
    *fleet("Between", "1.2", range(10, 16), 0.7),
    *fleet("Between", "1.3", SIX, 0.7),
    *fleet("Systems", "1.1", SIX),
    *fleet("Systems", "1.2", SIX, 0.85, os="windows"),
    *fleet("Stacks", "1.1", SIX),
    *fleet("Stacks", "1.2", SIX, 0.5, platform="clvk"),
    *fleet("Unordered", "1.1", SIX),
    *fleet("Unordered", "nightly", SIX, 0.5),
    *fleet("Thin", "1.1", range(2)),
    *fleet("Thin", "1.2", range(2), 0.5),
    *fleet("Clock", "1.1", SIX, clock_mhz=1000),
    *fleet("Clock", "1.2", SIX, clock_mhz=750),
    *fleet(ODD_NAME, "1.1", SIX, metric="launch_latency"),
    *fleet(ODD_NAME, "1.2", SIX, 2, metric="launch_latency"),
    # Three pairs cannot show their own spread, but the cohorts bound it.
    *fleet("Few", "1.1", range(30)),
    *fleet("Few", "1.2", range(27, 60), 0.7),
]


@pytest.fixture(scope="module")
def found(data):
    return data.regressions()


def logs(model, version):
    return np.log(
        [
            item.record.results[0].value
            for item in REPORTS
            if (item.record.device.name, item.record.device.driver_version) == (model, version)
        ]
    )


def of(rows, model):
    [row] = [row for row in rows if row["model"] == model]
    return row


def test_exactly_the_true_losses_are_found_between_the_right_versions(found):
    assert {(r["model"], r["from_version"], r["to_version"], r["paired"]) for r in found} == {
        ("Paired", "550.9", "550.10", True),
        ("Apart", "1.1", "1.3", False),
        ("Skip", "1.1", "1.3", True),
        ("Between", "1.1", "1.2", False),
        ("Few", "1.1", "1.2", True),
        (ODD_NAME, "1.1", "1.2", True),
    }
    assert [row["change"] for row in found] == sorted(row["change"] for row in found)
    assert of(found, "Paired")["also_changed"] == "kernel 6.8.0 to 6.9.1"
    assert of(found, "Apart")["also_changed"] is None
    assert of(found, "Few")["q_value"] < 1e-6


def test_a_time_that_doubles_is_half_the_speed(found):
    row = of(found, ODD_NAME)
    assert row["change"] == pytest.approx(-0.5, abs=0.01)
    assert row["to_value"] / row["from_value"] == pytest.approx(2, abs=0.03)


def test_sizes_and_intervals_are_scipys(data, found):
    tests = {
        "Paired": stats.ttest_rel(logs("Paired", "550.10"), logs("Paired", "550.9")),
        "Apart": stats.ttest_ind(logs("Apart", "1.3"), logs("Apart", "1.1"), equal_var=False),
    }
    for model, test in tests.items():
        row = of(found, model)
        assert [row["low"], row["high"]] == pytest.approx(np.expm1(test.confidence_interval()))
    assert (of(found, "Paired")["machines"], of(found, "Apart")["machines"]) == (6, 18)


def test_false_discoveries_are_controlled_over_all_that_the_filters_select(data, found):
    [alone] = data.regressions(model="Apart")
    test = stats.ttest_ind(logs("Apart", "1.3"), logs("Apart", "1.1"), equal_var=False)
    assert alone["q_value"] == pytest.approx(test.pvalue, rel=1e-6, abs=0)
    with data, data.backend() as backend, backend.database.reading() as db:
        kept = db.sql(
            """SELECT p_value FROM derived.changes JOIN metrics USING (metric_id)
               WHERE (log_ratio > 0) = lower_is_better"""
        ).fetchnumpy()["p_value"]
        tested = sum(row["tested"] for row in data.coverage())
    adjusted = stats.false_discovery_control([*kept, *[1.0] * (tested - len(kept))])
    for row in found:
        assert np.isclose(adjusted, row["q_value"], atol=0).any()


def test_options_narrow_and_widen_it(data):
    with data:
        both = data.regressions(model="Paired", improvements=True)
        assert [(r["to_version"], r["change"] > 0) for r in both] == [
            ("550.10", False),
            ("560.1", True),
        ]
        assert [r["model"] for r in data.regressions(driver="550.10", os="Linux")] == ["Paired"]
        assert [r["model"] for r in data.regressions(min_change=0.4)] == [ODD_NAME]
        assert data.regressions(since="2027-01-03") == data.regressions(os="windows") == []
        assert data.regressions(until="2027-01-02", offset=1, limit=2) == data.regressions()[1:3]
        with pytest.raises(Invalid, match="battery"):
            data.regressions(battery=True)


def test_too_little_data_is_said(data, clbench):
    code, out, err = clbench(
        "regressions", "--db", data.path, "--model", "Thin", "--format", "json"
    )
    assert (code, json.loads(out)) == (0, [])
    assert "too little data" in err
    row = of(data.coverage(), "Apart")
    assert (row["tested"], row["too_little_data"]) == (1, 1)


def test_the_bug_report_has_versions_figures_and_a_command(data, clbench, found):
    _, out, _ = clbench("regressions", "--db", data.path, "--bug-report")
    reports = out.split("\n---\n")
    assert len(reports) == len(found)
    [text] = [text for text in reports if "# Paired: fp32 is" in text]
    assert "| Driver version | 550.9 | 550.10 |" in text
    assert f"| {of(found, 'Paired')['change']:+.1%} |" in text
    assert "kernel 6.8.0 to 6.9.1" in text
    command = next(line for line in reports[0].splitlines() if line.startswith("    "))
    assert shlex.split(command)[:5] == [
        "clbench-submit",
        "--device",
        ODD_NAME,
        "--only",
        "launch_latency",
    ]
    assert r"Odd \| \*card\*" in reports[0]


def test_any_order_of_arrival_gives_the_same_listing(database, found):
    shuffled = random.Random(1).sample(REPORTS, len(REPORTS))
    for start in range(0, len(shuffled), 100):
        database.add_imports(shuffled[start : start + 100])
        again = database.regressions()
    assert again == found
