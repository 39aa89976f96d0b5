"""The chief journey in the system's Firefox. `make test-firefox` runs it, and CI does not.

It is driven by Selenium, because Playwright sends commands that Firefox ESR does not have.
"""

import shutil

import pytest
from selenium.webdriver import ActionChains, Firefox, FirefoxOptions, FirefoxService, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from tests.service.processes import eventually
from tests.web.test_page import EXAMPLE, entered
from tests.web.visitor import LIT_AND_DIMMED


@pytest.fixture
def firefox(tmp_path):
    program = shutil.which("firefox") or shutil.which("firefox-esr")
    driver = shutil.which("geckodriver")
    if not (program and driver):
        pytest.fail("Firefox and geckodriver must be on PATH.")
    options = FirefoxOptions()
    options.binary_location = program
    options.add_argument("-headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(tmp_path))
    with Firefox(options, FirefoxService(driver)) as browser:
        browser.set_window_size(1366, 900)
        browser.implicitly_wait(60)
        yield browser


def test_an_upload_a_drag_and_the_offline_report(firefox, server, api, tmp_path):
    def find(selector):
        return firefox.find_element(By.CSS_SELECTOR, selector)

    def scroll_to(selector):
        firefox.execute_script("arguments[0].scrollIntoView()", find(selector))

    def drag_over_the_end(chart):
        plot = find(f"{chart} .role-frame > g > .background")
        start, length = (int(share * plot.rect["width"]) for share in (0.4, 0.15))
        pointer = ActionChains(firefox).move_to_element_with_offset(plot, start, 0)
        pointer.click_and_hold().move_by_offset(length, 0).release().perform()

    firefox.get(server.url)
    eventually(find("#key").is_displayed)
    find("#key").send_keys(api.key, Keys.ENTER)
    find(".drop input").send_keys(str(EXAMPLE))
    Select(find('[data-field="response"] select')).select_by_value("loss")
    find("form.card .primary").click()
    scroll_to(".explorer")
    search_id = firefox.current_url.split("/")[-1]
    drag_over_the_end(".pane.curve")
    eventually(lambda: find(".entries h4").text.endswith("to 200"))
    rows = entered(api, search_id, (int(find(".steps input").get_property("value")), 200))
    assert set(range(188, 200)) < set(rows)
    cells = firefox.find_elements(By.CSS_SELECTOR, ".entries tbody td:first-child")
    assert [int(cell.get_property("textContent")) for cell in cells] == rows
    lit = f"return ({LIT_AND_DIMMED})(arguments[0])[0]"
    eventually(lambda: set(firefox.execute_script(lit, find(".pane.rows figure"))) == set(rows))

    scroll_to("header.result")
    find("header.result .primary").click()
    report = tmp_path / f"report-{search_id}.html"
    eventually(lambda: report.exists() and b"</html>" in report.read_bytes())
    firefox.get(report.as_uri())
    assert "could not be drawn" not in find("body[data-drawn]").text
    scroll_to("#model-0 .chart")
    drag_over_the_end("#model-0 .chart")
    eventually(lambda: find("#selection").text.endswith("to 200"))
