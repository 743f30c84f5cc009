"""Where a store is, outside Splunk."""

from __future__ import annotations

import os
from pathlib import Path
from urllib.parse import urlsplit

from ueba.errors import OptionError
from ueba.store.base import Store
from ueba.store.folder import FolderBackend

SPLUNK_TIMEOUT_SECONDS = 120


def default_store() -> Store:
    """The one at UEBA_HOME, else in the user's data folder."""
    if home := os.environ.get("UEBA_HOME"):
        return open_store(home)
    import platformdirs

    return open_store(platformdirs.user_data_path("ueba", appauthor=False))


def open_store(location: str | Path) -> Store:
    """Opens a folder, `s3://BUCKET/PREFIX` or Splunk's `https://HOST:8089`. Nothing is touched until it is used."""
    scheme, is_address, _ = str(location).partition("://")
    if not is_address:
        return Store(FolderBackend(location))
    if scheme == "s3":
        from ueba.store.s3 import S3Backend

        return Store(S3Backend(str(location)))
    return _splunk_store(str(location))


def _splunk_store(url: str) -> Store:
    from ueba.store.web import is_safe

    if not is_safe(url):
        raise OptionError(
            "A store cannot be at that address; give a folder, s3://BUCKET/PREFIX or https://SPLUNK:8089."
        )
    if not (token := os.environ.get("SPLUNK_TOKEN", "").strip()):
        raise OptionError("A store in Splunk needs an authentication token; set SPLUNK_TOKEN.")
    try:
        from splunklib.binding import Context, handler
    except ImportError:
        raise OptionError("A store in Splunk needs its SDK; run `pip install '.[splunk]'` in a clone.") from None
    from ueba.store.kv import KVBackend

    parts, verified = urlsplit(url), handler(timeout=SPLUNK_TIMEOUT_SECONDS, verify=True)
    service = Context(verified, scheme=parts.scheme, host=parts.hostname, port=parts.port or 8089, splunkToken=token)
    return Store(KVBackend(service))
