import json
import os
import random
import socket
import subprocess
import threading
from pathlib import Path

import pytest

from tests.graylog.inputs import GelfInput
from tests.graylog.opensearch import wait_for
from tests.store.servers import free_port
from ueba.errors import ServiceError
from ueba.graylog.findings import as_message
from ueba.graylog.gelf import FIELD_BYTES, Gelf, encode

NOISE = {f"noise{n}": random.Random(n).randbytes(12_000).hex() for n in range(3)}
ROW = {
    "_time": 1767225600,
    "user": 'zoë\0"\n',
    "num_logins": 3,
    "ueba_id": "abc",
    "ueba_score": 1.0,
    "ueba_severity": "high",
    "ueba_reason": "Used USB storage 6 times.",
    "ueba_feature": ["usb_count", "file_count"],
    "ueba_forest": float("nan"),
    "ueba_peers": None,
}
MESSAGES = [encode(**as_message(ROW, "http://127.0.0.1:8322/findings/abc")), encode("large", 4, NOISE)]


def test_a_finding_holds_only_what_graylog_keeps():
    message = json.loads(MESSAGES[0])
    assert message.pop("timestamp") > ROW["_time"]
    assert message == {
        "version": "1.1",
        "host": "ueba",
        "level": 2,
        "short_message": 'zoë\0"\n: Used USB storage 6 times.',
        "_user": 'zoë\0"\n',
        "_time": "1767225600",
        "_ueba_time": "2026-01-01T00:00:00.000Z",
        "_ueba_id": "abc",
        "_ueba_score": 1.0,
        "_ueba_severity": "high",
        "_ueba_reason": "Used USB storage 6 times.",
        "_ueba_feature": "usb_count\nfile_count",
        "_ueba_link": "http://127.0.0.1:8322/findings/abc",
    }
    assert b'"_ueba_score":1.0' in MESSAGES[0]


def test_text_fits_a_keyword_and_evidence_is_whole_or_absent():
    def sent(**fields):
        return json.loads(encode(**as_message({**ROW, **fields}, "")))

    assert sent(user="é" * FIELD_BYTES)["_user"] == "é" * (FIELD_BYTES // 2)
    assert sent(ueba_evidence="x" * 20_000)["_ueba_evidence"] == "x" * 20_000
    assert "_ueba_evidence" not in sent(ueba_evidence="x" * (FIELD_BYTES + 1))
    assert "_ueba_evidence" not in sent(ueba_evidence="x" * 20_000, ueba_reason="y" * FIELD_BYTES)


@pytest.mark.parametrize("scheme", ["tcp", "tls", "http", "https", "udp"])
def test_messages_arrive_whole(scheme, certificate):
    with GelfInput(scheme, tls=certificate.context if scheme in ("tls", "https") else None) as receiver:
        Gelf(receiver.url, certificate.file).send(MESSAGES)
        if scheme == "udp":  # the others have arrived when `send` returns
            wait_for(lambda: len(receiver.messages) == 2, 20)
        assert receiver.messages == list(map(json.loads, MESSAGES))


@pytest.mark.parametrize("scheme", ["tcp", "tls", "http", "udp"])
def test_a_closed_port_is_an_error(scheme):
    with pytest.raises(ServiceError, match=r"The GELF input .* cannot be reached .*refused"):
        Gelf(f"{scheme}://127.0.0.1:{free_port()}").send(MESSAGES[:1])


@pytest.mark.parametrize("scheme", ["tls", "https"])
def test_the_certificate_is_verified(scheme, certificate):
    with GelfInput(scheme, tls=certificate.context) as receiver, pytest.raises(ServiceError, match="set ca_file"):
        Gelf(receiver.url).send(MESSAGES)


def test_a_receiver_that_hangs_up_without_reading_has_not_received():
    def hang_up():
        for _ in range(2):
            with listener.accept()[0] as connection:
                connection.recv(1)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=hang_up, daemon=True).start()
        with pytest.raises(ServiceError, match="cannot be reached"):
            Gelf(f"tcp://127.0.0.1:{listener.getsockname()[1]}").send(MESSAGES[:1])


def test_http_sends_the_authorization_that_the_input_asks_for():
    with GelfInput("http", authorization="Bearer abc") as receiver:
        with pytest.raises(ServiceError, match=r"401.*UEBA_GELF_AUTHORIZATION"):
            Gelf(receiver.url).send(MESSAGES[:1])
        Gelf(receiver.url, authorization="Bearer abc").send(MESSAGES[:1])
        assert len(receiver.messages) == 1


@pytest.mark.slow
def test_an_independent_library_decodes_plain_and_chunked_messages():
    """Needs `npm install --prefix DIR graygelf@2.0.0`, and NODE_PATH set to DIR/node_modules."""
    if not Path(os.environ.get("NODE_PATH", ""), "graygelf").is_dir():
        pytest.skip("graygelf is not in NODE_PATH")
    port = free_port()
    script = f"""
        const server = require("graygelf/server")().listen({port}, "127.0.0.1");
        server.on("message", message => console.log(JSON.stringify(message)));
        server._udp.on("listening", () => console.log("ready"));
        setTimeout(() => process.exit(), 30000);
    """
    with subprocess.Popen(["node", "-e", script], stdout=subprocess.PIPE) as node:
        try:
            assert node.stdout.readline() == b"ready\n"
            Gelf(f"udp://127.0.0.1:{port}").send(MESSAGES)
            assert [json.loads(node.stdout.readline()) for _ in MESSAGES] == list(map(json.loads, MESSAGES))
        finally:
            node.terminate()
