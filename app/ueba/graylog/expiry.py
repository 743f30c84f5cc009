"""When the token runs out. From Graylog 6.2 that is after 30 days, unless its maker chose otherwise."""

from __future__ import annotations

import time
from datetime import datetime
from urllib.parse import quote

from ueba.graylog.client import Graylog
from ueba.graylog.search import iso
from ueba.options import DAY

WARNING_DAYS = 10


def token_expiry(graylog: Graylog) -> float | None:
    """In epoch seconds, or None if it has none or Graylog does not tell."""
    name = (graylog.if_offered("system/sessions") or {}).get("username")
    account = name and graylog.if_offered(f"users/{quote(name, safe='')}")
    listing = account and graylog.if_offered(f"users/{quote(account['id'], safe='')}/tokens")
    # The list holds no secrets, but ours has just been used.
    used = [token for token in (listing or {}).get("tokens", ()) if token.get("last_access")]
    expires = used and max(used, key=lambda token: _seconds(token["last_access"])).get("expires_at")
    return _seconds(expires) if expires else None


def expiry_warning(expiry: float | None) -> str | None:
    if expiry is None or expiry - time.time() > WARNING_DAYS * DAY:
        return None
    return f"The token expires at {iso(round(expiry * 1000))}; create one that lasts longer, for GRAYLOG_TOKEN."


def _seconds(text: str) -> float:
    return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()
