import codecs
import csv
import io
import json

import duckdb
import pandas as pd
import pytest

from clbench_aggregator import Unavailable
from clbench_aggregator.export import formats, tables
from tests.export.conftest import NAMES

FIRST_COLUMNS = (
    "report_id,machine,source,measured_at,vendor,model,device_name,device_type,driver_stack,"
    "driver_version,os,metric,unit,value,status,flags,"
)
TEXT = {"driver_version": str, "tool_version": str}


@pytest.fixture
def export(data, clbench, tmp_path):
    def run(name, *options):
        assert clbench("export", tmp_path / name, "--db", data.path, *options) == (0, "", "")
        return tmp_path / name

    return run


def test_the_leaderboard_can_be_recomputed_from_the_csv_alone(data, export):
    results = pd.read_csv(export("all.csv"), dtype=TEXT)
    results["model"] = results["model"].str.removeprefix("'")
    counted = results[results["value"].notna() & results["flags"].isna()]
    for by, extra in (("model", []), ("driver", ["driver_version"])):
        pool = ["metric", "vendor", "model", "driver_stack", *extra, "source", "tool_version"]
        votes = counted.groupby([*pool, "machine"], dropna=False)["value"].median()
        table = votes.groupby(pool, dropna=False).describe().reset_index()
        table["unchecked"], table["provisional"] = table["source"] != "clbench", table["count"] < 3
        table["worse"] = table["50%"].where(table["metric"] == "launch_latency", -table["50%"])
        row_per = ["metric", "model", *(["driver_stack", *extra] if extra else [])]
        best = table.sort_values(["unchecked", "provisional", "worse"]).drop_duplicates(row_per)
        ours = best.sort_values(["worse", "model", "driver_stack", *extra])
        for metric, rows in ours.groupby("metric"):
            theirs = data.leaderboard(metric=metric, by=by)
            assert [(r["model"], r["driver_stack"], r["machines"]) for r in theirs] == list(
                zip(rows["model"], rows["driver_stack"], rows["count"], strict=True)
            )
            figures = sorted([r["median"], r["q1"], r["q3"], r["machines"]] for r in theirs)
            mine = sorted(rows[["50%", "25%", "75%", "count"]].to_numpy().tolist())
            assert mine == [pytest.approx(row, rel=1e-12) for row in figures]
    assert set(results["flags"].dropna()) == {
        "outlier",
        "implausible",
        "unknown_suite",
        "identity_override",
    }


def test_every_format_holds_the_same_rows_for_pandas_and_duckdb(export, exported):
    path = export("all.csv")
    assert path.read_bytes().startswith(codecs.BOM_UTF8 + FIRST_COLUMNS.encode())
    parquet, lines = export("all.parquet"), export("all.JSONL")
    frames = [
        pd.read_csv(path, dtype=TEXT, parse_dates=["measured_at"]),
        duckdb.read_csv(str(path), dtype={"driver_version": "VARCHAR"}).df(),
        pd.read_parquet(parquet),
        pd.DataFrame(map(json.loads, lines.read_bytes().splitlines())),
    ]
    truth = [
        (str(item.record.report_id), result.metric, result.status, result.value or 0)
        for item in exported
        for result in item.record.results
        if result.metric != "from_the_future"
    ]
    for frame in frames:
        rows = frame[["report_id", "metric", "status", "value"]].fillna({"value": 0})
        found = sorted((str(a), b, c, d) for a, b, c, d in rows.itertuples(index=False))
        assert found == [(*row[:3], pytest.approx(row[3])) for row in sorted(truth)]
        assert NAMES["foreign"] in set(frame["device_name"])
        assert {"550.9", "550.10"} <= set(frame["driver_version"])
        assert "µs" in set(frame["unit"])
        assert pd.to_datetime(frame["measured_at"], utc=True)[0] == pd.Timestamp(
            "2026-11-02T15:00Z"
        )
        terms = frame.groupby("source")[["licence", "origin"]].first().fillna("")
        assert terms.to_numpy().tolist() == [["CC0-1.0", ""], ["", "A forum, CC-BY"]]
    assert all(NAMES["formula"] in set(frame["device_name"]) for frame in frames[2:])


def test_text_stays_text_in_a_spreadsheet_and_a_terminal(data, clbench):
    code, out, _ = clbench("export", "-", "--db", data.path, "--search", "hyperlink")
    assert code == 0
    assert out.startswith(FIRST_COLUMNS)
    assert all(line.isprintable() for line in out.split("\n"))
    for row in csv.DictReader(io.StringIO(out)):
        assert row["device_name"] == '\' =HYPERLINK("x"),  <b>  [2J'
        assert row["model"].startswith("'=")
    assert out.count("\n") == 1 + 24 * 5


def test_filters_and_pages_hold_across_pieces(export, monkeypatch):
    whole = export("all.csv").read_text("utf-8").splitlines()
    monkeypatch.setattr(tables, "REPORTS_AT_ONCE", {"results": 20, "wide": 30})
    assert export("all.csv").read_text("utf-8").splitlines() == whole
    page = export("page.csv", "--offset", "150", "--limit", "70").read_text("utf-8")
    assert page.splitlines() == [whole[0], *whole[151:221]]
    options = ("--metric", "fp32", "--os", "windows", "--driver", "550.10", "--since", "2026-12-01")
    frame = pd.read_parquet(export("some.parquet", *options))
    assert frame.groupby(["metric", "os", "driver_version"]).size().to_dict() == {
        ("fp32", "windows", "550.10"): 24
    }


def test_wide_has_a_row_per_report_and_only_figures_that_count(export, exported):
    frame = pd.read_parquet(export("wide.parquet", "--wide"))
    assert list(frame["report_id"]) == [str(item.record.report_id) for item in exported]
    assert frame["fp32"][0] == exported[0].record.values()["fp32"]
    assert frame["flags"][0] == "fp64:crashed"
    assert frame["flags"][21] == "fp32:outlier"
    assert frame["fp32"].isna()[21]
    assert frame["mem_read"].notna()[21]


def test_samples_give_back_each_value_and_every_curve(export):
    samples = pd.read_parquet(export("samples.parquet", "--samples"))
    results = pd.read_parquet(export("all.parquet")).dropna(subset="value")
    keys = ["report_id", "metric"]
    medians = samples[samples["x"].isna()].groupby(keys)["value"].median()
    assert medians.to_dict() == pytest.approx(results.set_index(keys)["value"].to_dict())
    curve = samples[samples["metric"] == "bandwidth_curve"]
    assert curve[["x", "sample", "value"]].to_numpy().tolist() == [
        [1, 1, 100], [1, 2, 50], [2, 1, 50], [2, 2, 25]
    ]  # fmt: skip


@pytest.mark.parametrize("shape", [{}, {"wide": True}, {"samples": True}])
def test_an_export_of_nothing_still_has_the_columns_of_the_guide(data, export, shape):
    guide = [row["column"] for row in data.columns(**shape)]
    options = ["--since", "2100-01-01", *(f"--{name}" for name in shape)]
    assert export("none.csv", "--no-bom", *options).read_text() == ",".join(guide) + "\n"
    assert list(pd.read_parquet(export("none.parquet", *options)).columns) == guide


def test_partitions_are_read_as_one_table(export):
    folder = export("by [month]", "--partition-by", "month")
    assert {"month=2026-11", "month=2026-12"} < {path.name for path in folder.iterdir()}
    parts = pd.concat(map(pd.read_parquet, folder.glob("*/*.parquet")))
    assert len(parts) == len(pd.read_parquet(export("all.parquet")))
    fp32 = pd.read_parquet(
        export("metrics", "--partition-by", "metric"), filters=[("metric", "=", "fp32")]
    )
    assert len(fp32) == (parts["metric"] == "fp32").sum()


def test_a_failure_leaves_the_old_file_and_nothing_else(data, clbench, tmp_path, monkeypatch):
    def fail(batch):
        raise Unavailable("The disk is full.")

    monkeypatch.setattr(formats, "_csv", fail)
    (tmp_path / "old.csv").write_text("old")
    for name in ("old.csv", "new.csv"):
        code, _, err = clbench("export", tmp_path / name, "--db", data.path)
        assert (code, "disk is full" in err) == (1, True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old.csv": "old"}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["a.xlsx"], "must end in .csv"),
        (["nowhere/a.csv"], "no folder"),
        (["a.csv", "--wide", "--samples"], "not both"),
        ([".", "--partition-by", "month"], "exists already"),
        (["a", "--partition-by", "metric", "--wide"], "Partition by month"),
        (["-", "--partition-by", "month"], "new folder"),
    ],
)
def test_mistakes_are_explained(data, clbench, tmp_path, monkeypatch, arguments, words):
    monkeypatch.chdir(tmp_path)
    code, _, err = clbench("export", *arguments, "--db", data.path)
    assert (code, words in err, list(tmp_path.iterdir())) == (1, True, [])
