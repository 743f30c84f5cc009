"""Serves the verdict page, /health and /metrics. Only a POST with a session's proof changes anything."""

from __future__ import annotations

import re
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl

from ueba.errors import UebaError
from ueba.graylog.analysts import Analysts, Denied, Session
from ueba.graylog.monitoring import Monitor, log
from ueba.graylog.page import Page

COOKIE = "ueba_session"
LARGEST_FORM_BYTES = 20_000
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@contextmanager
def serving(address: tuple[str, int], monitor: Monitor, page: Page, analysts: Analysts) -> Iterator[None]:
    """A taken port does not stop detection: the service of another model may hold it, and shows the same findings."""
    handler = type("Handler", (_Handler,), {"monitor": monitor, "page": page, "analysts": analysts})
    try:
        server = ThreadingHTTPServer(address, handler)
    except OSError as error:
        log("warning", f"Cannot serve the page and metrics on port {address[1]} ({error.strerror}); change listen.")
        yield
        return
    with server:
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    monitor: Monitor
    page: Page
    analysts: Analysts
    timeout = 30

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if path == "/health":
            health = self.monitor.health()
            self._reply(200 if health == "ok" else 503, f"{health}\n", "text/plain")
        elif path == "/metrics":
            self._reply(200, self.monitor.metrics(), "text/plain; version=0.0.4")
        else:
            self._finding(path, None)

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or int(length) > LARGEST_FORM_BYTES:
            self._reply(413, self.page.problem("The form is too large; shorten the notes."))
        else:
            form = parse_qsl(self.rfile.read(int(length)).decode(errors="replace"))
            self._finding(self.path.partition("?")[0], dict(form))

    def log_message(self, format: str, *args: Any) -> None:
        """Verdicts and failed sign-ins are logged; probes are not."""

    def _finding(self, path: str, form: dict[str, str] | None) -> None:
        match, session = re.fullmatch(r"/findings/(\w{1,64})", path, re.ASCII), self._session()
        try:
            if not match:
                self._reply(404, self.page.problem("There is no such page; open the link of a finding."))
            elif form is not None and "password" in form:
                self._sign_in(match[1], form)
            elif not session:
                self._reply(200 if form is None else 403, self.page.sign_in())
            elif form is None:
                self._reply(*self.page.finding(match[1], session))
            elif not secrets.compare_digest(form.get("proof", "").encode(), session.proof.encode()):
                self._reply(403, self.page.problem("The form is out of date; open the finding's link again."))
            else:
                if form.get("action") == "sign_out":
                    self.analysts.sign_out(session)
                else:
                    self.page.act(match[1], session, form)
                self._reply(303, "", Location=match[1])
        except UebaError as error:
            self._reply(400, self.page.problem(str(error)))

    def _sign_in(self, finding: str, form: dict[str, str]) -> None:
        try:
            session = self.analysts.sign_in(form.get("user", ""), form["password"])
        except Denied as denial:
            log("warning", "A sign-in was refused.", client=self.client_address[0])
            self._reply(403, self.page.sign_in(str(denial)))
        else:
            cookie = f"{COOKIE}={session.key}; HttpOnly; SameSite=Lax" + ("; Secure" if self.page.is_secure else "")
            self._reply(303, "", Location=finding, **{"Set-Cookie": cookie})

    def _session(self) -> Session | None:
        # Not http.cookies, which gives up at another application's odd cookie on the same host.
        cookie = re.search(rf"(?:^|;) *{COOKIE}=([\w-]+)", self.headers.get("Cookie", ""))
        return self.analysts.session(cookie[1]) if cookie else None

    def _reply(self, status: int, text: str, kind: str = "text/html", **headers: str) -> None:
        body = text.encode(errors="replace")
        self.send_response(status)
        sized = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        for name, value in {**HEADERS, **sized, **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
