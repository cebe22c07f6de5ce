"""`clbench import` against a real database and a real server."""

import io
import json
import sys

import pytest

from clbench_aggregator import connect
from clbench_aggregator.importers import COLUMNS, MAX_FILE_BYTES, Batch, read
from clbench_schemas.report import Report
from tests.importers import samples
from tests.reports import report
from tests.servers import clbench, key, server  # noqa: F401


@pytest.fixture
def run(clbench, tmp_path):  # noqa: F811
    """Write the files into a folder and import it. Returns the status, rows and messages."""

    def run(*options, **files):
        folder = tmp_path / "somebodys-results"
        folder.mkdir(exist_ok=True)
        for name, text in files.items():
            (folder / name).write_text(text, "utf-8")
        target = () if "--server" in options else ("--db", tmp_path / "test.duckdb")
        status, out, err = clbench("import", folder, "--format", "json", *target, *options)
        return status, json.loads(out or "[]"), err

    return run


def outcomes(*texts):
    return [row["outcome"] for row in Batch(read(text.encode()) for text in texts).rows()]


def test_a_folder_is_stored_once_whatever_else_lies_in_it(run, tmp_path):
    metal = samples.GEEKBENCH.replace("OpenCL", "Metal")
    files = {"a": samples.CLPEAK, "b": "hello", "c": metal, "d": samples.CLINFO, ".git": "x"}
    status, rows, err = run("--origin", "A forum", **files)
    assert (status, err.splitlines()[-1]) == (1, "2 stored, 0 known, 1 skipped, 1 failed")
    assert "b: no result found" in err
    assert "c:7: skipped: this geekbench run used Metal" in err
    assert [tuple(row) for row in rows] == [COLUMNS, COLUMNS]

    database = connect(tmp_path / "test.duckdb")
    stored = database.report(rows[0]["report_id"])
    assert (stored.source, stored.tool_version, stored.origin) == ("clpeak", "1.x", "A forum")
    assert "somebody" not in stored.model_dump_json()
    (leader,) = before = database.leaderboard()
    assert (leader["model"], leader["source"]) == ("GeForce RTX 3060", "clpeak")
    assert leader["median"] == pytest.approx(12710.75)

    assert run()[2].endswith("0 stored, 2 known, 1 skipped, 1 failed\n")
    assert database.leaderboard() == before


def test_a_dry_run_lists_and_flags_but_makes_no_database(run, tmp_path):
    absurd = samples.CLPEAK.replace("12710.75", "912710000.75")
    status, (row,), err = run("--dry-run", a=absurd.replace("NVIDIA GeForce RTX 3060", "gfx1030"))
    assert (status, err) == (0, "1 would be stored, 0 known, 0 skipped, 0 failed\n")
    assert "fp32" in row["implausible"]
    assert not (tmp_path / "test.duckdb").exists()


def test_the_listing_follows_the_operators_aliases(run, tmp_path):
    run(a=samples.CLPEAK)
    connect(tmp_path / "test.duckdb").rebuild('[alias]\n"GeForce RTX 3060" = "GA106"')
    assert run()[1][0]["model"] == "GA106"


def test_through_a_server(run, server, monkeypatch):  # noqa: F811
    text = samples.CLPEAK.replace("RTX 3060", "RTX 3060 Imported")
    status, _, err = run("--server", server.url, a=text)
    assert (status, "admin token" in err) == (1, True)
    monkeypatch.setenv("CLBENCH_ADMIN_TOKEN", server.admin_token)
    _, (row,), _ = run("--server", server.url)
    assert server.connect().report(row["report_id"]).record.values() == row["metrics"]


def test_standard_input_and_inert_output(clbench, monkeypatch):  # noqa: F811
    text = samples.CLPEAK.replace("NVIDIA GeForce RTX 3060", "=cmd\x1b]0;x\x07\u202e")
    for form, shown in (("table", " =cmd"), ("csv", ",'=cmd")):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        status, out, _ = clbench("import", "-", "--dry-run", "--format", form)
        assert (status, shown in out) == (0, True)
        assert all(line.isprintable() for line in out.splitlines())


def test_unreadable_paths_are_named(clbench, tmp_path):  # noqa: F811
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    (tmp_path / "empty").touch()
    (tmp_path / "folder").mkdir()
    names = ("huge", "empty", "folder", "absent")
    status, _, err = clbench("import", *(tmp_path / name for name in names), "--dry-run")
    assert status == 1
    assert [line.partition(": ")[2] for line in err.splitlines()[:-1]] == [
        "over the limit of 64 MiB; split it",
        "the file is empty",
        "the folder holds no files",
        "cannot be read: No such file or directory",
    ]


def test_one_run_in_four_forms_is_stored_once_in_its_fullest():
    forms = (samples.CLPEAK_2_CSV, samples.CLPEAK_2, samples.CLPEAK_2_JSON, samples.CLPEAK_2_XML)
    assert outcomes(*forms) == ["known", "known", "new", "known"]
    entries = [read(text.encode()).entries[0] for text in forms]
    assert len({(entry.record.report_id, entry.machine) for entry in entries}) == 1


def test_a_figure_that_rounds_either_way_is_still_the_same_run():
    saved = samples.CLPEAK_2_JSON.replace("14.5702", "14.5650")
    for shown in ("14.56", "14.57"):
        assert outcomes(samples.CLPEAK_2.replace("14.57", shown), saved) == ["known", "new"]
    assert outcomes(samples.CLPEAK_2.replace("14.57", "14.58"), saved) == ["new", "new"]


def test_clpeak_1_saves_fewer_digits_than_it_prints():
    def text(best):
        return (
            "Device: Intel(R) Arc(TM) A770 Graphics\nDriver version : 31.0.101.5186 (Win64)\n"
            f"Single-precision compute (GFLOPS)\nfloat : {best}\nfloat16 : 9800.25\n"
            "Kernel launch latency : 34.75 us\n"
        )

    assert samples.record(text(13001.53)).report_id == samples.record(samples.CLPEAK_XML).report_id
    for best in (13001.45, 13001.55):
        assert outcomes(text(best), samples.CLPEAK_XML) == ["known", "new"]


def test_a_reply_that_quotes_part_of_a_result_is_no_second_vote():
    assert outcomes(samples.CLPEAK.partition("Integer")[0], samples.CLPEAK) == ["known", "new"]


def test_what_differs_is_kept_apart():
    assert set(
        outcomes(
            samples.CLPEAK,
            samples.CLPEAK.replace("4.56", "4.57"),
            samples.CLPEAK.replace("535.54.03", "535.54.04"),
            samples.CLINFO,
            samples.CLINFO.replace("OpenCL 3.0 NEO", "OpenCL 1.1 Other"),
        )
    ) == {"new"}


def test_a_file_is_one_machine():
    one, other = samples.CLPEAK, samples.CLPEAK.replace("4.56", "5.67")
    first, second = read((one + other).encode()).entries
    assert first.machine == second.machine != read(one.encode()).entries[0].machine


def test_an_id_never_changes_between_versions():
    assert str(samples.record(samples.CLPEAK).report_id) == "bfa86ea8-0ad7-50d9-8410-ef90fcdcf49a"


@pytest.mark.parametrize(
    "save",
    [json.dumps, lambda reports: "\n".join(map(json.dumps, reports))],
    ids=["array", "lines"],
)
def test_our_own_reports_come_back_unchecked_unless_known(run, tmp_path, save):
    known, new, broken = report(), report({"fp32": 900.0}), report(measured_at="soon")
    database = connect(tmp_path / "test.duckdb")
    database.submit(Report.model_validate(known), key(1))
    edited = known | {"results": report({"fp32": 5.0})["results"]}
    status, rows, err = run(a=save([edited, new | {"source": "clbench"}, broken]))
    assert (status, [row["outcome"] for row in rows]) == (1, ["known", "stored"])
    assert "not valid: measured_at" in err
    assert database.report(known["report_id"]).record.values() == pytest.approx({"fp32": 1000})
    stored = database.report(new["report_id"])
    assert stored.source == "clbench-import"
    assert stored.record.results[0].seconds == new["results"][0]["seconds"]
