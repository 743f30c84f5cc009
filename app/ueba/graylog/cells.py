"""Turns a search's rows, or an export's CSV, into the same columns of text."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from ueba.events.envelopes import ENVELOPES
from ueba.events.scopes import field_key
from ueba.graylog.client import MISSING

Columns = dict[str, pa.Array]

# An export prints several values as [a, b], so that is what a list is taken to be, however it is read.
_LIST = r'^\[([^"{\[\]][^\[\]]*)?\]$'
_NULL = pa.scalar(None, pa.string())


def searched_columns(names: Sequence[str], rows: list[list[Any]]) -> Columns:
    """Of the fields that occur."""
    filled = ((name, cells) for name, cells in zip(names, zip(*rows)) if cells.count(MISSING) < len(cells))
    return _with_lists({name: text_column(cells) for name, cells in filled})


def exported_columns(names: Sequence[str], text: bytes) -> Columns | None:
    """Of the fields that occur. None if the export broke off, or is not one."""
    if not text:
        return {}
    types = csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.string()), null_values=["", MISSING], strings_can_be_null=True
    )
    whole = csv.ReadOptions(use_threads=False, block_size=len(text) + 1)
    try:
        table = csv.read_csv(pa.py_buffer(text), whole, csv.ParseOptions(newlines_in_values=True), types)
    except pa.ArrowInvalid:
        return None
    if table.column_names != list(names) or not text.endswith(b"\n"):
        return None
    filled = (name for name in names if table[name].null_count < len(table))
    return _with_lists({name: table[name].combine_chunks() for name in filled})


def text_column(cells: Sequence[Any]) -> pa.Array:
    """One field's JSON values as text."""
    try:
        text = pa.array(cells, pa.string())
    except (pa.ArrowException, UnicodeError):
        text = pa.array([_text(cell) for cell in cells], pa.string())
    return pc.if_else(pc.equal(text, MISSING), _NULL, text)


def _with_lists(columns: Columns) -> Columns:
    """Puts several values on several lines."""
    for name, text in columns.items():
        if pc.any(pc.starts_with(text, "[")).as_py() and field_key(name) not in map(field_key, ENVELOPES):
            lines = pc.replace_substring(pc.utf8_slice_codeunits(text, 1, -1), ", ", "\n")
            columns[name] = pc.if_else(pc.match_substring_regex(text, _LIST), lines, text)
    return columns


def _text(cell: Any) -> bytes | str | None:
    if type(cell) is str:
        return cell.encode(errors="replace")  # JSON can carry half of a surrogate pair
    if type(cell) in (int, float):
        return repr(cell)
    if type(cell) is list:
        return f"[{', '.join(map(str, cell))}]".encode(errors="replace")
    return None if cell is None else json.dumps(cell)
