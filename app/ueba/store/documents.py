"""JSON documents that carry a format version and a checksum: manifests and records."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from ueba.errors import StoreError
from ueba.store.backend import MAX_VALUE_BYTES

FORMAT = 1


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def seal(content: Mapping[str, Any], what: str) -> bytes:
    body = json.dumps({"format": FORMAT, **content}, separators=(",", ":")).encode()
    document = _envelope(body)
    if len(document) > MAX_VALUE_BYTES:
        raise StoreError(f"The {what} takes more than {MAX_VALUE_BYTES >> 20} MB of JSON; make it smaller.")
    return document


def unseal(document: bytes, what: str) -> dict[str, Any] | None:
    """Returns the content, or None if the document was cut or altered."""
    body = document.partition(b'"content":')[2][:-1]
    if document != _envelope(body):
        return None
    content = json.loads(body)
    found = content.pop("format")
    if found > FORMAT:
        raise StoreError(f"The {what} has format {found}, and this release reads up to {FORMAT}; upgrade ueba.")
    return content


def _envelope(body: bytes) -> bytes:
    """The same in every format, so that any release can tell a newer document from a damaged one."""
    return b'{"sha256":"%b","content":%b}' % (checksum(body).encode(), body)
