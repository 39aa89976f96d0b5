"""The chief journey in the system's Firefox. `make test-firefox` runs it, and CI does not."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.web.test_page import EXAMPLE, entered
from tests.web.visitor import Visitor


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("firefox") or shutil.which("firefox-esr")
    assert path, "Firefox is not on PATH."
    with sync_playwright() as playwright:
        # This channel speaks WebDriver BiDi, so it needs no build of Playwright's own.
        browser = playwright.firefox.launch(channel="moz-firefox", executable_path=path)
        yield browser
        browser.close()


def test_an_upload_a_drag_and_the_offline_report(visitor, api, laptop, tmp_path):
    page = visitor.page
    visitor.open(key=api.key)
    page.locator(".drop input").set_input_files(EXAMPLE)
    visitor.field("Response").select_option("loss")
    visitor.press("Run the search")
    visitor.explore()
    search_id = page.evaluate("() => location.hash").split("/")[-1]
    steps = visitor.brush(0.9, 1.05)
    rows = entered(api, search_id, steps)
    assert set(range(188, 200)) < set(rows)
    assert visitor.listed_rows(steps) == rows
    assert visitor.expect_lit("scatter", rows) == set(rows)

    report = tmp_path / "report.html"
    report.write_text(visitor.download("Download the report"), encoding="utf-8")
    with laptop.new_page() as offline:
        reader = Visitor(offline, tmp_path.as_uri())
        reader.open(report.name)
        chart = offline.locator("#model-0 .chart").first
        chart.scroll_into_view_if_needed()
        expect(chart.locator("svg .mark-line").first).to_be_attached()
    assert reader.faults == []
