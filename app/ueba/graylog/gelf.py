"""GELF 1.1 over TCP, TLS, HTTP and UDP. `send` returns only when the transport has given what proof it can."""

from __future__ import annotations

import contextlib
import gzip
import json
import math
import os
import socket
import ssl
import time
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

import urllib3

from ueba.errors import ServiceError
from ueba.graylog.client import RETRY, network_trouble

TRANSPORTS = {"tcp": "tcp", "tls": "tcp", "udp": "udp", "http": "http", "https": "http"}
DEFAULT_PORTS = {"tcp": 12201, "tls": 12201, "udp": 12201, "http": 80, "https": 443}
TIMEOUT_SECONDS = 30
PAUSES = (0.25, 0.5, 1.0, 2.0)
MESSAGE_BYTES = 65_536  # an HTTP input's limit, which applies after decompression
CHUNK_BYTES = 1400  # with its header, a chunk fits one Ethernet frame
FIELD_BYTES = 30_000  # the search cluster rejects a message with a longer keyword


def encode(summary: str, level: int, fields: Mapping[str, Any]) -> bytes:
    """A message stamped now: an event definition searches only the last minute, so it would miss an older one.

    The longest texts are cut until it fits every transport.
    """
    message: dict[str, Any] = {
        "version": "1.1",
        "host": "ueba",
        "short_message": _value(summary),
        "timestamp": round(time.time(), 3),
        "level": level,
    }
    extras = {f"_{name}": _value(value) for name, value in fields.items()}
    message.update({name: value for name, value in extras.items() if value not in (None, "")})
    while len(encoded := json.dumps(message, ensure_ascii=False, separators=(",", ":")).encode()) > MESSAGE_BYTES:
        longest = max(message, key=lambda name: len(json.dumps(message[name], ensure_ascii=False).encode()))
        message[longest] = message[longest][: len(message[longest]) // 2]
    return encoded


class Gelf:
    def __init__(self, url: str, ca_file: str | None = None, authorization: str | None = None) -> None:
        parts = urlsplit(url)
        self.url, self.scheme, self.transport = url, parts.scheme, TRANSPORTS[parts.scheme]
        self.host, self.port = parts.hostname or "", parts.port or DEFAULT_PORTS[self.scheme]
        self._post_to = f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/') or '/gelf'}"
        self._ca_file = ca_file
        self._headers = {"Content-Type": "application/json"}
        if authorization:
            self._headers["Authorization"] = authorization

    def send(self, messages: Sequence[bytes]) -> None:
        if not messages:
            return
        transmit = {"tcp": self._stream, "udp": self._datagrams, "http": self._post}[self.transport]
        try:
            for pause in PAUSES:
                with contextlib.suppress(ConnectionError):
                    transmit(messages)
                    return
                time.sleep(pause)
            transmit(messages)
        except (OSError, urllib3.exceptions.HTTPError) as error:
            raise ServiceError(f"The GELF input at {self.url} {network_trouble(error)}.") from None

    def _stream(self, messages: Sequence[bytes]) -> None:
        """GELF has no acknowledgement, but a receiver that closes after we do has read everything."""
        frames = b"".join(message + b"\0" for message in messages)
        with socket.create_connection((self.host, self.port), TIMEOUT_SECONDS) as plain:
            if self.scheme == "tls":
                context = ssl.create_default_context(cafile=self._ca_file)
                with context.wrap_socket(plain, server_hostname=self.host) as secure:
                    secure.sendall(frames)
                    with contextlib.suppress(ssl.SSLEOFError, ssl.SSLZeroReturnError):
                        secure.unwrap()
            else:
                plain.sendall(frames)
                plain.shutdown(socket.SHUT_WR)
                if plain.recv(1):
                    raise OSError("it answered, which a plain GELF TCP input never does")

    def _datagrams(self, messages: Sequence[bytes]) -> None:
        family, kind, _, _, address = socket.getaddrinfo(self.host, self.port, type=socket.SOCK_DGRAM)[0]
        with socket.socket(family, kind) as sender:
            sender.connect(address)
            for message in messages:
                for chunk in _chunks(gzip.compress(message)):
                    sender.send(chunk)
                time.sleep(0.001)  # a burst would overflow the receiver's buffer
            sender.settimeout(0.2)
            with contextlib.suppress(socket.timeout):
                sender.recv(1)  # raises if the host reported a closed port

    def _post(self, messages: Sequence[bytes]) -> None:
        with urllib3.PoolManager(ca_certs=self._ca_file, timeout=TIMEOUT_SECONDS, retries=RETRY) as pool:
            for message in messages:  # one each: by default an input keeps only the first of a body
                reply = pool.request("POST", self._post_to, body=message, headers=self._headers, redirect=False)
                if reply.status >= 300:
                    raise ServiceError(
                        f"The GELF input at {self.url} answered {reply.status}; "
                        "check that the path is /gelf, and UEBA_GELF_AUTHORIZATION if the input asks for a header."
                    )


def _chunks(payload: bytes) -> list[bytes]:
    size = CHUNK_BYTES
    count = math.ceil(len(payload) / size)
    if count == 1:
        return [payload]
    header = b"\x1e\x0f" + os.urandom(8)
    return [header + bytes([i, count]) + payload[i * size : (i + 1) * size] for i in range(count)]


def _value(value: Any) -> str | float | None:
    """Graylog keeps only text and finite numbers."""
    if isinstance(value, list):
        value = "\n".join("" if item is None else str(item) for item in value)
    if isinstance(value, str):
        return value.encode()[:FIELD_BYTES].decode(errors="ignore")
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return None if value is None else int(value)
