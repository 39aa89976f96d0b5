import os

import pytest

from fs_client import Client
from tests.service.conftest import RIGGED, hold  # noqa: F401
from tests.service.stack import Stack
from tests.service.test_webhooks import receiver  # noqa: F401

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("client"), **RIGGED) as stack:
        yield stack


@pytest.fixture
def api(service):
    """Plain HTTP, in a project of the test's own."""
    return service.client()


@pytest.fixture
def access(service, api):
    return {"url": service.url, "key": api.key}


@pytest.fixture
def client(access):
    with Client(**access) as client:
        yield client
