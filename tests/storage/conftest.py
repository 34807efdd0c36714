"""An S3 server on loopback."""

import pytest
from moto.server import ThreadedMotoServer
from s3fs import S3FileSystem

from distgw.storage import tree

SECRET = "hunter2/hunter2"


def settings(endpoint):
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_MAX_ATTEMPTS": "1",
        "NO_PROXY": "127.0.0.1",
    }


@pytest.fixture(scope="package")
def endpoint():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield "http://{}:{}".format(*server.get_host_and_port())
    server.stop()


@pytest.fixture
def point_at(monkeypatch):
    """Gives this process an endpoint, and returns its file system."""

    def point(endpoint):
        for name, value in settings(endpoint).items():
            monkeypatch.setenv(name, value)
        S3FileSystem.clear_instance_cache()
        return S3FileSystem(use_listings_cache=False)

    yield point
    S3FileSystem.clear_instance_cache()


@pytest.fixture(autouse=True)
def no_waiting_for_lost_files(monkeypatch):
    monkeypatch.setattr(tree, "REFRESH_SECONDS", (0,))
