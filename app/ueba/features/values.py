"""Rewrites the values in rows that may name someone, at any level, typed or all text."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import partial
from typing import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.arrays.columns import columns_of, texts
from ueba.arrays.grouping import ranked, totals
from ueba.events.distinct import encode, translate
from ueba.events.fields import Field
from ueba.features import columns, tallies

# These hold the product's own words, or a group, a place or a date.
_NAMELESS = (
    *("_time", "activity", "action", "city", "group", "tz", "type", "priority", "start_date", "end_date"),
    *("vpn", "threat", "outside", "ueba_status", "ueba_severity", "ueba_model", "ueba_id", "ueba_case"),
    *("ueba_feature", "ueba_peers", "ueba_technique"),
)
_TALLIES_OF_TIMES = (f"_{columns.HOURS}", "_first", "_then")
_NUMBER = r"(?i)^([-+]?([\d.]+(e[-+]?\d+)?|inf|nan)|true|false|)$"


def rewritten(rows: pa.Table, fields: Mapping[str, Field], change: Callable[[Field, str], str]) -> pa.Table:
    """`change` gets each distinct value of a column. A column of unknown text counts as a field of its own."""
    kinds, changed = columns.kinds_in(rows.column_names), {}
    tallied = {columns.values_column(kind, name): field for kind in kinds for name, field in fields.items()}
    plain = {
        **fields,
        "user": Field("user", spelling="accounts"),
        columns.WORKSTATION: Field(columns.WORKSTATION, spelling="host"),
        columns.OWN_DOMAINS: Field(columns.OWN_DOMAINS, spelling="mail_domains"),
    }
    for name, column in columns_of(rows).items():
        if name in _NAMELESS or column.null_count == len(column) or (kinds and name.endswith(_TALLIES_OF_TIMES)):
            continue
        if name in tallied:
            changed[name] = _tally(texts(rows, name), partial(change, tallied[name]))
        elif name in plain:
            changed[name] = _cells(texts(rows, name), partial(change, plain[name]))
        elif _has_words(rows, name):
            rewrite = _tally if columns.kind_of_column(name, kinds) else _cells
            changed[name] = rewrite(texts(rows, name), partial(_unless_number, partial(change, Field(name))))
    kept = {name: new for name, new in changed.items() if new is not None}
    return pa.table(columns_of(rows) | {name: _like(rows[name], new) for name, new in kept.items()}) if kept else rows


def _has_words(rows: pa.Table, name: str) -> bool:
    kind = getattr(rows[name].type, "value_type", rows[name].type)
    return kind in (pa.string(), pa.large_string()) and bool(
        pc.match_substring_regex(texts(rows, name), _NUMBER).false_count
    )


def _unless_number(change: Callable[[str], str], text: str) -> str:
    return text if re.match(_NUMBER, text) else change(text)


def _like(old: pa.ChunkedArray, new: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    return new.cast(old.type if old.type == pa.large_string() else pa.string())


def _cells(cells: pa.Array, change: Callable[[str], str]) -> pa.Array | None:
    """None if nothing changes."""
    old = encode(cells)
    new = translate(old, change)
    return None if new.dictionary.equals(old.dictionary) else new


def _tally(cells: pa.Array, change: Callable[[str], str]) -> pa.ChunkedArray | None:
    """Names are sorted anew, since their old order would tell of them."""
    found = tallies.parse(cells)
    names = [name if name == columns.OTHERS else change(name) for name in found.names]
    if names == found.names:
        return None
    encoded = pa.array([name for name in names if name != columns.OTHERS], pa.large_string()).dictionary_encode()
    ordered, rank = ranked(encoded.dictionary)
    code = np.full(len(names), len(ordered))  # The writer's code for OTHERS.
    code[[name != columns.OTHERS for name in names]] = rank[encoded.indices.to_numpy()]
    keys, count = totals(found.row * (len(ordered) + 1) + code[found.code], found.count)
    return tallies.TallyWriter(ordered).column(len(cells), *np.divmod(keys, len(ordered) + 1), count)
