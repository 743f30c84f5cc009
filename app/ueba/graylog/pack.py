"""The content pack: a GELF input, an event definition per severity, and the dashboards.

It uses only keys that Graylog 5.1 knows, because later servers accept those and none accepts an unknown key.
A pack can refer only to streams of its own, so its searches name the stream of findings in their queries.
"""

from __future__ import annotations

import json
import uuid
import zlib
from typing import Any

from ueba.graylog.dashboards import ALERTS, DASHBOARDS, Dashboard, view
from ueba.graylog.sender import DELIVERY

PACK_ID = "6f0c3b0e-52a7-4d0b-9c55-3e1b7a9d42c8"
CREATED = {"owner": "admin", "created_at": "2026-01-01T00:00:00.000Z"}
EVENTS_STREAM = "000000000000000000000002"
EVENT_FIELDS = ("user", "ueba_id", "ueba_score", "ueba_reason", "ueba_link", DELIVERY)
PRIORITIES = {"medium": 2, "high": 3}
INPUT_TYPES = {
    "tcp": "org.graylog2.inputs.gelf.tcp.GELFTCPInput",
    "udp": "org.graylog2.inputs.gelf.udp.GELFUDPInput",
    "http": "org.graylog2.inputs.gelf.http.GELFHttpInput",
}


def content_pack(stream: str, listener: tuple[str, str, int] | None) -> dict[str, Any]:
    """`stream` is an id. `listener` is the transport, address and port of an input, unless the site supplies that."""
    entities = [
        *([_input(*listener)] if listener else []),
        *(_event_definition(severity, stream) for severity in PRIORITIES),
        *(_dashboard(dashboard, stream) for dashboard in DASHBOARDS),
    ]
    return {
        "v": "1",
        "id": PACK_ID,
        # An uploaded revision cannot change, so its number follows its content.
        "rev": zlib.crc32(json.dumps(entities).encode()) % 1_000_000 + 1,
        "name": "UEBA",
        "summary": "User and entity behaviour analytics: findings, alerts and dashboards",
        "description": "Receives and shows the findings of `ueba graylog run`. Managed by `ueba graylog setup`.",
        "vendor": "ueba",
        "url": "",
        "parameters": [],
        "entities": entities,
    }


def entity_id(name: str) -> str:
    return str(uuid.uuid5(uuid.UUID(PACK_ID), name))


def _input(transport: str, address: str, port: int) -> dict[str, Any]:
    configuration = {"bind_address": address, "port": port, "recv_buffer_size": 1 << 20, "number_worker_threads": 2}
    if transport == "tcp":
        configuration.update(use_null_delimiter=True, max_message_size=1 << 21)
    data = {
        **_wrapped({"title": "UEBA findings", "type": INPUT_TYPES[transport], "global": True}),
        "configuration": _wrapped(configuration),
        "static_fields": {},
        "extractors": [],
    }
    return _entity("input", "input", data)


def _event_definition(severity: str, stream: str) -> dict[str, Any]:
    settings = {
        "title": f"UEBA: unusual behaviour ({severity})",
        "description": "Open ueba_link to read the explanation and give a verdict.",
        "priority": PRIORITIES[severity],
        "alert": True,
        "is_scheduled": True,
    }
    config = {
        "type": "aggregation-v1",
        **_wrapped({"query": f"streams:{stream} AND {ALERTS} AND ueba_severity:{severity}"}),
        "streams": [],
        "group_by": [],
        "series": [],
        "conditions": {"expression": None},
        "search_within_ms": 60_000,
        "execute_every_ms": 60_000,
    }
    copied = {
        field: {
            "data_type": "string",
            "providers": [{"type": "template-v1", "template": f"${{source.{field}}}", "require_values": False}],
        }
        for field in EVENT_FIELDS
    }
    data = {
        **_wrapped(settings),
        "config": config,
        "field_spec": copied,
        "key_spec": [DELIVERY],
        "notifications": [],
        # It is per key, and covers a finding that is sent twice around a crash.
        "notification_settings": {"grace_period_ms": 86_400_000, "backlog_size": 0},
        "storage": [{"type": "persist-to-streams-v1", "streams": [EVENTS_STREAM]}],
    }
    return _entity("event_definition", severity, data)


def _dashboard(dashboard: Dashboard, stream: str) -> dict[str, Any]:
    parts = view(dashboard, stream, entity_id)
    data = {
        "type": "DASHBOARD",
        **_wrapped({"title": dashboard.title, "summary": dashboard.summary, "description": dashboard.summary}),
        "search": {"queries": parts["queries"], "parameters": [], "requires": {}, **CREATED},
        "state": parts["state"],
        "properties": [],
        "requires": {},
        **CREATED,
    }
    return _entity("dashboard", dashboard.title, data, version="2")


def _entity(kind: str, name: str, data: dict[str, Any], version: str = "1") -> dict[str, Any]:
    return {
        "v": "1",
        "id": entity_id(name),
        "type": {"name": kind, "version": version},
        "data": data,
        "constraints": [{"type": "server-version", "version": ">=5.1.0"}],
    }


def _wrapped(values: dict[str, Any]) -> dict[str, dict[str, Any]]:
    names = {str: "string", bool: "boolean", int: "integer"}
    return {key: {"@type": names[type(value)], "@value": value} for key, value in values.items()}
