"""The servers behind the integration tests. Each starts when a test first asks for it."""

import tempfile

import pytest

import s3_server
from loopback import require_loopback_only
from places import LOGS
from s3_proxy import Proxy


@pytest.fixture(scope="session")
def bucket():
    """`s3://sweeps`, holding each folder of examples/logs."""
    with s3_server.serve() as bucket:
        for folder in LOGS.iterdir():
            bucket.upload(folder, folder.name)
        yield bucket


@pytest.fixture
def proxy(bucket):
    with Proxy().running() as proxy:
        yield proxy


@pytest.fixture
def s3_environment(bucket, monkeypatch):
    for name, value in s3_server.environment().items():
        monkeypatch.setenv(name, value)


@pytest.fixture(scope="session")
def ray_cluster():
    """The address of a local Ray with two workers."""
    require_loopback_only()
    import ray

    # Not under pytest's folder, whose long name would not fit in a socket's address.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        context = ray.init("local", num_cpus=2, include_dashboard=False, object_store_memory=1 << 30, _temp_dir=folder)
        yield context.address_info["address"]
        ray.shutdown()
