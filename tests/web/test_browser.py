"""The main journeys in Chromium, with JavaScript off."""

import csv
import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.web.site import QUADRO

PHONE = {"width": 360, "height": 740}


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("Chromium is not on PATH; on Debian, `apt-get install chromium`.")
    with sync_playwright() as playwright:
        quiet = ["--disable-gpu", "--disable-background-networking", "--no-proxy-server"]
        launched = playwright.chromium.launch(executable_path=program, args=quiet)
        yield launched
        launched.close()


@pytest.fixture
def tab(browser, site):
    """Fails the test if the browser refuses anything, or asks another host."""
    context = browser.new_context(base_url=site.url, java_script_enabled=False)
    opened, complaints, requested = context.new_page(), [], []
    opened.on("console", lambda message: complaints.append(message.text))
    opened.on("request", lambda request: requested.append(request.url))
    yield opened
    context.close()
    assert complaints == []
    assert [url for url in requested if not url.startswith((site.url, "data:"))] == []


def test_a_visitor_chooses_a_metric_filters_and_downloads(tab):
    tab.goto("/")
    tab.get_by_role("link", name="Memory", exact=True).click()
    tab.get_by_text("Filter and sort").click()
    tab.get_by_label("Vendor").select_option("NVIDIA")
    tab.get_by_label("A row for each").select_option("Driver version")
    tab.get_by_role("button", name="Apply").last.click()
    expect(tab.locator("tbody .name")).to_have_text(["Quadro M1000M"] * 3)
    tab.goto(tab.url)
    expect(tab.get_by_label("Vendor")).to_have_value("NVIDIA")
    with tab.expect_download() as started:
        tab.get_by_role("link", name="CSV of these rows").click()
    rows = csv.DictReader(started.value.path().read_text("utf-8-sig").splitlines())
    assert {(row["metric"], row["driver_version"]) for row in rows} == {
        ("mem_read", version) for version in ("535.9", "550.10", "560.1")
    }


def test_the_keyboard_alone_finds_a_model_and_compares_it(tab):
    def go_to(target):
        for _ in range(60):
            tab.keyboard.press("Tab")
            if target.evaluate("node => node.matches(':focus-visible')"):
                return
        pytest.fail(f"Tab never reached {target}.")

    def enter():
        with tab.expect_navigation():
            tab.keyboard.press("Enter")

    tab.goto("/")
    go_to(tab.get_by_role("link", name="Skip to the content"))
    enter()
    go_to(tab.get_by_role("searchbox"))
    tab.keyboard.type("quadro")
    enter()
    go_to(tab.get_by_role("link", name="Quadro M1000M"))
    enter()
    expect(tab.get_by_role("img", name="The medians of 3 driver versions")).to_be_visible()
    go_to(tab.locator(".actions").get_by_role("link", name="Compare"))
    enter()
    go_to(tab.get_by_label("B", exact=True))
    tab.keyboard.type("rx 570")
    enter()
    expect(tab.locator(".tiles .name")).to_have_text(["Quadro M1000M", "Radeon RX 570"])
    expect(tab.get_by_text("Different tools measured")).to_be_visible()


def test_a_maintainer_goes_from_a_failure_to_the_samples_of_its_report(tab):
    tab.goto("/failures?status=crashed")
    tab.get_by_role("link", name="A report").click()
    expect(tab.get_by_text("1 test failed")).to_be_visible()
    samples = tab.get_by_text("300 · 300")
    expect(samples).to_be_hidden()
    tab.locator("#fp32 summary").click()
    expect(samples).to_be_visible()


def test_every_page_fits_a_phone(tab, site):
    tab.set_viewport_size(PHONE)
    lists = ("/", "/regressions", "/failures", "/outliers", "/extensions", "/runs", "/method")
    others = (QUADRO, "/model?model=injected", "/compare?a=quadro&b=injected")
    for address in (*lists, *others, site.troubled, site.hostile):
        tab.goto(address)
        # Cards clip what they hold, so the page's own width would not tell.
        outside = tab.evaluate(
            """() => [...document.querySelectorAll('body :not(svg *, option)')]
                .filter(node => node.getBoundingClientRect().right > innerWidth)
                .map(node => node.outerHTML.slice(0, 80))"""
        )
        assert outside == [], address


def test_text_and_charts_can_be_read_in_light_and_dark(tab):
    def luminance(selector, style):
        colour = tab.locator(selector).first.evaluate(f"node => getComputedStyle(node).{style}")
        parts = [int(part) / 255 for part in colour.strip("rgb()").split(",")]
        return sum(w * part**2.2 for w, part in zip((0.2126, 0.7152, 0.0722), parts, strict=True))

    tab.goto(QUADRO)
    inks = {"h1": "color", ".sub": "color", ".chart text": "fill", ".histbar rect": "fill"}
    for scheme in ("light", "dark"):
        tab.emulate_media(color_scheme=scheme)
        paper = luminance(".card", "backgroundColor")
        assert (paper < 0.1) == (scheme == "dark")
        for selector, style in inks.items():
            darker, lighter = sorted((paper, luminance(selector, style)))
            # WCAG's contrast for ordinary text.
            assert (lighter + 0.05) / (darker + 0.05) >= 4.5, (scheme, selector)
