"""GELF inputs on loopback. Like Graylog's, they acknowledge nothing and discard what they cannot use."""

import gzip
import json
import socketserver
import threading
from http.server import BaseHTTPRequestHandler


class GelfInput:
    """Keeps what it receives in `messages`, and hands it to `forward`, such as a Graylog double's `receive`."""

    def __init__(self, scheme="tcp", forward=lambda message: None, port=0, tls=None, authorization=None):
        self.messages, self.forward, self.authorization, self.chunks = [], forward, authorization, {}
        handler = {"tcp": _Frames, "tls": _Frames, "udp": _Datagram}.get(scheme, _Post)
        self._server = (socketserver.UDPServer if scheme == "udp" else _TcpServer)(("127.0.0.1", port), handler)
        self._server.input = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_address[1]
        self.url = f"{scheme}://127.0.0.1:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def take(self, payload):
        message = json.loads(gzip.decompress(payload) if payload[:2] == b"\x1f\x8b" else payload)
        if message["version"] == "1.1" and message["host"].strip() and message["short_message"].strip():
            self.forward(message)
            self.messages.append(message)


class _TcpServer(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True

    def handle_error(self, *_):
        pass  # senders are killed on purpose


class _Frames(socketserver.BaseRequestHandler):
    def handle(self):
        unfinished = b""
        while data := self.request.recv(1 << 16):
            *frames, unfinished = (unfinished + data).split(b"\0")
            for frame in frames:
                self.server.input.take(frame)


class _Datagram(socketserver.BaseRequestHandler):
    def handle(self):
        data = self.request[0]
        if data[:2] == b"\x1e\x0f":
            parts = self.server.input.chunks.setdefault(data[2:10], {})
            parts[data[10]] = data[12:]
            if len(parts) < data[11]:
                return
            data = b"".join(parts[number] for number in range(data[11]))
        self.server.input.take(data)


class _Post(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.headers["Content-Encoding"] == "gzip":  # before the limit applies
            body = gzip.decompress(body)
        refusals = {
            404: self.path != "/gelf",
            401: self.headers["Authorization"] != self.server.input.authorization,
            413: len(body) > 65_536,
        }
        status = next((status for status, applies in refusals.items() if applies), 202)
        if status == 202:
            self.server.input.take(body.split(b"\n")[0])
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass
