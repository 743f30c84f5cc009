"""The CSV bodies that splunkd exchanges with a command, as Arrow tables of text.

A multivalue field `f` travels with a twin, `__mv_f`, that holds `$a$;$b$`. Here it is one list column.
"""

from __future__ import annotations

import csv
import io
from collections.abc import Sequence
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ueba.errors import InputError

TWIN = "__mv_"
VALUES = pa.list_(pa.string())
_PARSING = pyarrow.csv.ParseOptions(newlines_in_values=True)


def decode(body: bytes) -> pa.Table:
    """Empty cells are null. A field is a list column only if some row of this chunk has several values."""
    if not body or body.isspace():
        return pa.table({})
    if not body.isascii():
        body = body.decode(errors="replace").encode()
    names = next(csv.reader(io.TextIOWrapper(io.BytesIO(body), "utf-8", newline="")))
    # Half of all columns are twins, and most chunks fill none. One byte is much the faster to look for.
    has_multivalues = b"$" in body and b"$;$" in body
    wanted = list(dict.fromkeys(name for name in names if has_multivalues or not name.startswith(TWIN)))
    table = _parse(body, wanted)
    columns = {name: table[name] for name in wanted if not name.startswith(TWIN)}
    for name, plain in columns.items():
        if TWIN + name in wanted and table[TWIN + name].null_count < len(table):
            columns[name] = pc.coalesce(_split_twin(table[TWIN + name]), as_lists(plain))
    return pa.table(columns)


def encode(table: pa.Table) -> bytes:
    if not len(table):
        return b""
    plain, twins = {}, {}
    for name, column in zip(table.column_names, table.columns):
        if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
            values = _null_as_empty(column.cast(VALUES).combine_chunks())
            plain[name], twins[TWIN + name] = pc.binary_join(values, "\n"), _join_twin(values)
        else:
            plain[name] = _scalars(column)
    body = io.BytesIO()  # It grows in place, where an Arrow buffer is copied at each doubling.
    pyarrow.csv.write_csv(pa.table({**plain, **twins}), body, pyarrow.csv.WriteOptions(batch_size=8192))
    return body.getvalue()


def concat(tables: Sequence[pa.Table]) -> pa.Table:
    """Joins chunks, which may differ in their fields and in which of those are multivalue."""
    listed = {field.name for table in tables for field in table.schema if field.type == VALUES}
    alike = [
        pa.table({name: as_lists(table[name]) if name in listed else table[name] for name in table.column_names})
        for table in tables
    ]
    return pa.concat_tables(alike, promote_options="permissive")


def as_lists(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if column.type == VALUES:
        return column
    # With no split allowed, each value becomes a list of one, and null stays null.
    return pc.split_pattern(column.cast(pa.string()), "\n", max_splits=0)


def _parse(body: bytes, names: list[str]) -> pa.Table:
    as_text = pyarrow.csv.ConvertOptions(
        check_utf8=False,
        column_types=dict.fromkeys(names, pa.string()),
        include_columns=names,
        null_values=[""],
        strings_can_be_null=True,
    )
    # Blocks that fit the processor's cache parse fastest, but a row must not be longer than one.
    for block_size in (2**20, len(body) + 1):
        reading = pyarrow.csv.ReadOptions(use_threads=False, block_size=block_size)
        with suppress(pa.ArrowInvalid):
            return pyarrow.csv.read_csv(pa.BufferReader(body), reading, _PARSING, as_text)
    raise InputError("Splunk sent rows that are not CSV; run the search again.")


def _split_twin(twin: pa.ChunkedArray) -> pa.ChunkedArray:
    # A value may hold "$;$" itself, so each is closed with a byte that UTF-8 never uses, and split there.
    closed = pc.replace_substring_regex(twin.cast(pa.binary()), rb"\$((?:\$\$|[^$])*)\$(?:;|$)", b"\\1\xff")
    values = pc.split_pattern(
        pc.replace_substring(pc.binary_replace_slice(closed, -1, 2**31 - 1, b""), "$$", "$"), b"\xff"
    )
    return values.cast(VALUES)


def _join_twin(values: pa.ListArray) -> pa.Array:
    escaped = pa.ListArray.from_arrays(values.offsets, pc.replace_substring(values.values, "$", "$$"))
    twin = pc.binary_join_element_wise("$", pc.binary_join(escaped, "$;$"), "$", "")
    return pc.if_else(pc.greater(pc.list_value_length(values), 1), twin, None)


def _null_as_empty(values: pa.ListArray) -> pa.ListArray:
    """Parallel multivalues must keep their places, and a null would void the whole cell."""
    return pa.ListArray.from_arrays(values.offsets, values.values.fill_null(""))


def _scalars(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_boolean(column.type):
        return column.cast(pa.int8())
    if pa.types.is_floating(column.type):
        return pc.if_else(pc.is_nan(column), None, column)
    return column
