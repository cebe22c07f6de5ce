import json
from pathlib import Path

import pytest
from pydantic import ValidationError

from clbench_schemas.catalogue import GROUPS, select
from clbench_schemas.home import home
from clbench_schemas.peak import estimated_peak
from clbench_schemas.report import Device, Record, Report, Result
from tests.reports import report, result


def parse(data):
    return Report.model_validate_json(json.dumps(data))


def test_a_value_comes_from_the_median_sample():
    rate = Result(metric="fp32", status="ok", work=1e10, seconds=[0.5, 0.01, 0.01])
    time = Result(metric="mem_latency", status="ok", work=1000, seconds=[1e-4])
    assert rate.value == pytest.approx(1000)
    assert time.value == pytest.approx(100)


def test_an_uploaded_value_is_never_believed():
    data = report(results=[result("fp32", 10) | {"value": 1e6}])
    assert parse(data).values() == {"fp32": pytest.approx(10)}


@pytest.mark.parametrize(
    "change",
    [
        {"seconds": [0]},
        {"seconds": [float("nan")]},
        {"seconds": []},
        {"work": float("inf")},
        {"work": None},
        {"work": True},
        {"status": "wrong_result"},
        {"printed": 5},
        {"metric": "overall"},
        {"metric": "roofline_fp32"},
        {"newer": float("nan")},
        {"newer": "x" * 513},
        {"newer": json.loads("[" * 9 + "]" * 9)},
    ],
)
def test_a_bad_result_is_refused_by_field(change):
    with pytest.raises(ValidationError) as caught:
        parse(report(results=[result("fp32", 10) | change]))
    assert caught.value.errors()[0]["loc"][0] == "results"


def test_a_metric_appears_once():
    with pytest.raises(ValidationError, match="fp32 appears twice"):
        parse(report(results=[result("fp32", 10)] * 2))


def test_a_newer_clients_fields_are_kept_but_not_ranked():
    parsed = parse(report(results=[result("fp32", 1) | {"metric": "fp4"}], fan={"rpm": 900}))
    assert parsed.values() == {}
    assert json.loads(parsed.to_json())["fan"] == {"rpm": 900}


def test_zero_megahertz_is_unknown():
    assert parse(report(device={"clock_mhz": 0})).device.clock_mhz is None


def test_a_stored_record_may_hold_only_printed_values():
    data = report(results=[{"metric": "fp32", "status": "ok", "printed": 7.5}], host={})
    assert Record.model_validate(data).values() == {"fp32": 7.5}


def test_the_overall_score_needs_every_workload():
    values = dict.fromkeys(GROUPS["workload"], 1.0) | {"fft": 512.0}
    assert parse(report(values)).values()["overall"] == pytest.approx(2)
    assert "overall" not in parse(report(values | {"sobel": "crashed"})).values()


@pytest.mark.parametrize(("last", "drifting"), [(950, False), (850, True), (1200, False)])
def test_drift(last, drifting):
    assert parse(report({"fp32": 1000}, repeat=result("fp32", last))).drifting is drifting


def test_one_stray_sample_is_not_noise():
    steady = Result(metric="fp32", status="ok", work=1, seconds=[1, 1, 1, 1, 9])
    unsettled = Result(metric="fp32", status="ok", work=1, seconds=[1, 1.1, 1.2, 1.3, 1.4])
    assert (steady.noisy, unsettled.noisy) == (False, True)


def test_selecting_metrics():
    assert select(["stream_dot", "matrix"]) == [*GROUPS["matrix"], "stream_dot"]
    assert "sgemm" in set(select(full=True)) - set(select())
    with pytest.raises(ValueError, match="fp33"):
        select(["fp33"])


def test_a_peak_needs_credible_facts():
    h100 = Device(type="gpu", compute_capability="9.0", compute_units=132, clock_mhz=1980)
    assert estimated_peak(h100, "fp32") == pytest.approx(66908, rel=1e-4)
    assert estimated_peak(h100.model_copy(update={"clock_mhz": 1}), "fp32") is None


def test_a_tilde_that_no_shell_expanded_is_the_users_folder(monkeypatch):
    monkeypatch.setenv("CLBENCH_HOME", "~/results")
    assert home() == Path.home() / "results"
