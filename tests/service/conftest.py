from contextlib import ExitStack, closing

import pytest
from fastapi.testclient import TestClient

from fs_service.app import create_app
from fs_store import keys, schema
from fs_store.database import Database
from fs_store.settings import Settings
from tests.service.processes import Postgres, missing_programs
from tests.service.samples import HeldSearch
from tests.service.stack import Stack

RIGGED = {"module": "tests.service.rigged", "webhook_retry_seconds": 0.1, "log_level": "DEBUG"}


def skip_without_servers():
    if missing := missing_programs():
        pytest.skip(f"not installed: {', '.join(missing)}")


@pytest.fixture(scope="session")
def postgres():
    skip_without_servers()
    with closing(Postgres(fsync=False)) as server:
        yield server


@pytest.fixture(scope="session")
def embedded(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("embedded"), **RIGGED) as stack:
        yield stack


@pytest.fixture(scope="session")
def distributed(tmp_path_factory, postgres):
    with Stack(tmp_path_factory.mktemp("distributed"), postgres, **RIGGED) as stack:
        yield stack


@pytest.fixture(params=["embedded", "distributed"])
def stack(request):
    """Shared by many tests, so none may break it."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def api(stack):
    """A client with a project of its own."""
    return stack.client()


@pytest.fixture
def on_postgres(postgres):
    """Starts a server in this process, on a new database. Gives a client with a key, and that."""
    with ExitStack() as running:

        def start(url=None, **fields):
            settings = Settings(database_url=url or postgres.new_database(), **fields)
            database = running.enter_context(closing(Database(settings)))
            schema.migrate(database)
            api = running.enter_context(TestClient(create_app(settings)))
            api.headers["Authorization"] = f"Bearer {keys.create(database, 'risk')}"
            return api, database

        yield start


@pytest.fixture
def hold(tmp_path):
    """Submits a search that stays unfinished until it is released, or the test ends."""
    held = []

    def submit(api, **fields):
        held.append(HeldSearch(api, tmp_path, f"held-{len(held)}", **fields))
        return held[-1]

    yield submit
    for search in held:
        search.release()
