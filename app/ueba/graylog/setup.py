"""Installs and removes the content pack. Installing twice would duplicate the stream, so it looks first."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from ueba.errors import ServiceError
from ueba.graylog.client import Graylog, Refused
from ueba.graylog.gelf import Gelf
from ueba.graylog.pack import INPUT_TYPES, PACK_ID, content_pack
from ueba.graylog.settings import ANALYST_ROLE

OLDEST_VERSION = (5, 1)
_PACK = f"system/content_packs/{PACK_ID}"
_ROLE = f"roles/{quote(ANALYST_ROLE)}"


def install(graylog: Graylog, gelf: Gelf, bind: str | None = None) -> Iterator[str]:
    """Yields a sentence for each step. `bind` is where the input listens."""
    version = supported_version(graylog)
    installation = next(iter(_installations(graylog)), None)
    if installation:
        yield "The content pack is installed already; to replace it, run setup with --uninstall first."
    else:
        listener, sentence = _listener(graylog, gelf, bind)
        pack = content_pack(listener)
        if not _find(graylog, f"{_PACK}/{pack['rev']}"):
            graylog.call("POST", "system/content_packs", pack)
        request: dict[str, Any] = {"parameters": {}, "comment": "Installed by ueba graylog setup"}
        body = {"entity": request} if version >= (7, 0) else request
        installation = graylog.call("POST", f"{_PACK}/{pack['rev']}/installations", body)
        yield "Installed the stream UEBA findings, two event definitions, and the triage and entity dashboards."
        yield sentence
    for entity in installation["entities"]:
        if entity["type"]["name"] == "stream":  # from 7.0 it is created paused
            graylog.call("POST", f"streams/{entity['id']}/resume", retry=True)
        elif entity["type"]["name"] == "input":
            state = _find(graylog, f"system/inputstates/{entity['id']}") or {}
            if state.get("state") not in ("RUNNING", "STARTING"):
                graylog.call("PUT", f"system/inputstates/{entity['id']}", retry=True)
    if not _find(graylog, _ROLE):
        role = {"name": ANALYST_ROLE, "description": "May give verdicts on UEBA findings", "permissions": []}
        graylog.call("POST", "roles", {**role, "read_only": False})
        yield f"Created the role {ANALYST_ROLE}. Give it to those who judge findings, and share the stream with them."


def uninstall(graylog: Graylog) -> Iterator[str]:
    """The role stays, so that a later installation finds its members."""
    installations = _installations(graylog)
    for installation in installations:
        graylog.call("DELETE", f"{_PACK}/installations/{installation['_id']}")
    graylog.call("DELETE", _PACK, retry=True)
    yield "Removed the content pack and what it installed." if installations else "The content pack is not installed."


def supported_version(graylog: Graylog) -> tuple[int, int]:
    version = graylog.version()
    if version < OLDEST_VERSION:
        raise ServiceError(f"Graylog {version[0]}.{version[1]} lacks the search API; upgrade it to 5.1 or later.")
    return version


def _listener(graylog: Graylog, gelf: Gelf, bind: str | None) -> tuple[tuple[str, str, int] | None, str]:
    for existing in graylog.call("GET", "system/inputs", retry=True)["inputs"]:
        same_protocol = ("udp" in existing["type"].lower()) == (gelf.scheme == "udp")
        if same_protocol and existing["attributes"].get("port") == gelf.port:
            if existing["type"] != INPUT_TYPES[gelf.transport]:
                raise ServiceError(
                    f"The input {existing['title']!r} holds port {gelf.port} and is not GELF "
                    f"{gelf.transport.upper()}; give the gelf setting a free port."
                )
            return None, f"Findings will use the input {existing['title']!r}, which holds port {gelf.port}."
    if gelf.scheme in ("tls", "https"):
        return None, f"Create a GELF {gelf.transport.upper()} input with your certificate on port {gelf.port}."
    address = bind or ("127.0.0.1" if gelf.host in ("127.0.0.1", "localhost") else "0.0.0.0")
    return (gelf.transport, address, gelf.port), f"The input UEBA findings listens on {address}:{gelf.port}."


def _installations(graylog: Graylog) -> list[dict[str, Any]]:
    return (_find(graylog, f"{_PACK}/installations") or {}).get("installations", [])


def _find(graylog: Graylog, path: str) -> Any:
    try:
        return graylog.call("GET", path, retry=True)
    except Refused as refusal:
        if refusal.status == 404:
            return None
        raise
