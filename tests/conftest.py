import os
from pathlib import Path

import hypothesis
import pytest
from distributed import Client

from distgw.runtime.local import loopback_cluster

os.environ.setdefault("MPLBACKEND", "Agg")
hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, database=None
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real graphs."""
    if "DISTGW_DATA" not in os.environ:
        pytest.skip("DISTGW_DATA is not set")
    return Path(os.environ["DISTGW_DATA"])


@pytest.fixture(scope="session")
def client():
    """Two worker processes. The client is not the active one: pass it as `client=`."""
    with loopback_cluster() as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("DISTGW_NO_SKIPS"):
        report.outcome = "failed"
    return report
