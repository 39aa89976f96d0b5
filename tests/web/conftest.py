import pytest

from tests.browser import chromium
from tests.service.stack import Stack
from tests.web.visitor import LAPTOP, Visitor


# By module, because a process can run only one Playwright at a time.
@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


# One cache of scripts for all tests. A key stays in its tab, so they share nothing else.
@pytest.fixture(scope="module")
def laptop(browser):
    with browser.new_context(**LAPTOP) as context:
        yield context


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("web"), module="tests.service.rigged") as stack:
        yield stack


@pytest.fixture
def api(server):
    return server.client()


@pytest.fixture
def visitor(laptop, server):
    with laptop.new_page() as page:
        yield (visitor := Visitor(page, server.url))
    # Chromium logs every refusal, and some tests ask for one.
    assert [fault for fault in visitor.faults if "status of 4" not in fault] == []
