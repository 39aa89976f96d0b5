import pytest

from fs_engine import analyse
from tests.report.samples import hostile


@pytest.fixture(scope="session")
def result():
    return analyse(*hostile())
