"""Columns as text, which is the one form that every reader and adapter can give."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Union

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Column = Union[pa.Array, pa.ChunkedArray]


@lru_cache(maxsize=65_536)
def name_key(name: str) -> str:
    """Makes `source.ip`, `Source IP` and `source{}.ip` the same name."""
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


def as_array(column: Column) -> pa.Array:
    if isinstance(column, pa.Array):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def is_multivalue(kind: pa.DataType) -> bool:
    return pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)


def as_text(column: Column) -> pa.Array:
    """Returns plain text, with multivalues joined by newlines and null for an empty cell."""
    array = as_array(column)
    if is_multivalue(array.type):
        lists = array.cast(pa.list_(array.type.value_type))
        joined = pc.binary_join(pa.ListArray.from_arrays(lists.offsets, as_text(lists.values).fill_null("")), "\n")
        array = pc.if_else(lists.is_valid(), joined, None)
    text = array.cast(pa.string())
    if text.null_count == len(text):
        return text
    filled = has_text(text)
    if np.count_nonzero(filled) == len(text) - text.null_count:
        return text
    return only_where(text, filled)


def has_text(text: pa.Array) -> np.ndarray:
    offsets = np.frombuffer(text.buffers()[1], np.int32, len(text) + 1, 4 * text.offset)
    filled = offsets[1:] != offsets[:-1]
    return filled & is_valid(text) if text.null_count else filled


def is_valid(array: pa.Array) -> np.ndarray:
    if array.null_count in (0, len(array)):
        return np.full(len(array), not array.null_count)
    bits = np.unpackbits(
        np.frombuffer(array.buffers()[0], np.uint8), count=array.offset + len(array), bitorder="little"
    )
    return bits[array.offset :].view(bool)


def only_where(text: pa.Array, keep: np.ndarray) -> pa.Array:
    """Sets text to null outside `keep`, which must exclude its nulls. The characters are not copied."""
    bits = np.packbits(np.concatenate([np.zeros(text.offset, bool), keep]), bitorder="little")
    return pa.Array.from_buffers(pa.string(), len(text), [pa.py_buffer(bits), *text.buffers()[1:]], offset=text.offset)


def mask(truths: pa.Array) -> np.ndarray:
    """Returns a numpy mask in which null is false."""
    return truths.fill_null(False).to_numpy(zero_copy_only=False)


def stack(tables: Sequence[pa.Table]) -> pa.Table:
    """Joins tables end to end. A column whose type differs between them becomes text."""
    kinds: dict[str, set[pa.DataType]] = {}
    for table in tables:
        for field in table.schema:
            kinds.setdefault(field.name, set()).add(field.type)
    alike = [
        pa.table({n: as_text(table[n]) if len(kinds[n]) > 1 else table[n] for n in table.column_names})
        for table in tables
    ]
    return pa.concat_tables(alike, promote_options="default") if alike else pa.table({})
