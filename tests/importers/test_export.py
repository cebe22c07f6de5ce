"""Our CSV export, read back as written and as spreadsheets save it again."""

import csv
import io
from datetime import UTC, datetime

import pytest

from clbench_aggregator import connect
from clbench_aggregator.importers import read
from tests.importers.samples import SAMPLES, notes, rows
from tests.reports import report
from tests.servers import clbench, stored  # noqa: F401

HEADER = (
    "report_id,machine,source,measured_at,vendor,model,device_name,device_type,driver_stack,"
    "driver_version,os,metric,unit,value,status,flags"
)
FIRST = {
    "report_id": "0b0f6c0e-6f0e-4c3b-9d55-3d1f0d6f7a11",
    "machine": "ab12",
    "source": "clbench",
    "measured_at": "2027-01-25T15:00:00Z",
    "vendor": "AMD",
    "model": "gfx1151 (40 units)",
    "device_name": "gfx1151",
    "device_type": "gpu",
    "driver_stack": "amd-rocm",
    "driver_version": "3625.0",
    "metric": "fp32",
    "value": "12345.6789",
    "status": "ok",
}


def table(*changes, delimiter=","):
    """One row for each change to FIRST."""
    text = io.StringIO()
    writer = csv.DictWriter(text, HEADER.split(","), delimiter=delimiter)
    writer.writeheader()
    writer.writerows(FIRST | change for change in changes)
    return text.getvalue()


def entries(text):
    return read(text.encode()).entries


def test_rows_keep_their_identity_and_machines_but_are_never_checked():
    other = {"report_id": "1" + FIRST["report_id"][1:], "machine": "cd34", "source": "clpeak"}
    failure = {"metric": "fp16", "value": "", "status": "wrong_result"}
    text = table({"device_name": "'=gfx1151"}, other, failure, {"metric": "overall"})
    ours, theirs = rows(text)
    assert (ours["tool"], theirs["tool"]) == ("clbench-import", "clpeak")
    assert (ours["report_id"], ours["device_name"]) == (FIRST["report_id"], "=gfx1151")
    assert (ours["model"], ours["identifies"]) == ("gfx1151 (40 units)", "family")
    assert (ours["driver_stack"], ours["metrics"]) == ("amd-rocm", {"fp32": 12345.6789})
    one, two = entries(text)
    assert [result.status for result in one.record.results] == ["ok", "wrong_result"]
    assert len({one.machine, two.machine, "ab12"}) == 3
    assert notes(text) == []


@pytest.mark.parametrize(
    ("delimiter", "large", "small"),
    [
        (",", "12345.5", "5.125"),
        (",", "12,345.5", "5.125"),
        (",", "1.23455E+04", "5.125"),
        (";", "12345,5", "5,125"),
        (";", "12.345,5", "5,125"),
        (";", "12 345,5", "5,125"),
        ("\t", "12345,5", "5,125"),
    ],
)
def test_numbers_in_any_locale(delimiter, large, small):
    latency = {"metric": "launch_latency", "unit": "Âµs", "value": small}
    text = "Results\n\n" + table({"value": large}, latency, delimiter=delimiter)
    assert rows(text)[0]["metrics"] == {"fp32": 12345.5, "launch_latency": 5.125}


def test_the_column_settles_what_a_cell_leaves_open():
    text = table({"value": "12.345"}, {"metric": "fp64", "value": "0,5"}, delimiter=";")
    assert rows(text)[0]["metrics"] == {"fp32": 12345, "fp64": 0.5}


@pytest.mark.parametrize(
    "date",
    ["2027-01-25 15:00:00", "25.01.2027 15:00", "1/25/27 3:00 PM", "25/01/2027 15:00", "46412.625"],
)
def test_dates_in_any_locale(date):
    (entry,) = entries(table({"measured_at": date}))
    assert entry.record.measured_at == datetime(2027, 1, 25, 15, tzinfo=UTC)


@pytest.mark.parametrize(
    ("stack", "saved", "version"),
    [("nvidia", "390,3", "390.30"), ("amd-rocm", "3625", "3625.0"), ("pocl", "3,1", "3.1")],
)
def test_a_version_taken_for_a_number_is_restored(stack, saved, version):
    text = table({"driver_stack": stack, "driver_version": saved})
    assert rows(text)[0]["driver_version"] == version


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"value": "12,345"}, "may hold decimals or thousands"),
        ({"value": "#DIV/0!"}, "not a positive number"),
        ({"unit": "TFLOP/s"}, "not in GFLOP/s"),
        ({"metric": "fp128"}, "not a metric"),
        ({"report_id": "1.2E+31"}, "not a report id"),
        ({"measured_at": "02/01/2027 15:00"}, "may be day or month first"),
        ({"measured_at": "15:00"}, "not a date"),
        ({"driver_version": "23.01.2003"}, "turned the driver version into the date"),
    ],
)
def test_what_cannot_be_known_is_named_and_never_guessed(change, cause):
    text = table(change)
    assert any(line == 2 and cause in message for line, message in notes(text))
    for entry in entries(text):
        record = entry.record
        assert not (record.results and record.measured_at and record.device.driver_version)


def saved_again(text):
    """As a German spreadsheet saves it."""
    table = list(csv.DictReader(io.StringIO(text)))
    for row in table:
        row["value"] = row["value"].replace(".", ",")
        if row["measured_at"]:
            row["measured_at"] = f"{datetime.fromisoformat(row['measured_at']):%d.%m.%Y %H:%M}"
    saved = io.StringIO()
    writer = csv.DictWriter(saved, table[0], delimiter=";")
    writer.writeheader()
    writer.writerows(table)
    return saved.getvalue()


def test_the_round_trip_through_the_real_commands(clbench, tmp_path):  # noqa: F811
    def run(*arguments, db):
        return clbench(*arguments, "--db", tmp_path / db)

    def exported(db):
        found = csv.DictReader(io.StringIO(run("export", "-", db=db)[1]))
        kept = [key for key in found.fieldnames if key not in ("machine", "source", "licence")]
        return {(row["report_id"], row["metric"]): {key: row[key] for key in kept} for row in found}

    values = {"fp32": 1234.5, "launch_latency": 5.125, "fp16": "unsupported"}
    uploads = [report(values), report(values, {"name": '=A1; "µ"'})]
    connect(tmp_path / "first").add_imports(map(stored, uploads, (1, 2)))
    (tmp_path / "pastes").write_text("\n".join(text for text, _ in SAMPLES.values()), "utf-8")
    run("import", tmp_path / "pastes", "--origin", "A forum", db="first")
    written, saved = tmp_path / "written.csv", tmp_path / "saved.csv"
    run("export", written, db="first")
    saved.write_text(saved_again(written.read_text("utf-8-sig")), "cp1252", newline="")
    before = exported("first")
    count = len({report_id for report_id, _ in before})

    for file in (written, saved):
        assert (
            run("import", file, db="first")[2] == f"0 stored, {count} known, 0 skipped, 0 failed\n"
        )
        assert run("import", file, db=file.stem)[2].startswith(f"{count} stored")
        assert exported(file.stem) == {k: v for k, v in before.items() if "roofline" not in k[1]}
        sources = {row["source"] for row in connect(tmp_path / file.stem).leaderboard()}
        assert "clbench-import" in sources
        assert "clbench" not in sources
    assert exported("first") == before

    for option in ("--wide", "--samples"):
        other = tmp_path / f"other{option}.csv"
        run("export", other, option, db="first")
        status, _, err = run("import", other, db="first")
        assert (status, "without --wide or --samples" in err) == (1, True)
