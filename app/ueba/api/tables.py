"""Tables of other libraries, to Arrow and back. None of those libraries is imported here."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pyarrow as pa

from ueba.api import inputs
from ueba.errors import InputError
from ueba.files.flatten import flatten_table
from ueba.notes import Notes

_BATCH_ROWS = 131_072


def read_rows(given: Any, notes: Notes) -> pa.Table:
    return inputs.read_plain(paths, notes) if (paths := paths_in(given)) else to_arrow(given)


def read_events(given: Any, notes: Notes) -> Iterator[pa.Table]:
    if paths := paths_in(given):
        return inputs.read_events(paths, notes)
    table = _converted(given)
    starts = range(0, max(len(table), 1), _BATCH_ROWS)
    return inputs.with_progress((_flat(table.slice(start, _BATCH_ROWS)) for start in starts), notes)


def paths_in(given: Any) -> list[str]:
    """Empty, unless it is a path or a list of them."""
    items = given if isinstance(given, (list, tuple)) else [given]
    return list(map(os.fspath, items)) if all(isinstance(each, (str, os.PathLike)) for each in items) else []


def to_arrow(given: Any) -> pa.Table:
    return _flat(_converted(given))


def like(given: Any, table: pa.Table) -> Any:
    """The table as the kind that was `given`. Paths, and tables of other libraries, give Arrow."""
    if _is_from(given, "pandas"):
        return table.to_pandas()
    return sys.modules["polars"].from_arrow(table) if _is_from(given, "polars") else table


def like_row_for_row(given: Any, table: pa.Table) -> Any:
    """The same for a table of the given rows in their order, which keeps pandas' index, unless some are excluded."""
    result = like(given, table)
    return result.set_axis(given.index) if _is_from(given, "pandas") and len(given) == len(table) else result


def _is_from(given: Any, module: str) -> bool:
    return isinstance(given, getattr(sys.modules.get(module), "DataFrame", ()))


def _converted(given: Any) -> pa.Table:
    if _is_from(given, "pandas"):
        return _from_pandas(given)
    if _is_from(given, "pyspark.sql"):
        raise InputError("This is a Spark DataFrame; give it to the function of the same name in ueba.spark.")
    if hasattr(given, "__arrow_c_stream__"):
        with suppress(pa.ArrowInvalid):  # One column has that interface too.
            return pa.RecordBatchReader.from_stream(given).read_all()
    raise InputError(f"Cannot read a {type(given).__name__}; give a pandas, Polars or Arrow table, or paths.")


def _flat(table: pa.Table) -> pa.Table:
    """With nested fields under dotted names, as they are read from files."""
    return flatten_table(table.cast(pa.schema([field.with_type(_without_views(field.type)) for field in table.schema])))


def _from_pandas(frame: Any) -> pa.Table:
    """A named index counts as columns."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    columns = [*((name, frame.index.get_level_values(name)) for name in levels), *frame.items()]
    return pa.table({str(name): _from_series(column) for name, column in columns})


def _from_series(column: Any) -> pa.Array:
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # Logs mix numbers and words in one column.
        return pa.array(column.astype("string"), from_pandas=True)


def _without_views(kind: pa.DataType) -> pa.DataType:
    """Polars keeps text as views, which Arrow's functions do not take."""
    if pa.types.is_dictionary(kind):
        return pa.dictionary(pa.int32(), _without_views(kind.value_type))
    if pa.types.is_large_list(kind):
        return pa.large_list(_without_views(kind.value_type))
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_without_views(field.type)) for field in kind])
    return {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}.get(kind, kind)
