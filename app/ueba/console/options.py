"""The console's settings, for `ueba serve` and the Graylog service. They import nothing heavy."""

from __future__ import annotations

import ipaddress
import re
from urllib.parse import urlsplit

from ueba.options import NAMES, Kind, Option


def _host_and_port(text: str) -> tuple[str, int]:
    parts = urlsplit(f"//{text}")
    if not parts.hostname or not parts.port or ":" in parts.hostname:
        raise ValueError(text)
    return parts.hostname, parts.port


def _page_url(text: str) -> str:
    from ueba.store.web import is_safe

    if not is_safe(text) or re.search(r"[@?#\s]", text) or urlsplit(text).port == 0:
        raise ValueError(text)
    return text.rstrip("/")


def _header(text: str) -> str:
    if not re.fullmatch("[A-Za-z0-9-]+", text):
        raise ValueError(text)
    return text


LISTEN = Option(
    "listen",
    Kind("<string>", "a host name or IPv4 address and a port, such as 127.0.0.1:8322", _host_and_port),
    "Where the console is served.",
    "127.0.0.1:8322",
)
PAGE_URL = Option(
    "page_url",
    Kind("<string>", "an https:// address, since analysts type passwords there", _page_url),
    "The console's address as analysts reach it through a proxy.",
)
SINGLE_SIGN_ON = (
    Option(
        "trusted_proxy",
        Kind("<string>", "an IPv4 address or network", lambda text: ipaddress.IPv4Network(text, strict=False)),
        "Take the user's name from a header of requests that come from here, and carry UEBA_PROXY_SECRET.",
    ),
    Option(
        "user_header",
        Kind("<string>", "a header's name, of letters, digits and hyphens", _header),
        "The header in which that proxy names the user.",
        "X-Forwarded-User",
    ),
)
REVEALERS = Option("revealers", NAMES, "The analysts who may reveal masked names. The default is nobody.")
CONSOLE = (LISTEN, PAGE_URL, *SINGLE_SIGN_ON, REVEALERS)
