"""HTTP to a service that the admin configured, for requests that carry secrets.

This uses the standard library because urllib3 2 refuses the OpenSSL 1.0.2 that older Splunk releases ship.
"""

from __future__ import annotations

import re
import ssl
import urllib.request
from urllib.parse import urlsplit

import certifi

LOOPBACK = ("localhost", "127.0.0.1", "::1")


def is_safe(url: str) -> bool:
    """Whether it is well formed, holds no user name, and is encrypted or stays within this machine."""
    try:
        parts = urlsplit(url)
        private = parts.scheme == "https" or (parts.scheme == "http" and parts.hostname in LOOPBACK)
        plain = re.fullmatch(r"[!-~]+", url) and parts.hostname and "@" not in parts.netloc and parts.port != 0
    except ValueError:
        return False
    return bool(private and plain)


def opener(url: str, ca_file: str | None = None) -> urllib.request.OpenerDirector:
    """Verifies certificates, and follows no redirect, which would carry a secret to a place nobody configured."""
    director = urllib.request.OpenerDirector()
    director.add_handler(urllib.request.HTTPErrorProcessor())
    director.add_handler(urllib.request.HTTPDefaultErrorHandler())
    if urlsplit(url).scheme == "http":
        director.add_handler(urllib.request.HTTPHandler())
        return director
    trust = ssl.create_default_context()
    for authorities in filter(None, (certifi.where(), ca_file)):  # Splunk's Python may find none by itself.
        trust.load_verify_locations(authorities)
    director.add_handler(urllib.request.ProxyHandler())
    director.add_handler(urllib.request.HTTPSHandler(context=trust))
    return director
