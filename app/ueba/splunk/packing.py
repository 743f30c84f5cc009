"""Rows as the UEBA index keeps them: one JSON object of text values in `_raw`.

Splunk extracts fields only from the start of an event, so short fields go first and commands read `_raw` themselves.
"""

from __future__ import annotations

import json
import time

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.arrays.columns import numbers
from ueba.errors import InputError
from ueba.splunk.chunks import VALUES, as_lists

FORMAT = "1"
# Splunk takes an event's time from the first date in it.
OPENING = '{"ueba_date":"'
MULTIVALUES = ("ueba_feature", "ueba_observed", "ueba_expected", "ueba_peers", "ueba_share")


def pack(rows: pa.Table) -> pa.Table:
    """Gives `_time` and `_raw`. The index only appends, so `ueba_written` tells a row's revisions apart."""
    seconds = numbers(rows, "_time")
    if not np.isfinite(seconds).all():
        raise InputError(
            "Some rows have no _time in epoch seconds; give uebapack rows from uebafeatures or uebaexplain."
        )
    dates = np.datetime_as_string((seconds * 1000).astype("datetime64[ms]"))
    level = "window" if "span" in rows.column_names else "event"
    stamps = f'+00:00","ueba_format":"{FORMAT}","ueba_written":"{time.time():.3f}","ueba_level":"{level}","ueba_time":"'
    names = [name for name in rows.column_names if not name.startswith("_") and f'"{name}"' not in OPENING + stamps]
    names.sort(key=lambda name: _place(name, rows[name]))
    members = [_member(name, rows[name]) for name in names]
    raw = _join(OPENING, pa.array(dates), stamps, rows["_time"].cast(pa.string()), '"', *members, "}")
    return pa.table({"_time": rows["_time"], "_raw": raw})


def unpack(rows: pa.Table) -> pa.Table:
    """Restores packed rows. Fields beside `_raw` stay, unless it has them too."""
    if "_raw" not in rows.column_names or rows["_raw"].type != pa.string():
        return rows
    if not pc.all(pc.starts_with(rows["_raw"], OPENING), skip_nulls=False).as_py():
        return rows
    packed = _parse(rows["_raw"])
    if set(packed["ueba_format"].unique().to_pylist()) != {FORMAT}:
        raise InputError("Some rows in the index were written by a newer release of ueba; upgrade the app.")
    columns = dict(zip(rows.column_names, rows.columns))
    columns.update(zip(packed.column_names, packed.columns))
    columns["_time"] = columns["ueba_time"]
    spent = {"_raw", "ueba_date", "ueba_format", "ueba_time"}
    return pa.table({name: column for name, column in columns.items() if name not in spent})


def newest(rows: pa.Table) -> pa.Table:
    """Keeps the last revision of each window row that was read back from the index."""
    if not {"ueba_written", "user", "span"} <= set(rows.column_names):
        return rows
    users = pc.dictionary_encode(rows["user"].combine_chunks()).indices.to_numpy(zero_copy_only=False)
    times, written = numbers(rows, "_time"), numbers(rows, "ueba_written")
    order = np.lexsort((written, times, users))
    keep = np.zeros(len(rows), bool)
    keep[order] = np.append((np.diff(users[order]) != 0) | (np.diff(times[order]) != 0), True)
    return (rows if keep.all() else rows.filter(keep)).drop_columns(["ueba_written"])


def _place(name: str, column: pa.ChunkedArray) -> tuple[bool, int]:
    """What alerts and dashboards read comes first, then the rest from the shortest."""
    is_shown = name in ("user", "group", "span") or (name.startswith("ueba_") and name != "ueba_evidence")
    return not is_shown, pc.max(pc.binary_length(_text(column))).as_py() or 0


def _member(name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
    """`,"name":value` for each row, or nothing where the value is null."""
    key = f",{json.dumps(name, ensure_ascii=False)}:"
    if name in MULTIVALUES:
        lists = as_lists(column).combine_chunks()
        values = pa.ListArray.from_arrays(lists.offsets, _escape(lists.values), mask=lists.is_null())
        return _join(key + '["', pc.binary_join(values, '","'), '"]').fill_null("")
    return _join(key + '"', _escape(_text(column)), '"').fill_null("")


def _text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.binary_join(column, "\n") if column.type == VALUES else column.cast(pa.string())


def _escape(text: pa.Array) -> pa.Array:
    def holds(pattern: str) -> bool:
        return pc.any(pc.match_substring_regex(text, pattern)).as_py()

    if not holds(r'[\\"\x00-\x1f]'):
        return text
    # Each character costs a pass over the column, and control characters other than newlines are rare.
    controls = map(chr, range(32)) if holds(r"[\x00-\x09\x0b-\x1f]") else "\n"
    for character in ("\\", '"', *controls):
        text = pc.replace_substring(text, character, json.dumps(character)[1:-1])
    return text


def _join(*parts: str | pa.Array | pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.binary_join_element_wise(*parts, "")


def _parse(raw: pa.ChunkedArray) -> pa.Table:
    import pyarrow.json

    values = raw.combine_chunks()
    lines = pc.binary_join(pa.ListArray.from_arrays([0, len(values)], values), "\n")[0].as_buffer()

    def read(schema: pa.Schema | None) -> pa.Table:
        whole = pyarrow.json.ReadOptions(use_threads=False, block_size=lines.size + 1)
        return pyarrow.json.read_json(pa.BufferReader(lines), whole, pyarrow.json.ParseOptions(schema))

    try:
        table = read(None)
        # The reader takes text that looks like a date for one, and a name is always text.
        dates = [(field.name, pa.string()) for field in table.schema if pa.types.is_timestamp(field.type)]
        dates += [(field.name, VALUES) for field in table.schema if field.type == pa.list_(pa.timestamp("s"))]
        return read(pa.schema(dates)) if dates else table
    except pa.ArrowInvalid as error:
        raise InputError(f"A row in the UEBA index is damaged ({error}); leave its time out of the search.") from None
