"""Real servers that slow tests start on loopback, and stop."""

import shutil
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress

import pytest

KEYS = {"AWS_ACCESS_KEY_ID": "test-user", "AWS_SECRET_ACCESS_KEY": "test-password"}


def program(name, source):
    return shutil.which(name) or pytest.skip(f"needs {name} on PATH ({source})")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(command, health_url, **settings):
    server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **settings)
    try:
        for _ in range(600):
            assert server.poll() is None, f"{command[0]} stopped while starting"
            with suppress(OSError), urllib.request.urlopen(health_url, timeout=5):
                break
            time.sleep(0.3)
        yield
    finally:
        server.terminate()
        server.wait()


@contextmanager
def minio(folder):
    """Yields the endpoint of a server that has the bucket `ueba`."""
    address = f"127.0.0.1:{free_port()}"
    (folder / "data" / "ueba").mkdir(parents=True)
    user, password = KEYS.values()
    settings = {"ROOT_USER": user, "ROOT_PASSWORD": password, "UPDATE": "off", "BROWSER": "off"}
    environment = {"HOME": str(folder), **{f"MINIO_{name}": value for name, value in settings.items()}}
    command = [program("minio", "conda-forge's minio-server"), "server", folder / "data", "--address", address]
    with running(command, f"http://{address}/minio/health/cluster", env=environment):
        yield f"http://{address}"
