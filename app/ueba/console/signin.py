"""Who is asking. Every page needs a sign-in, and only a form with the session's token changes anything."""

from __future__ import annotations

import ipaddress
import os
import secrets
import time
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Callable

from flask import g, redirect, render_template, request, session
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import validate_csrf
from wtforms import ValidationError

from ueba.errors import OptionError, ServiceError, UebaError
from ueba.options import HOUR

SESSION_SECONDS = HOUR
SECRET_HEADER = "X-Ueba-Proxy-Secret"
SHORTEST_SECRET = 12
_HELD = "held."  # marks, in the sign-in form, the fields of a form that came after its session had ended


class Denied(UebaError):
    """The person is unknown, or lacks a right."""


@dataclass
class Accounts:
    """`check` takes a user name and a password, and returns the account's own name or raises Denied."""

    check: Callable[[str, str], str]
    hint: str


def one_account(name: str, password: str, hint: str) -> Accounts:
    def check(user: str, given: str) -> str:
        if not (secrets.compare_digest(given.encode(), password.encode()) and user == name):
            raise Denied("That user name and password are not this console's; try again.")
        return name

    return Accounts(check, hint)


def secret_in(variable: str) -> str | None:
    if (secret := os.environ.get(variable, "").strip()) and len(secret) < SHORTEST_SECRET:
        raise OptionError(f"{variable} is too short; give it {SHORTEST_SECRET} characters or more.")
    return secret or None


@dataclass
class Gate:
    """Runs before each request, and answers in its place until it knows `g.analyst`."""

    accounts: Accounts
    settings: SimpleNamespace
    log: Callable[..., None]
    _signed_out: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        # An address alone would let in any program on the proxy's machine.
        self._proxy_secret = secret_in("UEBA_PROXY_SECRET") or ""
        if self.settings.trusted_proxy and not self._proxy_secret:
            raise OptionError(
                f"A trusted proxy must prove itself; set UEBA_PROXY_SECRET, and have it send that as {SECRET_HEADER}."
            )

    def __call__(self) -> ResponseReturnValue | None:
        g.by_proxy = self._named_by_proxy()
        g.analyst = g.by_proxy or self._named_by_session()
        is_form = request.method == "POST"
        if is_form and "password" in request.form:
            return self._sign_in()
        sent = {name: text for name, text in request.form.items() if name != "csrf_token"}
        if not g.analyst:
            return self._ask(sent), 403 if is_form else 200
        if is_form and not _has_token():
            return render_template("resume.html", held=sent), 403
        return None

    def sign_out(self) -> None:
        """The session is in the cookie, so a copy of that must be refused too."""
        self._signed_out.add(session.get("id", ""))
        session.clear()

    def _sign_in(self) -> ResponseReturnValue:
        held = {name.removeprefix(_HELD): text for name, text in request.form.items() if name.startswith(_HELD)}
        try:
            if not _has_token():
                raise Denied("That page was out of date; sign in again.")
            g.analyst = self.accounts.check(request.form.get("user", ""), request.form["password"])
        except (Denied, ServiceError) as error:
            self.log("warning", "A sign-in was refused.", client=request.remote_addr)
            return self._ask(held, str(error)), 403 if isinstance(error, Denied) else 503
        session.clear()
        g.pop("csrf_token", None)
        session.update(analyst=g.analyst, id=secrets.token_hex(16), began=time.time())
        if held:  # It may have come from another site, so it is shown and not carried out.
            return render_template("resume.html", held=held)
        return redirect(request.script_root + request.full_path.removesuffix("?"), 303)

    def _ask(self, held: dict[str, str], problem: str | None = None) -> str:
        g.analyst = None
        fields = {_HELD + name: text for name, text in held.items()}
        return render_template("sign_in.html", held=fields, hint=self.accounts.hint, problem=problem)

    def _named_by_session(self) -> str | None:
        is_over = time.time() - session.get("began", 0) > SESSION_SECONDS or session.get("id") in self._signed_out
        return None if is_over else session.get("analyst")

    def _named_by_proxy(self) -> str | None:
        proxy, proof = self.settings.trusted_proxy, request.headers.get(SECRET_HEADER, "")
        if not proxy or ipaddress.ip_address(request.remote_addr or "::") not in proxy:
            return None
        name = request.headers.get(self.settings.user_header, "").encode("latin-1").decode(errors="replace").strip()
        return name if secrets.compare_digest(proof.encode(), self._proxy_secret.encode()) else None


def _has_token() -> bool:
    try:
        validate_csrf(request.form.get("csrf_token"))
    except ValidationError:
        return False
    return True
