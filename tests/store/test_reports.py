import pytest

from clbench_aggregator import Conflict, Forbidden, Invalid, NotFound, Unauthorised, Withdrawn
from clbench_schemas.report import Report
from tests.reports import report
from tests.servers import key, stored

ALIAS = '[alias]\n"Quadro M1000M" = "Renamed"\n'


def upload(*values, **fields):
    return Report.model_validate(report(*values, **fields))


def count(database, table):
    with database.backend() as local, local.database.reading() as db:
        return db.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def test_a_report_comes_back_whole(database):
    fields = report(device={"name": "Nul\0 ünï", "novel": [1, {"a": 2.5}]}, later={"x": "y"})
    points = [{"x": 1024, "work": 1e9, "seconds": [0.1, 0.2]}]
    fields["results"] += [
        {"metric": "bandwidth_curve", "status": "ok", "points": points},
        {"metric": "from_the_future", "status": "ok", "work": 3.0, "seconds": [0.5]},
    ]
    sent = Report.model_validate(fields)
    database.submit(sent, key(0))
    back = database.report(sent.report_id)
    assert (back.record.to_json(), back.source) == (sent.to_json(), "clbench")
    assert key(0) not in back.model_dump_json()
    assert [row["metric"] for row in database.leaderboard(metric="all")] == ["fp32"]


def test_an_id_is_stored_once_and_only_its_key_erases_it(database):
    sent = upload()
    database.submit(sent, key(0))
    database.submit(sent, key(0))
    with pytest.raises(Conflict):
        database.submit(sent, key(1))
    with pytest.raises(Conflict):
        database.submit(upload({"fp32": 5}, report_id=sent.report_id), key(0))
    with pytest.raises(Forbidden):
        database.withdraw(sent.report_id, key(1))
    with pytest.raises(Unauthorised):
        database.submit(upload(), "short")
    assert database.leaderboard()[0]["runs"] == 1

    database.withdraw(sent.report_id, key(0))
    with pytest.raises(Withdrawn):
        database.submit(sent, key(0))
    with pytest.raises(NotFound):
        database.report(sent.report_id)
    assert database.leaderboard() == []
    tables = ("bodies", "devices", "results", "derived.pools", "derived.cohort_stats")
    assert [count(database, table) for table in tables] == [0] * len(tables)

    again = upload()
    database.submit(again, key(0))
    assert database.report(again.report_id).record.device.name == sent.device.name


def test_imports_say_which_were_new(database):
    first, second = stored(report(), 0), stored(report(), 1)
    assert database.add_imports([first, first]) == [True, False]
    assert database.add_imports(iter([second, first])) == [True, False]


def test_hiding_is_logged_reversible_and_covers_later_uploads(database):
    first, second = stored(report(), "spam"), stored(report(), "spam")
    one = str(first.record.report_id)
    database.add_imports([first, stored(report(), "honest")])
    assert database.hide(one.upper(), "made up") == 1
    assert database.hide(first.machine, "all made up") == 0
    database.add_imports([second])
    assert database.leaderboard()[0]["runs"] == 1
    with pytest.raises(NotFound):
        database.report(second.record.report_id)
    assert database.unhide(first.machine, "only the first") == 1
    assert database.leaderboard()[0]["runs"] == 2
    with pytest.raises(NotFound):
        database.hide("nobody", "typo")
    with pytest.raises(Invalid, match="reason"):
        database.unhide(one, " ")
    log = [(entry["action"], entry["target"]) for entry in database.moderation_log()]
    assert log == [("hide", one), ("hide", first.machine), ("unhide", first.machine)]


def test_rebuild_applies_the_operators_rules_and_keeps_them(database):
    database.add_imports([stored(report(), 0), stored(report(device={"name": "Other"}), 0)])
    assert database.rebuild() == 0
    with pytest.raises(Invalid):
        database.rebuild("not toml")
    assert database.rebuild(ALIAS) == 1
    assert database.submit(upload(), key(1)).model == "Renamed"
    rows = database.leaderboard(sort="model")
    assert [(row["model"], row["machines"]) for row in rows] == [("Other", 1), ("Renamed", 2)]
    assert database.rebuild("") == 2


def test_a_receipt_gives_standing_flags_and_a_faster_driver(database):
    def on(driver, value):
        return report({"fp32": value, "launch_latency": 5000 / value}, {"driver_version": driver})

    database.add_imports(
        [stored(on("550.1", 1000), n) for n in range(6)]
        + [stored(on("560.1", 700), n) for n in range(6, 11)]
    )
    slow = database.submit(Report.model_validate(on("560.1", 705)), key("a"))
    assert slow.flags == []
    assert [(s.machines, s.faster_driver) for s in slow.standings] == [(11, "nvidia 550.1")] * 2
    assert [s.faster_median for s in slow.standings] == pytest.approx([1000, 5])

    odd = database.submit(Report.model_validate(on("550.1", 700)), key("b"))
    assert [(f.metric, f.flag) for f in odd.flags] == [
        ("fp32", "outlier"),
        ("launch_latency", "outlier"),
    ]
    assert [s.faster_driver for s in odd.standings] == [None, None]
    assert [f.flag for f in database.submit(upload({"fp32": 9e7}), key("c")).flags] == [
        "implausible"
    ]


@pytest.mark.parametrize("place", [1, 1234, 2999])
def test_one_odd_report_among_thousands_keeps_its_reason_and_its_gaps(database, place):
    items = [stored(report(), n) for n in range(3000)]
    items[place] = stored(report({"fp32": 1e9, "fp64": "crashed"}), "odd")
    database.add_imports(items)
    [flag] = database.outliers()
    assert (flag["flag"], flag["value"]) == ("implausible", pytest.approx(1e9))
    assert "could reach" in flag["reason"]
    [failed] = database.runs(metric="fp64", report=flag["report_id"])
    assert (failed["status"], failed["value"]) == ("crashed", None)


def test_a_report_of_unknown_metrics_alone_is_stored(database):
    sent = report(results=[{"metric": "later", "status": "ok", "work": 1.0, "seconds": [1.0]}])
    assert database.add_imports([stored(sent, 0)]) == [True]
    assert [row["report_id"] for row in database.runs()] == [sent["report_id"]]
