"""The console as a Flask application, and its server."""

from __future__ import annotations

import logging
import secrets
import socket
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any, Callable
from urllib.parse import urlsplit

import waitress
from flask import Flask, Response, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import generate_csrf
from waitress.wasyncore import close_all
from werkzeug.exceptions import HTTPException

from ueba.console import case_views, tuning_views, user_views
from ueba.console.desk import Desk
from ueba.console.pages import JINJA_OPTIONS, furnish
from ueba.console.signin import Accounts, Gate
from ueba.console.visit import Visit, status_of
from ueba.errors import ServiceError, UebaError

LARGEST_FORM_BYTES = 200_000
REFRESH_SECONDS = 10
THREADS = 16  # most of them wait on the platform
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
REFUSALS = {
    404: "There is no such page; go to the queue.",
    413: "The form is too large; go back, and shorten the notes.",
    500: "An internal fault occurred; the console's log has the cause.",
}


def create_app(
    desk: Desk,
    accounts: Accounts,
    settings: SimpleNamespace,
    log: Callable[..., None] = lambda *_, **__: None,
    probes: Mapping[str, Callable[[], ResponseReturnValue]] | None = None,
) -> Flask:
    """`settings` has the values of the options in CONSOLE. `probes` answer at their names without a sign-in."""
    app, gate, probes = Flask(__name__, static_folder=None), Gate(accounts, settings, log), probes or {}
    app.jinja_options = JINJA_OPTIONS
    furnish(app.jinja_env).globals["csrf_token"] = generate_csrf
    app.config.update(
        SECRET_KEY=secrets.token_bytes(32),
        SESSION_COOKIE_NAME=f"ueba_session_{settings.listen[1]}",  # browsers share cookies among a host's ports
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=(settings.page_url or "").startswith("https:"),
        WTF_CSRF_TIME_LIMIT=None,
        MAX_CONTENT_LENGTH=LARGEST_FORM_BYTES,
    )
    app.extensions["desk"] = desk
    for views in (case_views, user_views, tuning_views):
        app.register_blueprint(views.blueprint)
    for name, probe in probes.items():
        app.add_url_rule(f"/{name}", name, probe)

    @app.before_request
    def admit() -> ResponseReturnValue | None:
        if request.endpoint in (None, *probes):
            return None
        answer = gate()
        g.visit = Visit(desk, g.analyst, settings.revealers or (), log)
        return answer

    @app.route("/sign-out", methods=["GET", "POST"])
    def sign_out() -> ResponseReturnValue:
        if request.method == "POST":
            gate.sign_out()
        return redirect(url_for("cases.queue"), 303)

    @app.errorhandler(UebaError)
    def failed(error: UebaError) -> ResponseReturnValue:
        return render_template("problem.html", problem=str(error), typed=request.form.get("notes")), status_of(error)

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> ResponseReturnValue:
        status = error.code or 500
        return render_template("problem.html", problem=REFUSALS.get(status, error.description), typed=None), status

    @app.after_request
    def guard(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    return app


@contextmanager
def serving(app: Flask, settings: SimpleNamespace) -> Iterator[None]:
    """Serves from other threads meanwhile. Raises ServiceError at once if it cannot listen."""
    try:
        listener = socket.create_server(settings.listen)
    except OSError as error:
        host, port = settings.listen
        cause = (error.strerror or "").partition(" (")[0]
        raise ServiceError(f"Cannot serve the console on {host}:{port} ({cause}); change listen.") from None
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # It warns of any request that waits a moment.
    channels: dict[int, Any] = {}
    prefix = urlsplit(settings.page_url or "").path
    server = waitress.create_server(
        app,
        channels,
        sockets=[listener],
        threads=THREADS,
        url_prefix=prefix,
        max_request_body_size=10 * LARGEST_FORM_BYTES,
    )
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    stopped = threading.Event()

    def refresh() -> None:
        while not stopped.wait(REFRESH_SECONDS):
            app.extensions["desk"].refresh()

    threading.Thread(target=refresh, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
        server.task_dispatcher.shutdown(timeout=1)
        server.trigger.pull_trigger(lambda: close_all(channels))
        thread.join(5)
