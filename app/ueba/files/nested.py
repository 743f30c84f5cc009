"""JSON and JSON Lines, flattened to text columns with dotted names. Arrays become multivalues."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from ueba.arrays.columns import as_array
from ueba.errors import InputError
from ueba.files.alike import read_alike
from ueba.files.columns import placed, stack
from ueba.files.flatten import flatten_objects, too_deep
from ueba.files.limits import MAX_DOCUMENT, MEGABYTE, check_size
from ueba.files.streams import Text, after_last_line, split_lines
from ueba.notes import Notes

_BATCH_ROWS = 8_000
# Where exports keep their events: CloudTrail, Azure, Microsoft Graph, Splunk, Graylog, Elasticsearch and Duo.
_LISTS = (
    *("Records", "records", "value", "results", "messages", "hits", "events", "Events", "data", "items", "rows"),
    *("response", "authlogs"),
)
_WRAPPERS = {
    "result": {"preview", "offset", "lastrow"},
    "message": {"index", "highlight_ranges", "decoration_stats"},
    "_source": {"_index", "_id", "_score", "_type", "_version", "_ignored", "fields", "sort", "highlight"},
    "hits": {"took", "timed_out", "_shards", "_scroll_id"},
    "response": {"stat"},
}
# Numbers keep their spelling, since a name or an id may look like one.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False)
_BETWEEN_VALUES = re.compile(r"[\s,]*(?:```\w*\s*)?")


def is_json(text: Text) -> bool:
    return _is_one_a_line(text.head) or bool(re.match(r'\s*(?:```\w*\s*)?(?:\{\s*["}]|\[\s*[\[{\]])', text.head))


def read_json(text: Text, notes: Notes) -> Iterator[pa.Table]:
    try:
        if _is_one_a_line(text.head):
            for block in text.blocks(after_last_line):
                yield _read_lines(block, text.name, notes)
        else:
            events = (event for value in _values_in_document(text) for event in _unwrap(value, notes))
            while batch := list(islice(events, _BATCH_ROWS)):
                yield flatten_objects(batch, text.name)
    except RecursionError:
        raise too_deep(text.name) from None


def _read_lines(block: str, source: str, notes: Notes) -> pa.Table:
    """Arrow reads the lines that share a shape. Python, several times slower, reads the rest."""
    lines = split_lines(block)
    tables, numbers = [], []
    left = np.ones(len(lines), bool)
    for alike, table in read_alike(lines, source, is_event=lambda value: bool(value) and _contents(value) is None):
        tables.append(table)
        numbers.append(alike)
        left[alike] = False
    rest = zip(np.flatnonzero(left).tolist(), lines.filter(left).to_pylist())
    events = [(number, event) for number, line in rest for event in _events_in_line(line, notes)]
    if events:
        tables.append(flatten_objects((event for _, event in events), source))
        numbers.append(np.array([number for number, _ in events]))
    return stack(tables) if len(tables) < 2 else _interleaved(tables, numbers, source)


def _interleaved(tables: list[pa.Table], numbers: list[np.ndarray], source: str) -> pa.Table:
    """Puts the tables' rows in the order of their line numbers. Most columns are one table's, so few cells move."""
    order = np.argsort(np.concatenate(numbers), kind="stable")
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    parts: dict[str, list[tuple[pa.Array, np.ndarray]]] = {}
    for table, rows in zip(tables, np.split(places, np.cumsum(list(map(len, numbers)))[:-1])):
        for name, column in zip(table.column_names, table.columns):
            parts.setdefault(name, []).append((as_array(column), rows))
    check_size(source, len(parts), len(order))
    return pa.table({name: placed(*_merged(own), len(order)) for name, own in parts.items()})


def _merged(parts: list[tuple[pa.Array, np.ndarray]]) -> tuple[pa.Array, np.ndarray]:
    """Joins cells that each come with their ascending rows."""
    if len(parts) == 1:
        return parts[0]
    cells, rows = zip(*parts)
    order = np.argsort(np.concatenate(rows), kind="stable")
    return pa.concat_arrays(cells).take(order), np.concatenate(rows)[order]


def parse_object(text: str) -> dict[str, Any]:
    """Returns the object that a field holds as text, or an empty one."""
    try:
        value = _DECODER.decode(text)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _is_one_a_line(head: str) -> bool:
    """The first line may be damaged, so any of the first few will do, unless it is an array's indented item."""
    lines = head.lstrip().split("\n", 5)[:5]
    if len(lines) == 1 or lines[0].startswith("[") or lines[0].rstrip().endswith(("[", "{")):
        return False
    return any(line.startswith("{") and parse_object(line) for line in lines)


def _events_in_line(line: str, notes: Notes) -> list[dict[str, Any]]:
    line = line.strip()
    if not line.startswith(("{", "[")):  # A collector's file may mix JSON with plain log lines.
        return [{"_raw": line}] if line and not line.startswith("```") else []
    try:
        return list(_unwrap(_DECODER.decode(line.rstrip(",")), notes))
    except (ValueError, RecursionError):
        notes.count("Lines dropped because they are not valid JSON", 1, line)
        return []


def _values_in_document(text: Text) -> Iterator[Any]:
    document = text.whole(MAX_DOCUMENT)
    if document is None:
        raise InputError(f"{text.name} is one JSON document over {MAX_DOCUMENT // MEGABYTE} MB; export JSON Lines.")
    position = 0
    while (position := _BETWEEN_VALUES.match(document, position).end()) < len(document):  # type: ignore[union-attr]
        try:
            value, position = _DECODER.raw_decode(document, position)
        except json.JSONDecodeError as error:
            raise InputError(f"{text.name} is not valid JSON at line {error.lineno}; export it again.") from None
        yield value


def _unwrap(value: Any, notes: Notes) -> Iterator[dict[str, Any]]:
    """Yields the events in a value, without the envelope that an export put around them."""
    if isinstance(value, list):
        for item in value:
            yield from _unwrap(item, notes)
    elif not isinstance(value, dict):
        notes.count("JSON values dropped because they are not objects", 1, str(value))
    elif (inner := _contents(value)) is not None:
        yield from _unwrap(inner, notes)
    elif value:
        yield value


def _contents(value: dict[str, Any]) -> Any:
    for name, companions in _WRAPPERS.items():
        if isinstance(value.get(name), dict) and value.keys() - {name} <= companions:
            return value[name]
    for header, body, label in (("schema", "datarows", "field"), ("fields", "rows", "name")):
        if isinstance(value.get(header), list) and isinstance(value.get(body), list):
            names = [str(item.get(label)) if isinstance(item, dict) else str(item) for item in value[header]]
            return [dict(zip(names, row)) if isinstance(row, list) else row for row in value[body]]
    if len(value) <= 12 and not value.keys() & {"_time", "user", "actor", "timestamp", "@timestamp", "time"}:
        for name in _LISTS:
            if isinstance(value.get(name), list) and all(isinstance(item, dict) for item in value[name]):
                return value[name]
    if "total_results" in value:  # Graylog's reply has a `time` of its own: how long the search took.
        return value.get("messages")
    return None
