"""Reads columns of rows that may be typed, or all text as they come from Splunk and CSV."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Callable, Union

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.notes import Notes

_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_EMPTY, _NO_CODE = pa.scalar("", pa.large_string()), pa.scalar(-1, pa.int32())
Column = Union[pa.Array, pa.ChunkedArray]
Reader = Callable[[pa.Table, str, Notes], Any]  # gives a column as floats or text
LARGEST = 1e18  # squares of anything smaller fit the arithmetic


def as_array(column: Column) -> pa.Array:
    if isinstance(column, pa.Array):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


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
    codes = encoded.indices.cast(pa.int32()).fill_null(_NO_CODE) if encoded.null_count else encoded.indices
    return codes.to_numpy(), encoded.dictionary.to_pylist()


def columns_of(table: pa.Table) -> dict[str, pa.ChunkedArray]:
    return dict(zip(table.column_names, table.columns))


def with_columns(table: pa.Table, added: Mapping[str, pa.Array | np.ndarray]) -> pa.Table:
    """The table with these columns at its end, in place of any of the same name."""
    kept = {name: column for name, column in columns_of(table).items() if name not in added}
    return pa.table({**kept, **added})
