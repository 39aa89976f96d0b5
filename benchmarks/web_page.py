"""How long the result page keeps a person waiting, in Chromium, for a large search.

python -m benchmarks.web_page [--rows N]
"""

import argparse
import statistics
import tempfile
import time

from tests.browser import chromium
from tests.service import samples
from tests.service.stack import Stack
from tests.web.visitor import visiting

_DOTS = """(steps) => {
    const dots = [...document.querySelectorAll(".pane.rows figure:first-child .mark-symbol path")];
    const isLit = (dot) => (dot.getAttribute("opacity") ?? "1") === "1";
    const isWithin = ({entry}) => steps[0] <= entry && entry <= steps[1];
    return dots.every((dot) => isLit(dot) === isWithin(dot.__data__.datum));
}"""


def waits(visitor, search_id, rows):
    page, answers, seconds = visitor.page, [], {}
    page.on("response", lambda answer: "/searches/" in answer.url and answers.append(answer))
    began = time.perf_counter()
    visitor.open(f"#/searches/{search_id}")
    page.wait_for_selector(".findings")
    seconds["findings shown"] = time.perf_counter() - began
    visitor.explore()
    seconds["linked charts drawn"] = time.perf_counter() - began
    kilobytes = sum(int(answer.headers["content-length"]) for answer in answers) / 1000
    steps = (rows // 2, rows)
    began = time.perf_counter()
    visitor.type_steps(*steps)
    visitor.listed_rows(steps)
    page.wait_for_function(_DOTS, arg=list(steps))
    seconds["a selection lit and listed"] = time.perf_counter() - began
    assert visitor.faults == []
    return seconds, kilobytes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder, Stack(folder) as stack, chromium() as browser:
        api, visits = stack.anonymous(), []
        dataset = api.upload(samples.csv(samples.columns(rows, 10)))
        search_id = api.run({"dataset": {"id": dataset}, "response": "y"})
        for _ in range(3):
            with visiting(browser, stack.url) as visitor:
                seconds, kilobytes = waits(visitor, search_id, rows)
                visits.append(seconds)
    print(f"{rows:,} rows x 10, the median of {len(visits)} visits with an empty browser cache")
    for name in seconds:
        print(f"{name}: {statistics.median(visit[name] for visit in visits):.2f} s")
    print(f"result data loaded: {kilobytes:,.0f} kB")


if __name__ == "__main__":
    main()
