"""The stream of findings, and its index set.

A content pack can hold no index set, and takes its streams with it when it is removed. So these are made apart.
"""

from __future__ import annotations

import secrets
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from ueba.graylog.client import Graylog
from ueba.graylog.search import OWN_MARK, iso

TITLE, INDEX_PREFIX = "UEBA findings", "ueba-findings"
KEY = "ueba_key"
_EXACT, _PRESENCE = 1, 5  # types of stream rule
_INDEX_SETS = "system/indices/index_sets"
_ROTATION = "org.graylog2.indexer.rotation.strategies.TimeBasedRotationStrategy"
_RETENTION = "org.graylog2.indexer.retention.strategies.DeletionRetentionStrategy"


class Stream(NamedTuple):
    """It takes only messages that carry its `key`, which those who merely send logs cannot read."""

    id: str
    key: str | None
    paused: bool
    index_set: str


def findings_stream(graylog: Graylog) -> Stream | None:
    """None if there is none, or the caller may not see it."""
    for stream in (graylog.if_offered("streams") or {}).get("streams", ()):
        if stream["title"] == TITLE:
            key = next((rule["value"] for rule in stream["rules"] if rule["field"] == KEY), None)
            return Stream(stream["id"], key, stream["disabled"], stream["index_set_id"])
    return None


def prepare_stream(graylog: Graylog, version: tuple[int, int]) -> Iterator[str]:
    """Makes whatever is missing, and yields a sentence for each change. An earlier stream keeps its findings."""
    sets = graylog.call("GET", _INDEX_SETS, retry=True)["index_sets"]
    own = next((each for each in sets if each["index_prefix"] == INDEX_PREFIX), None)
    if not own:
        replicas = next(each["replicas"] for each in sets if each["default"])
        own = graylog.call("POST", _INDEX_SETS, _index_set(replicas, version))
        yield f"Created the index set {TITLE}, which keeps a year."
    key_rule = _rule(_EXACT, KEY, secrets.token_hex(16), "Sent by ueba, and by nobody else")
    stream = findings_stream(graylog)
    if not stream:
        request = {
            "title": TITLE,
            "description": "Unusual behaviour, with its reasons",
            "rules": [_rule(_PRESENCE, OWN_MARK, "", "Scored by ueba"), key_rule],
            "matching_type": "AND",
            "remove_matches_from_default_stream": True,
            "index_set_id": own["id"],
        }
        identity = graylog.call("POST", "streams", creation(request, version))["stream_id"]
        stream = Stream(identity, key_rule["value"], True, own["id"])
        yield f"Created the stream {TITLE}."
    if any(each["default"] and each["id"] == stream.index_set for each in sets):
        graylog.call("PUT", f"streams/{stream.id}", {"index_set_id": own["id"]}, retry=True)
        yield f"Moved the stream {TITLE} to its own index set."
    if not stream.key:
        graylog.call("POST", f"streams/{stream.id}/rules", key_rule)
        yield f"The stream {TITLE} now takes only messages with its key."
    graylog.call("POST", f"streams/{stream.id}/resume", retry=True)


def creation(request: dict[str, Any], version: tuple[int, int]) -> dict[str, Any]:
    """The body of a request that makes something which can be shared."""
    return {"entity": request} if version >= (7, 0) else request


def _rule(kind: int, field: str, value: str, description: str) -> dict[str, Any]:
    return {"type": kind, "field": field, "value": value, "inverted": False, "description": description}


def _index_set(replicas: int, version: tuple[int, int]) -> dict[str, Any]:
    return {
        "title": TITLE,
        "description": "Apart from other logs, whose fields could crowd out or clash with those of a finding",
        "index_prefix": INDEX_PREFIX,
        "writable": True,
        "shards": 1,
        "replicas": replicas,
        "creation_date": iso(round(time.time() * 1000)),
        "rotation_strategy_class": _ROTATION,
        "rotation_strategy": {"type": f"{_ROTATION}Config", "rotation_period": "P30D"},
        "retention_strategy_class": _RETENTION,
        "retention_strategy": {"type": f"{_RETENTION}Config", "max_number_of_indices": 14},
        "index_analyzer": "standard",
        "index_optimization_max_num_segments": 1,
        "index_optimization_disabled": False,
        "field_type_refresh_interval": 5000,
        **({"use_legacy_rotation": True} if version >= (6, 0) else {}),
    }
