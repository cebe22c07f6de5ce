"""Charts draw whatever figures a valid report can hold, inside their frame."""

from xml.etree import ElementTree

from hypothesis import given
from hypothesis import strategies as st

from clbench_aggregator.web import charts
from clbench_schemas.report import Result

values = st.floats(1e-12, 1e24) | st.floats(100, 101)


def drawn(svg, tag):
    return ElementTree.fromstring(svg).findall(f".//{{*}}{tag}")


def assert_inside(circles):
    for circle in circles:
        assert 0 <= float(circle.get("cx")) <= charts.WIDTH
        assert 0 <= float(circle.get("cy")) <= charts.HEIGHT


@given(st.lists(values, min_size=1, max_size=40))
def test_a_histogram_counts_every_machine(votes):
    tips = drawn(charts.distribution(votes, "GB/s"), "title")
    assert sum(int(tip.text.split()[0]) for tip in tips) == len(votes)


@given(st.lists(st.tuples(st.floats(0, 1e24, exclude_min=True), values), min_size=1, max_size=8))
def test_a_curve_has_every_point(points):
    result = Result(
        metric="latency_curve", status="ok", points=[{"x": x, "printed": y} for x, y in points]
    )
    circles = drawn(charts.curves([result]), "circle")
    assert len(circles) == len(points)
    assert_inside(circles)


@given(st.lists(st.tuples(st.none() | st.text(), values), min_size=1, max_size=10))
def test_a_history_has_every_version_whatever_its_name(versions):
    shared = {"unit": "ns", "source": "clbench", "driver_stack": "pocl", "provisional": False}
    rows = [
        shared | {"driver_version": name, "machines": 3, "median": y, "q1": 0.9 * y, "q3": y}
        for name, y in versions
    ]
    circles = drawn(charts.drivers(rows, ()), "circle")
    assert len(circles) == len(rows)
    assert_inside(circles)
