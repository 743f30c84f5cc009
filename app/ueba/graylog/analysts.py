"""Who may see and judge findings. Graylog checks the password and names the roles; we keep neither."""

from __future__ import annotations

import secrets
import time
from collections.abc import Collection
from dataclasses import dataclass, field
from urllib.parse import quote

from ueba.errors import UebaError
from ueba.graylog.client import Graylog, Refused

SESSION_SECONDS = 3600


class Denied(UebaError):
    """The person is unknown to Graylog, or lacks the role."""


@dataclass(frozen=True)
class Session:
    """`proof` goes in each form, where another site cannot read it."""

    user: str
    key: str = field(default_factory=secrets.token_urlsafe)
    proof: str = field(default_factory=secrets.token_urlsafe)
    began: float = field(default_factory=time.time)

    @property
    def expired(self) -> bool:
        return time.time() - self.began > SESSION_SECONDS


class Analysts:
    def __init__(self, url: str, ca_file: str | None, roles: Collection[str]) -> None:
        self._url, self._ca_file, self._roles = url, ca_file, roles
        self._sessions: dict[str, Session] = {}

    def sign_in(self, user: str, password: str) -> Session:
        wrong = Denied("Graylog does not accept that user name and password; try again.")
        # Graylog would split a name at a colon, and check the password of somebody else.
        if not user.strip(".") or ":" in user:
            raise wrong
        try:
            account = Graylog(self._url, user, password, self._ca_file).call("GET", f"users/{quote(user, safe='')}")
        except Refused as refusal:
            raise wrong if refusal.status in (401, 403, 404) else refusal from None
        if not set(self._roles) & set(account.get("roles") or ()):
            raise Denied(f"Your account may not judge findings; ask for the role {' or '.join(self._roles)}.")
        session = Session(account["username"])
        for old in [each for each in list(self._sessions.values()) if each.expired]:
            self.sign_out(old)
        self._sessions[session.key] = session
        return session

    def sign_out(self, session: Session) -> None:
        self._sessions.pop(session.key, None)

    def session(self, key: str) -> Session | None:
        session = self._sessions.get(key)
        return session if session and not session.expired else None
