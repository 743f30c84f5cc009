"""Reads columns of rows that may be typed, or all text as they come from Splunk and CSV."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from hashlib import blake2b
from typing import Any, Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.files.columns import as_array
from ueba.notes import Notes

_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_EMPTY, _NO_CODE = pa.scalar("", pa.large_string()), pa.scalar(-1, pa.int32())
Reader = Callable[[pa.Table, str, Notes], Any]  # gives a column as floats or text
LARGEST = 1e18  # squares of anything smaller fit the arithmetic


def texts(table: pa.Table, name: str) -> pa.Array:
    """The column as text, with null for an empty cell. An absent column is all null."""
    if table.schema.get_field_index(name) < 0:
        return pa.nulls(len(table), pa.large_string())
    column = table[name]
    if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
        column = pc.binary_join(column.cast(pa.list_(pa.string())), ";")
    column = as_array(column if column.type == pa.large_string() else column.cast(pa.large_string()))
    empty = pc.equal(column, _EMPTY)
    return pc.if_else(empty, None, column) if empty.true_count else column


def read_text(table: pa.Table, name: str, _notes: Notes) -> pa.Array:
    return texts(table, name)


def numbers(table: pa.Table, name: str, notes: Notes | None = None) -> np.ndarray:
    """The column as floats, with NaN for an empty or unreadable cell. An absent column is all NaN."""
    if table.schema.get_field_index(name) < 0:
        return np.full(len(table), np.nan)
    given = table[name]
    try:
        given = parsed = given if given.type == pa.float64() else given.cast(pa.float64(), safe=False)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        given = pc.utf8_trim_whitespace(texts(table, name))
        parsed = pc.if_else(pc.match_substring_regex(given, _NUMBER), given, None).cast(pa.float64())
    values = parsed.to_numpy(zero_copy_only=False)
    unusable = ~(np.abs(values) <= LARGEST)
    if (bad := np.count_nonzero(unusable) - given.null_count) and notes:
        example = given.filter(pa.array(unusable)).drop_null()[0].as_py()
        notes.count(f"Values of {name} left out as they are not usable numbers", int(bad), str(example))
    return np.where(unusable, np.nan, values) if bad else values


def coded(column: pa.Array) -> tuple[np.ndarray, list[str]]:
    """Each cell's place among the distinct names, or -1 for a null, and those names."""
    encoded = column.dictionary_encode()
    codes = encoded.indices.fill_null(_NO_CODE) if encoded.null_count else encoded.indices
    return codes.to_numpy(), encoded.dictionary.to_pylist()


def columns_of(table: pa.Table) -> dict[str, pa.ChunkedArray]:
    return dict(zip(table.column_names, table.columns))


def with_columns(table: pa.Table, added: Mapping[str, pa.Array | np.ndarray]) -> pa.Table:
    """The table with these columns at its end, in place of any of the same name."""
    kept = {name: column for name, column in columns_of(table).items() if name not in added}
    return pa.table({**kept, **added})


def hashed(names: Iterable[str], kind: str = "") -> np.ndarray:
    """64 bits for each name, the same in every process. State holds these in place of names."""
    digests = b"".join([blake2b(f"{kind}:{name}".encode(), digest_size=8).digest() for name in names])
    return np.frombuffer(digests, "<u8")


def hashed_cells(column: pa.Array) -> np.ndarray:
    """The hash of each cell, or 0 for a null."""
    codes, names = coded(column)
    return np.append(hashed(names), np.uint64(0))[codes]


def combined(*parts: np.ndarray) -> np.ndarray:
    """One hash from several columns of hashes or numbers."""
    result = np.zeros(len(parts[0]), np.uint64)
    for part in parts:
        result = (result ^ part.view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(1)
        result = (result ^ result >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
        result ^= result >> np.uint64(29)
    return result
