"""JSON and JSON Lines, flattened to text columns with dotted names. Arrays become multivalues."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from ueba.errors import InputError
from ueba.files.limits import MAX_COLUMNS, MAX_DEPTH, MAX_DOCUMENT, MEGABYTE
from ueba.files.streams import Text, after_last_line
from ueba.notes import Notes

_BATCH_ROWS = 20_000
# Where exports keep their events: CloudTrail, Azure, Microsoft Graph, Splunk, Graylog and Elasticsearch.
_LISTS = ("Records", "records", "value", "results", "messages", "hits", "events", "Events", "data", "items", "rows")
_WRAPPERS = {
    "result": {"preview", "offset", "lastrow"},
    "message": {"index", "highlight_ranges", "decoration_stats"},
    "_source": {"_index", "_id", "_score", "_type", "_version", "_ignored", "fields", "sort", "highlight"},
    "hits": {"took", "timed_out", "_shards", "_scroll_id"},
}
# Numbers keep their spelling, since a name or an id may look like one.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False)
_BETWEEN_VALUES = re.compile(r"[\s,]*(?:```\w*\s*)?")


def is_json(text: Text) -> bool:
    return bool(re.match(r'\s*(?:```\w*\s*)?(?:\{\s*["}]|\[\s*[\[{\]])', text.head))


def read_json(text: Text, notes: Notes) -> Iterator[pa.Table]:
    if _is_one_a_line(text.head):
        values = (value for block in text.blocks(after_last_line) for value in _values_by_line(block, notes))
    else:
        values = _values_in_document(text)
    events = (event for value in values for event in _unwrap(value, notes))
    try:
        while batch := list(islice(events, _BATCH_ROWS)):
            yield flatten(batch, text.name)
    except RecursionError:
        raise _too_deep(text.name) from None


def parse_object(text: str) -> dict[str, Any]:
    """Returns the object that a field holds as text, or an empty one."""
    try:
        value = _DECODER.decode(text)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _is_one_a_line(head: str) -> bool:
    """The first line may be damaged, so any of the first few will do, unless it is an array's indented item."""
    lines = head[:MEGABYTE].lstrip().split("\n", 5)[:5]
    return (
        lines[0].rstrip()[-1:] not in "[{"
        and len(lines) > 1
        and any(line.startswith("{") and parse_object(line) for line in lines)
        and not lines[0].startswith("[")
    )


def _values_by_line(block: str, notes: Notes) -> Iterator[Any]:
    for line in block.split("\n"):
        try:
            yield _DECODER.decode(line)
        except (ValueError, RecursionError):
            if line.strip() and not line.startswith("```"):
                notes.count("Lines dropped because they are not valid JSON", 1, line)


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
    if len(value) <= 12 and not value.keys() & {"_time", "user", "timestamp", "@timestamp", "time"}:
        for name in _LISTS:
            if isinstance(value.get(name), list) and all(isinstance(item, dict) for item in value[name]):
                return value[name]
    if "total_results" in value:  # Graylog's reply has a `time` of its own: how long the search took.
        return value.get("messages")
    return None


def flatten(events: Iterable[dict[str, Any]], source: str) -> pa.Table:
    """Returns one row per event. Objects in an array share their columns, as in Splunk's `target{}.id`."""
    columns: dict[str, dict[int, str]] = {}

    def add(name: str, value: Any, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise _too_deep(source)
        if type(value) is dict:
            for key, item in value.items():
                add(f"{name}.{key}" if name else key, item, depth + 1)
        elif type(value) is list:
            for item in value:
                add(name, item, depth + 1)
        else:
            cells = columns.get(name)
            if cells is None:
                if len(columns) >= MAX_COLUMNS:
                    raise InputError(f"{source} has over {MAX_COLUMNS:,} fields; export only those that you need.")
                cells = columns[name] = {}
            if value is not None:
                cell = value if type(value) is str else str(value).lower()
                cells[row] = f"{cells[row]}\n{cell}" if row in cells else cell

    row = -1
    for row, event in enumerate(events):  # noqa: B007  (`add` reads it)
        add("", event, 0)
    return pa.table({_encodable(name): _column(cells, row + 1) for name, cells in columns.items()})


def _column(cells: dict[int, str], rows: int) -> pa.Array:
    try:
        values = pa.array(cells.values(), pa.string())
    except UnicodeEncodeError:
        values = pa.array(map(_encodable, cells.values()), pa.string())
    if len(cells) == rows:
        return values
    places = np.full(rows, -1, np.int32)
    places[list(cells)] = np.arange(len(cells))
    return values.take(pa.array(places, mask=places < 0))


def _encodable(text: str) -> str:
    """JSON can spell half of a surrogate pair, which is not text."""
    return text.encode(errors="replace").decode()


def _too_deep(source: str) -> InputError:
    return InputError(f"{source} nests values over {MAX_DEPTH} deep; check that it holds events.")
