"""Who may use the console. Graylog checks the password and names the roles; we keep neither."""

from __future__ import annotations

from types import SimpleNamespace
from urllib.parse import quote

from ueba.console.signin import Accounts, Denied
from ueba.graylog.client import Graylog, Refused

SIGN_IN_SECONDS = 5


def graylog_accounts(settings: SimpleNamespace) -> Accounts:
    def check(user: str, password: str) -> str:
        wrong = Denied("Graylog does not accept that user name and password; try again.")
        # Graylog would split a name at a colon, and check the password of somebody else.
        if not user.strip(".") or ":" in user:
            raise wrong
        graylog = Graylog(settings.url, user, password, settings.ca_file, patience=SIGN_IN_SECONDS)
        try:
            account = graylog.call("GET", f"users/{quote(user, safe='')}")
        except Refused as refusal:
            raise wrong if refusal.status in (401, 403, 404) else refusal from None
        if not set(settings.analyst_roles) & set(account.get("roles") or ()):
            raise Denied(
                f"Your account may not judge findings; ask for the role {' or '.join(settings.analyst_roles)}."
            )
        return account["username"]

    return Accounts(check, "Use your Graylog account.")
