import lzma
import shutil
from concurrent.futures import ThreadPoolExecutor
from concurrent.futures import wait as wait_for
from pathlib import Path

import duckdb
import pytest

from clbench_aggregator import Conflict, Invalid, NotFound, Unavailable, connect
from clbench_aggregator.store import migrate
from tests.reports import report
from tests.servers import stored

# A file as each format version wrote it, log and all, when killed after its last upload.
SAMPLES = Path(__file__).parent / "formats"


def unpack(version, folder):
    for packed in (SAMPLES / str(version)).iterdir():
        (folder / packed.stem).write_bytes(lzma.decompress(packed.read_bytes()))
    return folder / "sample.duckdb"


@pytest.mark.parametrize("version", range(1, len(migrate.SCRIPTS) + 1))
def test_every_format_version_opens_whole(version, tmp_path):
    with connect(unpack(version, tmp_path)) as database:
        [row] = database.leaderboard()
        assert (row["median"], row["machines"], row["excluded"]) == (pytest.approx(1002.5), 6, 1)
        [flag] = database.outliers()
        record = database.report(flag["report_id"]).record
        assert (len(record.results[0].seconds), record.later) == (5, {"kept": True})
        assert [entry["reason"] for entry in database.moderation_log()] == ["made up"]
        assert database.add_imports([stored(report(), "new")]) == [True]


def test_migrations_apply_all_together_or_not_at_all(tmp_path, monkeypatch):
    path, scripts = unpack(1, tmp_path), [*migrate.SCRIPTS, "CREATE TABLE added (n INTEGER)"]
    monkeypatch.setattr(migrate, "SCRIPTS", [*scripts, "SELECT error('broken')"])
    with pytest.raises(Unavailable, match="broken"):
        connect(path).leaderboard()
    monkeypatch.setattr(migrate, "SCRIPTS", scripts)
    assert len(connect(path).leaderboard()) == 1

    monkeypatch.undo()
    before = path.read_bytes()
    with pytest.raises(Invalid, match="Upgrade clbench"):
        connect(path).leaderboard()
    assert path.read_bytes() == before


def test_other_files_are_refused_untouched(tmp_path):
    duckdb.connect(tmp_path / "foreign.duckdb").execute("CREATE TABLE mine (n INTEGER)").close()
    (tmp_path / "results.csv").write_text("a,b\n1,2\n")
    for name, cause in [("foreign.duckdb", "not a clbench"), ("results.csv", "Cannot open")]:
        before = (tmp_path / name).read_bytes()
        with pytest.raises((Invalid, Unavailable), match=cause):
            connect(tmp_path / name).add_imports([stored(report(), 0)])
        assert (tmp_path / name).read_bytes() == before
    with pytest.raises(NotFound):
        connect(tmp_path / "typo.duckdb").leaderboard()
    with pytest.raises(Invalid, match="folder"):
        connect(tmp_path).leaderboard()
    assert not list(tmp_path.glob("typo*"))


def test_a_crash_before_indexing_leaves_nothing_stale(database, tmp_path):
    database.add_imports([stored(report(), 0)])
    database.leaderboard()
    database.add_imports([stored(report(), 1), stored(report(device={"clock_mhz": 1100}), 2)])
    (tmp_path / "crashed").mkdir()
    for file in tmp_path.glob("test.duckdb*"):
        shutil.copy(file, tmp_path / "crashed")
    assert connect(tmp_path / "crashed" / "test.duckdb").leaderboard()[0]["machines"] == 3


def test_a_second_command_waits_for_the_first(tmp_path):
    path = tmp_path / 'it\'s a "name".db'
    with ThreadPoolExecutor(1) as other:
        with connect(path) as first:
            first.add_imports([stored(report(), 0)])
            second = other.submit(connect(path).leaderboard)
            assert not wait_for([second], timeout=0.2).done
            with pytest.raises(Unavailable, match="already open"):
                connect(path).leaderboard()
            first.backup(tmp_path / "copy's.duckdb")
            with pytest.raises(Conflict):
                first.backup(path)
        assert second.result() == connect(tmp_path / "copy's.duckdb").leaderboard() != []
