"""Reads CSV, TSV, JSON, JSON Lines, Parquet and plain logs, compressed or not. The content tells the format."""

from __future__ import annotations

import io
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Union

import pyarrow as pa
import pyarrow.compute as pc

from ueba.errors import InputError
from ueba.files import delimited, logs, nested
from ueba.files.columns import as_array, is_multivalue, stack
from ueba.files.limits import MAX_COLUMNS
from ueba.files.streams import Text, check_expansion, find_files, open_unpacked
from ueba.notes import Notes

Paths = Union[str, Path, Iterable[Union[str, Path]]]


def read_batches(paths: Paths, notes: Notes) -> Iterator[pa.Table]:
    """Streams files, folders and `-` (standard input) as tables, whose columns may differ from one to the next.

    Parquet keeps its types. All else is text, with null for an empty cell and multivalues joined by newlines.
    Nested fields get dotted names, and a plain log has the one column `_raw`. Bad rows are counted in `notes`.
    """
    for path in find_files([paths] if isinstance(paths, (str, Path)) else paths):
        try:
            for name, stream in open_unpacked(path):
                yield from _read_stream(name, stream, notes)
        except (OSError, EOFError, UnicodeError, zlib.error, zipfile.BadZipFile, pa.ArrowException) as error:
            cause = getattr(error, "strerror", None) or "it is damaged or cut short"
            raise InputError(f"Cannot read {path} ({cause}); check the file, or export it again.") from None


def read_table(paths: Paths, notes: Notes) -> pa.Table:
    """Reads everything into one table, in order."""
    return stack(list(read_batches(paths, notes)))


def _read_stream(name: str, stream: io.BufferedReader, notes: Notes) -> Iterator[pa.Table]:
    if stream.peek(4).startswith(b"PAR1"):
        return _read_parquet(name, stream)
    text = Text(name, stream)
    if text.head[:1024].count("\0") > 2 or text.head[:1024].count("\ufffd") > 100:
        raise InputError(f"{name} is neither text nor Parquet; export it as CSV, JSON or XML.")
    if not text.head.strip():
        notes.count("Empty files", 1, name)
        return iter(())
    if opening := logs.windows_opening(text):
        return logs.read_windows_log(text, opening)
    if nested.is_json(text):
        return nested.read_json(text, notes)
    if layout := delimited.find_layout(text):
        return delimited.read_delimited(text, layout, notes)
    return logs.read_lines(text)


def _read_parquet(name: str, stream: io.BufferedReader) -> Iterator[pa.Table]:
    from pyarrow import parquet

    content = stream.read()
    file = parquet.ParquetFile(pa.BufferReader(content))
    if file.metadata.num_columns > MAX_COLUMNS:
        raise InputError(f"{name} has over {MAX_COLUMNS:,} columns; export only the fields that you need.")
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    check_expansion(name, sum(group.total_byte_size for group in groups), len(content))
    if not file.metadata.num_rows:
        yield _flatten(file.schema_arrow.empty_table())
    for batch in file.iter_batches(131_072, use_threads=False):
        yield _flatten(pa.Table.from_batches([batch]))


def _flatten(table: pa.Table) -> pa.Table:
    leaves = (
        leaf for name, column in zip(table.column_names, table.columns) for leaf in _leaves(name, as_array(column))
    )
    return pa.table(dict(leaves))


def _leaves(name: str, array: pa.Array) -> Iterator[tuple[str, pa.Array]]:
    """Yields a nested column as flat ones and multivalues, with the names that JSON would get."""
    if pa.types.is_struct(array.type):
        for field, child in zip(array.type, array.flatten()):
            yield from _leaves(f"{name}.{field.name}", child)
    elif is_multivalue(array.type) and pa.types.is_nested(array.type.value_type):
        lists = array.cast(pa.list_(array.type.value_type))
        for leaf_name, leaf in _leaves(name, lists.values):
            yield leaf_name, pa.ListArray.from_arrays(lists.offsets, leaf)
    elif pa.types.is_map(array.type):
        for key in pc.unique(array.keys).to_pylist()[:MAX_COLUMNS]:
            yield from _leaves(f"{name}.{key}", pc.map_lookup(array, key, "first"))
    else:
        yield name, array
