"""Starts a real OpenSearch on loopback. Install one with `micromamba create -p DIR -c conda-forge opensearch=2.19.1`,
and set OPENSEARCH_HOME to DIR/libexec/opensearch."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import urllib3

from tests.store.servers import free_port


def wait_for(condition, seconds=120):
    """Returns the condition's first true value. A server that is not listening yet counts as false."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(urllib3.exceptions.HTTPError):
            if value := condition():
                return value
        time.sleep(0.05)
    raise TimeoutError("the condition never held")


@contextmanager
def running_opensearch():
    if "OPENSEARCH_HOME" not in os.environ:
        pytest.skip("OPENSEARCH_HOME is not set")
    with tempfile.TemporaryDirectory() as folder:
        yield from _serve(Path(folder), user="nobody" if os.getuid() == 0 else None)  # it refuses to run as root


def _serve(folder, user):
    home, port = Path(os.environ["OPENSEARCH_HOME"]), free_port()
    (home / "plugins").mkdir(exist_ok=True)
    config = shutil.copytree(home / "config", folder / "config")
    (config / "jvm.options").write_text("-Xms512m\n-Xmx512m\n-XX:+UseSerialGC\n-XX:TieredStopAtLevel=1\n")
    settings = {
        "discovery.type": "single-node",
        "network.host": "127.0.0.1",
        "http.port": port,
        "transport.port": free_port(),
        "path.data": folder / "data",
        "path.logs": folder / "logs",
        "cluster.routing.allocation.disk.threshold_enabled": "false",
    }
    command = [home / "bin" / "opensearch", *(f"-E{name}={value}" for name, value in settings.items())]
    java = Path(shutil.which("java") or home.parents[1] / "bin" / "java").resolve()
    places = {"PATH_CONF": config, "TMPDIR": folder, "JAVA_HOME": java.parents[1]}
    environment = {**os.environ, **{f"OPENSEARCH_{name}": str(path) for name, path in places.items()}}
    for path in [folder, *folder.rglob("*")] if user else ():
        shutil.chown(path, user)
    url, log = f"http://127.0.0.1:{port}", folder / "output.log"
    with (
        log.open("w") as output,
        subprocess.Popen(command, env=environment, user=user, stdout=output, stderr=output) as server,
    ):
        try:
            health = f"{url}/_cluster/health"
            wait_for(lambda: server.poll() is not None or urllib3.request("GET", health).status == 200, 300)
            assert server.poll() is None, log.read_text()
            yield url
        finally:
            server.terminate()
