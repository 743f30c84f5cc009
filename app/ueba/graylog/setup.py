"""Installs and removes what Graylog needs. Installing a pack twice would duplicate its content, so it looks first."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from ueba.errors import ServiceError
from ueba.graylog.client import Graylog, Refused
from ueba.graylog.gelf import Gelf
from ueba.graylog.pack import INPUT_TYPES, PACK_ID, content_pack
from ueba.graylog.settings import ANALYST_ROLE
from ueba.graylog.stream import TITLE, creation, findings_stream, prepare_stream

OLDEST_VERSION = (5, 1)
_PACK = f"system/content_packs/{PACK_ID}"
_ROLE = f"roles/{quote(ANALYST_ROLE)}"
_PATHS = {"input": "system/inputs", "event_definition": "events/definitions", "dashboard": "views"}


def install(graylog: Graylog, gelf: Gelf, bind: str | None = None) -> Iterator[str]:
    """Yields a sentence for each step. `bind` is where the input listens."""
    version = supported_version(graylog)
    yield from prepare_stream(graylog, version)
    if not (stream := findings_stream(graylog)):
        raise ServiceError(f"The stream {TITLE} is not listed; give setup the token of an administrator.")
    entities = [entity for installation in _installations(graylog) for entity in _remaining(graylog, installation)]
    if entities:
        yield "The content pack is installed already; to replace it, run setup with --uninstall first."
    else:
        listener, sentence = _listener(graylog, gelf, bind)
        pack = content_pack(stream.id, listener)
        if not _find(graylog, f"{_PACK}/{pack['rev']}"):
            graylog.call("POST", "system/content_packs", pack)
        request = creation({"parameters": {}, "comment": "Installed by ueba graylog setup"}, version)
        entities = graylog.call("POST", f"{_PACK}/{pack['rev']}/installations", request)["entities"]
        yield "Installed two event definitions, and the triage and entity dashboards."
        yield sentence
    for identity in _ids(entities, "input"):
        if (_find(graylog, f"system/inputstates/{identity}") or {}).get("state") not in ("RUNNING", "STARTING"):
            graylog.call("PUT", f"system/inputstates/{identity}", retry=True)
    yield from _admit_analysts(graylog, stream.id, _ids(entities, "dashboard"))


def uninstall(graylog: Graylog) -> Iterator[str]:
    """The stream, its index set and the role stay, so that a later installation finds its findings and analysts."""
    installations, failed = _installations(graylog), []
    for installation in installations:
        if _ids(installation["entities"], "stream"):  # The released pack holds the stream, and would take it along.
            for entity in _remaining(graylog, installation):
                graylog.call("DELETE", _path(entity))
        else:
            reply = graylog.call("DELETE", f"{_PACK}/installations/{installation['_id']}")
            failed += reply["uninstalled"]["failed_entities"]
    if not _installations(graylog):
        graylog.call("DELETE", _PACK, retry=True)
    if failed:
        names = ", ".join(f"the {each['type']['name'].replace('_', ' ')} {each['title']!r}" for each in failed)
        raise ServiceError(f"Graylog could not remove {names}; its server log has the cause, so remove that by hand.")
    removed = f"Removed the content pack's input, alerts and dashboards. The stream {TITLE} keeps its findings."
    yield removed if installations else "The content pack is not installed."


def supported_version(graylog: Graylog) -> tuple[int, int]:
    version = graylog.version()
    if version < OLDEST_VERSION:
        raise ServiceError(f"Graylog {version[0]}.{version[1]} lacks the search API; upgrade it to 5.1 or later.")
    return version


def _admit_analysts(graylog: Graylog, stream: str, dashboards: list[str]) -> Iterator[str]:
    """Graylog Open shares with single users only, but a role can hold the rights to particular things."""
    rights = {f"streams:read:{stream}", *(f"{kind}:read:{id}" for id in dashboards for kind in ("dashboards", "view"))}
    role = {"name": ANALYST_ROLE, "description": "May see and judge UEBA findings", "read_only": False}
    if not (known := _find(graylog, _ROLE)):
        graylog.call("POST", "roles", {**role, "permissions": sorted(rights)})
        yield f"Created the role {ANALYST_ROLE}. Give it to the service's user and to those who judge findings."
    elif not rights <= set(known["permissions"]):
        graylog.call("PUT", _ROLE, {**role, "permissions": sorted(rights.union(known["permissions"]))}, retry=True)
        yield f"The role {ANALYST_ROLE} can now see the stream and the dashboards."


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


def _remaining(graylog: Graylog, installation: dict[str, Any]) -> list[dict[str, Any]]:
    """What it installed that is still there, apart from a stream."""
    return [each for each in installation["entities"] if each["type"]["name"] in _PATHS and _find(graylog, _path(each))]


def _path(entity: dict[str, Any]) -> str:
    return f"{_PATHS[entity['type']['name']]}/{entity['id']}"


def _ids(entities: list[dict[str, Any]], kind: str) -> list[str]:
    return [entity["id"] for entity in entities if entity["type"]["name"] == kind]


def _find(graylog: Graylog, path: str) -> Any:
    try:
        return graylog.call("GET", path, retry=True)
    except Refused as refusal:
        if refusal.status == 404:
            return None
        raise
