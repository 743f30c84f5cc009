import os
import uuid

import pytest

from tests.store.kv_double import KVServer
from tests.store.servers import KEYS, minio
from ueba.store import series
from ueba.store.base import Store
from ueba.store.kv import KVBackend
from ueba.store.locations import open_store
from ueba.store.memory import MemoryBackend


@pytest.fixture
def kv():
    with KVServer() as server:
        yield server


@pytest.fixture(scope="session")
def s3_endpoint(tmp_path_factory):
    with minio(tmp_path_factory.mktemp("minio")) as endpoint:
        yield endpoint


@pytest.fixture
def aws(monkeypatch):
    """Cuts the test off from the machine's own AWS settings, and returns a function that names the endpoint."""
    pytest.importorskip("botocore")
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    files = dict.fromkeys(("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"), os.devnull)
    for name, value in {**KEYS, **files, "AWS_EC2_METADATA_DISABLED": "true", "no_proxy": "*"}.items():
        monkeypatch.setenv(name, value)
    return lambda endpoint: monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint)


@pytest.fixture(params=["memory", "folder", "kv", pytest.param("s3", marks=pytest.mark.slow)])
def connect(request, tmp_path):
    """Each call opens the same store anew, as another process would."""
    if request.param == "memory":
        backend = MemoryBackend()
        return lambda: Store(backend)
    if request.param == "kv":
        server = request.getfixturevalue("kv")
        return lambda: Store(KVBackend(server.service()))
    if request.param == "folder":
        return lambda: open_store(tmp_path / "store")
    request.getfixturevalue("aws")(request.getfixturevalue("s3_endpoint"))
    location = f"s3://ueba/{uuid.uuid4()}"
    return lambda: open_store(location)


@pytest.fixture
def store(connect):
    return connect()


@pytest.fixture
def no_grace(monkeypatch):
    """Replaced states are collected at once."""
    monkeypatch.setattr(series, "GRACE_SECONDS", 0)
