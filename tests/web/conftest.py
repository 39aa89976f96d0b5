import pytest

from tests.browser import chromium
from tests.service.stack import Stack
from tests.web.visitor import visiting


# By module, because a process can run only one Playwright at a time.
@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("web"), module="tests.service.rigged") as stack:
        yield stack


@pytest.fixture
def api(server):
    return server.client()


@pytest.fixture
def visitor(browser, server):
    with visiting(browser, server.url) as visitor:
        yield visitor
    # Chromium logs every refusal, and some tests ask for one.
    assert [fault for fault in visitor.faults if "status of 4" not in fault] == []
