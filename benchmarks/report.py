"""The report's size, and the processor time to build it and to draw it in Chromium."""

import argparse
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser

from fs_engine import analyse
from fs_engine.report import render_report
from tests.browser import chromium
from tests.report.samples import columns_of
from tests.samples import sample

SHAPES = ["1000x5", "1000x50", "1000000x10"]


def seconds_to_draw(browser: Browser, page_text: str) -> float:
    """Of the page's own thread, until the last chart is drawn."""
    with tempfile.TemporaryDirectory() as folder, browser.new_page() as page:
        file = Path(folder) / "report.html"
        file.write_text(page_text, encoding="utf-8")
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})
        page.goto(file.as_uri())
        page.wait_for_selector("body[data-drawn]", timeout=300_000)
        metrics = session.send("Performance.getMetrics")["metrics"]
    return next(float(each["value"]) for each in metrics if each["name"] == "TaskDuration")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=SHAPES, metavar="ROWSxPREDICTORS")
    for shape in parser.parse_args().shapes:
        X, y = sample("normal", *map(int, shape.split("x")))
        y[::25] += 7
        result = analyse(columns_of(X, y), {"response": "y"})
        render_report(result)  # The first report of a process pays for imports.
        began = time.process_time()
        page_text = render_report(result)
        build = time.process_time() - began
        with chromium() as browser:
            draw = seconds_to_draw(browser, page_text)
        size = len(page_text.encode()) / 1e6
        print(
            f"{shape:>11}  {size:.1f} MB  built in {build:.2f} s  drawn in {draw:.1f} s", flush=True
        )


if __name__ == "__main__":
    main()
