"""An HTTP server on a free loopback port, for doubles to build on."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class LoopbackServer:
    """Serves inside a `with` block, at `address`."""

    def __init__(self, tls=None):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.double = self
        self._server.handle_error = lambda *_: None  # Clients are killed in mid-request on purpose.
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.address = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    def answer(self, method, target, headers, body):
        """Returns the status, body and headers. A status of None hangs up."""
        raise NotImplementedError

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            return
        status, reply, headers = self.server.double.answer(self.command, self.path, self.headers, body)
        if status is None:
            return
        self.send_response(status)
        for name, value in {"Content-Length": len(reply), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_POST = do_PUT = do_DELETE = respond

    def log_message(self, *_):
        pass
