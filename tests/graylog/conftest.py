import shutil
import ssl
import subprocess
import uuid
from types import SimpleNamespace

import pytest
import urllib3

from tests.graylog.double import TOKEN, GraylogDouble
from tests.graylog.index import MemoryIndex, OpenSearchIndex
from tests.graylog.inputs import GelfInput
from tests.graylog.opensearch import running_opensearch
from ueba.graylog import client, gelf, sender


@pytest.fixture(autouse=True)
def _token_and_no_pauses(monkeypatch):
    monkeypatch.setenv("GRAYLOG_TOKEN", TOKEN)
    monkeypatch.setattr(urllib3.Retry, "get_backoff_time", lambda self: 0)
    monkeypatch.setattr(client, "SEARCH_PAUSES", (0, 0))
    monkeypatch.setattr(gelf, "PAUSES", (0,))
    monkeypatch.setattr(sender, "ROUND_TRIP_SECONDS", 0)


@pytest.fixture
def graylog():
    with GraylogDouble() as double:
        yield double


@pytest.fixture(scope="session")
def opensearch():
    with running_opensearch() as url:
        yield url


@pytest.fixture(params=["memory", pytest.param("opensearch", marks=pytest.mark.slow)])
def any_graylog(request):
    """The double on each search engine."""
    real = request.param == "opensearch"
    index = OpenSearchIndex(request.getfixturevalue("opensearch"), uuid.uuid4().hex) if real else MemoryIndex()
    with GraylogDouble(index) as double:
        yield double


@pytest.fixture
def gelf_input():
    with GelfInput() as receiver:
        yield receiver


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """A self-signed certificate for 127.0.0.1: `file` to trust it, and `context` to serve it."""
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    folder = tmp_path_factory.mktemp("tls")
    command = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=double -addext"
    subprocess.run([*command.split(), "subjectAltName=IP:127.0.0.1"], cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    return SimpleNamespace(file=str(folder / "cert.pem"), context=context)
