"""What each page says, from a real server."""

import csv
import io
from urllib.parse import urlsplit

import httpx
import pytest

from clbench_aggregator.web.frame import ROWS_SHOWN
from clbench_schemas.catalogue import METRICS
from tests.reports import report
from tests.servers import key, serving
from tests.web.site import QUADRO, link, page, text, texts


def download(site, address):
    return list(csv.DictReader(io.StringIO(site.http.get(address).content.decode("utf-8-sig"))))


def test_the_leaderboard_ranks_and_marks_its_rows(site):
    first, _, third = page(site, "/").select("tbody tr")[:3]
    assert texts(first, ".name, .tag, .value") == [
        *("Radeon RX 570", "provisional", "unchecked: clpeak", "5,134")
    ]
    assert first.rect["width"] == "100.00%"
    [row] = site.http.get("/api/v1/leaderboard?search=quadro").json()
    assert texts(third, ".name, .tag, .machines") == ["Quadro M1000M", "8 machines"]
    places = [third.line["x1"], third.rect["width"], third.line["x2"]]
    assert places == [f"{row[name] / 5134:.2%}" for name in ("q1", "median", "q3")]


@pytest.mark.parametrize(
    "query", ["", "offset=50", "search=acme+1&sort=model", "by=driver&metric=mem_read&os=linux"]
)
def test_the_csv_holds_exactly_the_rows_shown(site, query):
    shown = page(site, f"/?{query}")
    rows = download(site, link(shown, "CSV of these rows"))
    assert [row["rank"] for row in rows] == texts(shown, "td.rank") != []
    # A name that a spreadsheet would run has a quote before it.
    assert [row["model"].lstrip("'") for row in rows] == texts(shown, "tbody .name")
    assert not any(cell.startswith("=") for row in rows for cell in row.values())


def test_pages_of_rows_join_up_and_keep_their_filters(site):
    first = page(site, "/?sort=model&type=gpu")
    second = page(site, first.select_one("[rel=next]")["href"])
    names = texts(first, "tbody .name") + texts(second, "tbody .name")
    assert names == [row["model"] for row in site.http.get("/api/v1/leaderboard?sort=model").json()]
    assert len(names) > ROWS_SHOWN
    assert second.select_one("[rel=prev]")["href"] == "/?sort=model&type=gpu"
    assert not second.select("[rel=next]")


def test_a_model_has_its_drivers_curves_and_capabilities(site):
    shown = page(site, QUADRO)
    assert texts(shown, "figure h3") == [
        *("Distribution", "Drivers over time", "Roofline", "Cache bandwidth")
    ]
    machines = [int(tip.split()[0]) for tip in texts(shown, ".histbar title")]
    assert sum(machines) == 8
    versions = [tip.split(":")[0] for tip in texts(shown, ".versions .dots title")]
    assert versions == ["535.9", "550.10", "560.1"]
    [marked] = shown.select("circle.regressed")
    assert text(marked.parent).startswith("560.1")
    tiles = dict(zip(texts(shown, ".tiles h2"), texts(shown, ".tiles .big"), strict=True))
    assert tiles["Rank"] == "3 of 53 models"
    assert tiles["Fastest driver"] in ("nvidia 535.9", "nvidia 550.10")
    assert "2 GiB" in texts(shown, ".facts dd")


def test_a_model_without_figures_still_has_a_page(site):
    assert "No result counts" in text(page(site, "/model?model=Radeon+VII").main)


def test_a_report_stands_among_its_peers_with_its_flags_in_words(site):
    shown = page(site, site.troubled)
    flags, failures = texts(shown, ".notice.bad")
    assert "FP32 is an outlier. 300 GFLOP/s is below" in flags
    assert "FP64: crashed" in failures
    assert text(shown.select_one("#fp32 .standing")).endswith("beats 0%")
    # A shorter time is a gain: 4.5 against a median of 5.3.
    assert text(shown.select_one("#launch_latency .standing")) == "+17.8% vs median · beats 100%"
    assert texts(shown, "#fp32 dd")[0] == "300 · 300 · 300 · 299 · 301"


def test_a_report_from_a_newer_client_is_shown_and_explained(site):
    shown = page(site, site.odd)
    for words in (
        "newer than this server",
        "slowed down",
        "unknown to this server: from_the_future",
    ):
        assert words in text(shown.main)
    assert texts(shown, "figure h3") == ["Roofline"]
    assert "No result counts" in text(page(site, link(shown, "All results of this model")))
    assert page(site, link(shown.main, "Compare") + f"&b={site.troubled}").select(".tiles")


def test_a_regression_leads_to_the_two_versions_side_by_side(site):
    [row] = page(site, "/regressions").select("tbody tr")
    assert text(row.select_one(".worse")) == "\N{MINUS SIGN}20.0%"
    compared = page(site, link(row, "550.10 → 560.1"))
    assert "B is slower" in text(compared.select(".pair tbody tr")[1])
    assert "cl_khr_fp16 no yes" in [" ".join(texts(r, "td")) for r in compared.select("details tr")]


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("/failures?status=crashed", "FP64 crashed 1 failed"),
        ("/outliers?model=Quadro+M1000M", "FP32 outlier 300 GFLOP/s is below"),
        ("/extensions?extension=fp16&by=model", "seen since 560.1 missing in 550.10"),
        ("/runs?model=Quadro+M1000M&driver=550.10", "outlier 300 GFLOP/s"),
        ("/runs?model=Quadro+M1000M&metric=fp64", "crashed"),
        ("/failures?search=nothing", "Nothing matches these filters"),
        ("/?offset=5000", "The list ends before this page"),
        ("/?metric=sobel", "--full"),
        ("/?utm_source=mail&search=&vendor=", "Radeon RX 570"),
    ],
)
def test_lists_follow_their_address(site, address, words):
    assert words in text(page(site, address).main)


def test_the_method_explains_every_metric(site):
    shown = page(site, "/method")
    for name, metric in METRICS.items():
        assert metric.meaning in text(shown.find(id=name))


@pytest.mark.parametrize(
    ("address", "status", "words"),
    [
        ("/nowhere", 404, "no page at this address"),
        ("/reports/0b0f6c0e", 404, "not a report's id"),
        (f"/reports/{'0' * 32}", 404, "no report"),
        ("/model", 404, "names no model"),
        (f"/model?model={'x' * 600}", 404, "names no model"),
        ("/model?model=%00", 404, "No model matches"),
        (f"{QUADRO}&stack=pocl", 404, "has no reports"),
        ("/?metric=roofline_fp32", 422, "metric: choose from"),
        ("/?offset=-1", 422, "offset"),
        ("/outliers?since=yesterday", 422, "since"),
        ("/compare?a=acme&b=quadro", 422, "could be any of"),
        ("/csv/leaderboard?limit=10001", 422, "at most 10,000"),
        ("/csv/nothing", 404, "no such listing"),
        ("/static/frame.py", 404, "no such file"),
    ],
)
def test_a_bad_address_gets_a_page_that_names_the_cause(site, address, status, words):
    assert words in text(page(site, address, status).main)


def test_the_api_keeps_its_json_errors(site):
    assert site.http.get("/api/v1/nowhere").json() == {"detail": "Not Found"}


def test_every_kind_of_link_works_and_device_text_stays_text(site):
    """Follows one link for each path and set of options, and each that names the hostile device."""
    waiting, seen, hostile_paths = ["/", site.hostile], set(), set()
    while waiting:
        address = httpx.URL(waiting.pop())
        is_hostile = "script" in str(address) or address.path == site.hostile
        kind = (address.path.split("/")[1], frozenset(address.params), is_hostile)
        if kind in seen or len(address.params) > 2 + 3 * is_hostile:
            continue
        seen.add(kind)
        response = site.http.get(address)
        assert response.status_code == 200, address
        if "text/html" not in response.headers["content-type"]:
            continue
        assert response.headers["content-security-policy"].startswith("default-src 'none';")
        shown = page(site, address)
        assert not shown.select("script, style, [style], #injected"), address
        assert not {"\N{RIGHT-TO-LEFT OVERRIDE}", "\x1b"} & set(response.text), address
        if "<script>x</script>" in text(shown):
            hostile_paths.add(kind[0])
        for node in shown.select("[href], [src]"):
            target = urlsplit(node.get("href") or node["src"])
            assert (target.scheme, target.netloc) == ("", "")
            if target.path:
                waiting.append(target._replace(fragment="").geturl())
    assert hostile_paths >= {"", "model", "reports", "runs", "compare", "failures", "extensions"}


def test_a_new_server_from_empty_to_a_report_and_its_withdrawal(tmp_path):
    with serving(tmp_path / "new.duckdb") as server:
        assert f"clbench-submit --server {server.url}" in texts(page(server, "/"), "main pre")
        for name in ("regressions", "failures", "outliers", "extensions", "runs"):
            assert page(server, f"/{name}").select(".empty h2")
        sent = report({"mem_read": 70})
        address = server.upload(sent).json()["page"]
        # As a browser asks: at once, and without waiting for the statistics.
        for fresh in (address, QUADRO):
            assert "70.0" in httpx.get(server.url + fresh, trust_env=False).text
        assert texts(page(server, "/"), ".value") == ["70.0"]
        owner = {"Authorization": f"Bearer {key(0)}"}
        server.http.delete(f"/api/v1{address}", headers=owner).raise_for_status()
        assert "withdrawn" in text(page(server, address, 404))
        assert "Quadro" not in text(page(server, "/")) + text(page(server, "/compare"))
