import json
import stat
from pathlib import Path
from uuid import uuid4

import pytest

from clbench_aggregator import Forbidden, NotFound, Unauthorised, connect
from clbench_aggregator.backends import remote
from clbench_aggregator.backends.handover import server_file
from clbench_schemas.receipt import Receipt
from clbench_schemas.report import Report
from tests.reports import report
from tests.servers import key, stored

REPORTS = "/api/v1/reports"


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


@pytest.fixture
def device():
    return {"name": f"Card {uuid4().hex}"}


def test_a_reports_life(server, device):
    sent = report(device=device, source="clpeak", machine="another")
    path = f"{REPORTS}/{sent['report_id']}"
    first = server.upload(sent)
    receipt = Receipt.model_validate(first.json())
    assert (first.status_code, receipt.licence) == (201, "CC0-1.0")
    assert receipt.page == f"/reports/{sent['report_id']}"
    assert server.upload(sent).status_code == 200
    assert server.upload(sent | {"measured_at": "2026-01-01T00:00:00Z"}).status_code == 409
    public = server.http.get(path).json()
    assert (public["results"], public["source"]) == (sent["results"], "clbench")
    assert public["machine"] == stored(sent, 0).machine
    assert len(server.connect().leaderboard(model=device["name"])) == 1

    assert server.http.delete(path).status_code == 401
    assert server.http.delete(path, headers=bearer(key(1))).status_code == 403
    assert server.http.delete(path, headers=bearer(server.admin_token)).status_code == 403
    assert server.http.delete(path, headers=bearer(key(0))).status_code == 204
    assert server.upload(sent).status_code == 410
    assert server.http.get(path).status_code == 404
    assert server.connect().leaderboard(model=device["name"]) == []


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("0.01001", "NaN", "results.0.seconds.1"),
        ("0.01001", "0", "results.0.seconds.1"),
        ('"gpu"', '"toaster"', "device.type"),
        ('"schema_version": 1', '"schema_version": 2', "schema_version"),
        ('"linux"', '"\\ud800"', "Invalid JSON"),
        ('"linux"', '"' + "x" * 600 + '"', "host.os"),
        ('"linux"', "[" * 5000, "Invalid JSON"),
        ('"arch"', '"deep": ' + "[" * 20 + "]" * 20 + ', "arch"', "nested"),
    ],
    ids=lambda text: text[:12],
)
def test_a_bad_report_is_named_and_changes_nothing(server, old, new, named):
    sent = report()
    body = json.dumps(sent).replace(old, new)
    answer = server.http.post(REPORTS, content=body, headers=bearer(key(0)))
    assert answer.status_code == 422
    assert named in answer.json()["detail"]
    assert server.http.get(f"{REPORTS}/{sent['report_id']}").status_code == 404


def test_a_report_saved_with_a_byte_order_mark_is_taken(server, device):
    body = json.dumps(report(device=device), indent=2).encode("utf-8-sig")
    assert server.http.post(REPORTS, content=body, headers=bearer(key(0))).status_code == 201


@pytest.mark.parametrize("headers", [{}, bearer("short"), {"Authorization": f"Basic {key(0)}"}])
def test_an_upload_needs_a_key(server, headers):
    answer = server.http.post(REPORTS, json=report(), headers=headers)
    assert (answer.status_code, answer.headers["www-authenticate"]) == (401, "Bearer")


def test_listings_are_paged_and_the_client_follows_the_pages(server, device, monkeypatch):
    runs = [report(device=device | {"driver_version": f"55{n}.1"}) for n in range(5)]
    assert server.connect().add_imports(stored(run, 0) for run in runs) == [True] * 5
    options = {"model": device["name"], "by": "driver"}
    page = server.http.get("/api/v1/leaderboard", params=options | {"limit": 3})
    last = server.http.get(page.url.join(page.links["next"]["url"]))
    assert [row["rank"] for row in page.json() + last.json()] == [1, 2, 3, 4, 5]
    assert not last.links
    monkeypatch.setattr(remote, "MAX_PAGE_ROWS", 2)
    assert server.connect().leaderboard(**options) == page.json() + last.json()
    assert (
        server.connect().leaderboard(**options, limit=3, offset=2) == page.json()[2:] + last.json()
    )
    for wrong in ({"limit": 10_001}, {"metrc": "fp32"}):
        answer = server.http.get("/api/v1/leaderboard", params=wrong)
        assert (answer.status_code, answer.json()["detail"][:5]) == (422, next(iter(wrong)))


@pytest.mark.parametrize(
    "route",
    ["POST imports", "POST hide", "POST unhide", "POST rebuild", "GET backup", "GET moderation"],
)
def test_admin_routes_need_the_token_from_loopback_too(server, route):
    method, path = route.replace(" ", " /api/v1/admin/").split()
    assert server.http.request(method, path).status_code == 401
    assert server.http.request(method, path, headers=bearer(key(0))).status_code == 403


def test_commands_given_the_file_go_through_its_server(server, device, clbench):
    assert stat.S_IMODE(server_file(server.db).stat().st_mode) == 0o600
    sent = Report.model_validate(report(device=device))
    by_file = connect(server.db)
    assert by_file.submit(sent, key(0)).model == device["name"]
    assert by_file.report(sent.report_id).record.to_json() == sent.to_json()
    with pytest.raises(Unauthorised):
        connect(server.url).hide(sent.report_id, "no token")
    with pytest.raises(Forbidden):
        by_file.withdraw(sent.report_id, key(1))
    assert clbench("hide", sent.report_id, "--reason", "a test", "--db", server.db)[0] == 0
    assert by_file.leaderboard(model=device["name"]) == []
    with pytest.raises(NotFound):
        by_file.report(sent.report_id)
    assert clbench("unhide", sent.report_id, "--reason", "done", "--db", server.db)[0] == 0
    assert device["name"] in clbench("leaderboard", "--server", server.url)[1]
    assert "already served" in clbench("serve", "--db", server.db)[2]


def test_health_and_metrics(server, device):
    server.upload(report(device=device))
    health = server.http.get("/api/v1/health").json()
    assert (health["status"], health["licence"]) == ("ok", "CC0-1.0")
    metrics = server.http.get("/metrics").text
    assert 'clbench_request_seconds_count{route="upload",status="201"}' in metrics
    assert 'route="health"' in metrics


def test_every_route_is_documented_and_every_schema_resolves(server):
    description = server.http.get("/api/v1/openapi.json")
    page = (Path(__file__).parents[2] / "docs" / "api.md").read_text(encoding="utf-8")
    routes = [path.removeprefix("/api/v1") for path in description.json()["paths"]]
    assert [route for route in routes if f"{route}`" not in page] == []
    named = {part.split('"')[0] for part in description.text.split("#/components/schemas/")[1:]}
    assert named <= set(description.json()["components"]["schemas"])
