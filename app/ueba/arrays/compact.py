"""Holds a large table in the fewest bytes that lose nothing. Most of a wide one is small counts and empty cells."""

from __future__ import annotations

from typing import Callable

import numpy as np
import pyarrow as pa

from ueba.arrays.columns import Column, as_array, columns_of

WORTH_FROM = 20_000_000  # cells; below this the time is not worth the memory
_TRIAL_ROWS = 20_000


def compact(column: Column) -> Column:
    """Whole numbers in a narrower type, and texts that repeat as a dictionary."""
    if column.type in (pa.float64(), pa.int64()):
        values = column.to_numpy(zero_copy_only=False)
        absent = np.isnan(values)
        highest = np.abs(values).max(where=~absent, initial=0)
        if highest < 2**31:
            narrow = np.where(absent, 0, values).astype(np.min_scalar_type(-int(highest) - 1))
            if ((narrow == values) | absent).all():
                return pa.array(narrow, mask=absent if absent.any() else None)
    elif column.type in (pa.string(), pa.large_string()) and 4 * len(column[:_TRIAL_ROWS].unique()) < _TRIAL_ROWS:
        coded = as_array(column.dictionary_encode())
        kind = pa.from_numpy_dtype(np.min_scalar_type(-len(coded.dictionary) - 1))
        return pa.DictionaryArray.from_arrays(coded.indices.cast(kind), coded.dictionary, safe=False)
    return column


def compact_table(make: Callable[[], pa.Table]) -> tuple[pa.Table, pa.Schema]:
    """The table that is made, compact if it is large, and its schema as it was. Each column is freed as it goes."""
    table = make()
    schema, columns = table.schema, columns_of(table)
    if table.num_rows * table.num_columns < WORTH_FROM:
        return table, schema
    del table
    table = pa.table({name: compact(columns.pop(name)) for name in schema.names})
    pa.default_memory_pool().release_unused()
    return table, schema


def widened(table: pa.Table) -> pa.Table:
    """Undoes `compact` on a table of floats and texts, whose hashes are unsigned."""
    kinds = [
        pa.float64() if pa.types.is_signed_integer(kind) else getattr(kind, "value_type", kind)
        for kind in table.schema.types
    ]
    return table if kinds == table.schema.types else table.cast(pa.schema(zip(table.column_names, kinds)))
