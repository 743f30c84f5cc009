"""Opens an event that one field holds as text: JSON, CEF, LEEF or key=value pairs, bare or in syslog's framing."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.events.distinct import encode, spread
from ueba.events.pairs import split_pairs, unescaped
from ueba.events.patterns import Values
from ueba.events.scopes import Batch
from ueba.files.columns import is_valid, mask, only_where, placed
from ueba.files.flatten import flatten_objects
from ueba.files.limits import check_size
from ueba.files.nested import parse_object

# Fields in which a platform or an export may hold the whole event.
ENVELOPES = ("AuditData", "CloudTrailEvent", "properties.log", "full_message", "message", "_raw")

IsRead = Callable[[str], bool]
Opened = Iterator[tuple[str, pa.Array]]

_JSON = r'(?s)^[^{]{0,200}(?P<object>\{\s*".*\})\s*$'
_CELL = r"(?:[^|\\]|\\.)*"
_HEADER = rf"(?P<deviceVendor>{_CELL})\|(?P<deviceProduct>{_CELL})\|{_CELL}\|(?P<deviceEventClassId>{_CELL})\|"
_CEF, _LEEF = r"^[^{|]*\bCEF: ?\d[\d.]*\|", r"^[^{|]*\bLEEF: ?\d[\d.]*\|"
_KEY = r"[\w.@-]+="
# RFC 5424's header may end in structured data, whose pairs are not the event's.
_FRAME = r'^(?:(?:\d+ )?<\d+>\d (?:\S+ ){5}(?:\[(?:[^\]\\]|\\.)*\])+|[^={"]*[\s>:\x{feff}])?'
_PAIRS = rf"{_FRAME}\s*{_KEY}.*[\s,;|]{_KEY}"
_FRAME_TIME = (
    r"^(?:\d+ )?(?:<\d+>(?:\d )?)?(?P<time>\d{4}-\d\d-\d\d[T ][\d:.]+\S*|[A-Z][a-z]{2} +\d+ (?:\d{4} )?[\d:.]+)"
)


def open_envelopes(table: pa.Table, is_read: IsRead) -> tuple[pa.Table, np.ndarray, np.ndarray]:
    """Returns the fields inside the rows that have an envelope, those rows' numbers, and which of them hold JSON.

    Of pairs, only keys that are read become columns, so that a log with ever new keys costs no memory.
    """
    batch = Batch(table)
    texts = [batch.values(index).text for field in ENVELOPES for index in batch.find(field)]
    nothing = pa.nulls(len(table), pa.string())

    def first(pattern: str, among: np.ndarray) -> pa.Array:
        wanted = (only_where(text, among) for text in texts)
        return pc.coalesce(
            *(only_where(text, mask(pc.match_substring_regex(text, pattern))) for text in wanted), nothing
        )

    cef = first(_CEF, np.ones(len(table), bool))
    leef = first(_LEEF, ~is_valid(cef))
    others = ~is_valid(cef) & ~is_valid(leef)
    objects = (pc.extract_regex(only_where(text, others), _JSON).flatten()[0] for text in texts)
    found = {_json: pc.coalesce(*objects, nothing), _cef: cef, _leef: leef, _pairs: first(_PAIRS, others)}

    rows = np.flatnonzero(np.any(list(map(is_valid, found.values())), axis=0))
    columns: dict[str, pa.Array] = {}
    for opener, text in found.items():
        if len(places := np.flatnonzero(is_valid(text)[rows])):
            for name, column in opener(text.drop_null(), is_read):
                column = column if len(places) == len(rows) else placed(column, places, len(rows))
                columns[name] = pc.coalesce(columns[name], column) if name in columns else column
                check_size("The text of some events", len(columns), len(rows))
    lines = pc.coalesce(cef, leef, found[_pairs]).take(rows)
    if lines.null_count < len(lines):
        # Syslog's time is the last resort. Mappings find this name as `time`, after any field that is spelled so.
        columns["time_"] = Values(lines).groups(_FRAME_TIME)["time"].text
    rows = rows if columns else rows[:0]
    return pa.table(columns), rows, is_valid(found[_json])[rows]


def _json(text: pa.Array, is_read: IsRead) -> Opened:
    inner = flatten_objects(map(parse_object, text.to_pylist()), "An event's JSON text")
    return zip(inner.column_names, (column.combine_chunks() for column in inner.columns))


def _cef(text: pa.Array, is_read: IsRead) -> Opened:
    header, body = _cut(text, rf"{_CEF}{_HEADER}(?P<name>{_CELL})\|(?:(?P<severity>[^|=]*)(?:\||$))?")
    yield from header.items()
    yield from (
        split_pairs(body, np.full(len(body), ord(" ")), cef=True).with_labels().columns(len(body), is_read).items()
    )


def _leef(text: pa.Array, is_read: IsRead) -> Opened:
    header, body = _cut(text, rf"{_LEEF}{_HEADER}(?:(?P<delimiter>[^|]?|\||0?[xX][[:xdigit:]]+)\|)?")
    declared = encode(header.pop("delimiter"))
    delimiters = spread(declared, list(map(_byte, declared.dictionary.to_pylist())), 0)
    body = pc.replace_substring(body, "#011", "\t")  # As rsyslog writes a tab.
    # The standard's default is a tab, but some products use bars or spaces and do not say so.
    delimiters = np.where(delimiters, delimiters, _delimiters(body, "\t| "))
    yield from header.items()
    yield from split_pairs(body, delimiters).columns(len(body), is_read).items()


def _pairs(text: pa.Array, is_read: IsRead) -> Opened:
    body = Values(text).after(rf"(?P<frame>{_FRAME})").text.fill_null("")
    yield from split_pairs(body, _delimiters(body, "\t |;,")).columns(len(body), is_read).items()


def _cut(text: pa.Array, pattern: str) -> tuple[dict[str, pa.Array], pa.Array]:
    """Returns a header's cells, and what follows it."""
    lines = Values(text)
    header = {name: unescaped(cell.text) for name, cell in lines.groups(pattern).items()}
    uncaught = re.sub(r"\?P<\w+>", "?:", pattern)
    return header, lines.after(f"(?P<header>{uncaught})").text.fill_null("")


def _delimiters(body: pa.Array, candidates: str) -> np.ndarray:
    """For each line, the first of the candidates that stands before a key outside quotes, else the last."""
    delimiters = np.full(len(body), ord(candidates[-1]))
    for candidate in reversed(candidates[:-1]):
        pattern = rf'^(?:[^"]|"(?:[^"\\]|\\.)*")*[{candidate}]{_KEY}'
        delimiters[mask(pc.match_substring_regex(body, pattern))] = ord(candidate)
    return delimiters


def _byte(declared: str) -> int:
    """LEEF 2.0 names its delimiter as a character or in hexadecimal. 0 stands for none that can be used."""
    code = ord(declared) if len(declared) == 1 else int(declared.lower().partition("x")[2], 16)
    return code if code < 128 else 0
