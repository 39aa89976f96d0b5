import os

import pytest
from hypothesis import settings

from tests.reference import REFERENCE

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference():
    """The folder of reference results, which belong to others and live outside the project."""
    if not REFERENCE.is_dir():
        pytest.skip(f"no reference results at {REFERENCE}; set FS_REFERENCE_DIR")
    return REFERENCE


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"Nothing may skip in CI: {report.longrepr}"
    return report
