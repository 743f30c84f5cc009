"""Where a store is, outside Splunk."""

from __future__ import annotations

import os
from pathlib import Path

from ueba.errors import OptionError
from ueba.store.base import Store
from ueba.store.folder import FolderBackend


def default_store() -> Store:
    """The one at UEBA_HOME, else in the user's data folder."""
    if home := os.environ.get("UEBA_HOME"):
        return open_store(home)
    import platformdirs

    return open_store(platformdirs.user_data_path("ueba", appauthor=False))


def open_store(location: str | Path) -> Store:
    """Opens a folder, or `s3://BUCKET/PREFIX`. Nothing is touched until the store is used."""
    scheme, is_address, _ = str(location).partition("://")
    if not is_address:
        return Store(FolderBackend(location))
    if scheme != "s3":
        raise OptionError(f"A store cannot be kept at a {scheme}:// address; give a folder or s3://BUCKET/PREFIX.")
    from ueba.store.s3 import S3Backend

    return Store(S3Backend(str(location)))
