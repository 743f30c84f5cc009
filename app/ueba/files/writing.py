"""Writes tables whole or not at all."""

from __future__ import annotations

import json
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from ueba.errors import OptionError, StoreError
from ueba.files.columns import as_text, is_multivalue
from ueba.files.formulas import guard

_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
_FORMATS = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet")
_BATCH_ROWS = 65_536


@contextmanager
def atomic_write(path: str | Path) -> Iterator[IO[bytes]]:
    """Yields a binary file that takes the place of `path` only if the block ends well. `-` is standard output."""
    if str(path) == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    try:
        if Path(path).exists() and not Path(path).is_file():  # A pipe or a device must not be replaced.
            with Path(path).open("wb") as file:
                yield file
            return
        target = Path(path).resolve()
        draft = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.tmp")
        try:
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise StoreError(
            f"Cannot write {path} ({error.strerror or error}); give a file in a writable folder."
        ) from None


def output_format(path: str | Path) -> tuple[str, str | None]:
    """Returns the format's suffix and the compression that a name asks for. A name without a suffix is CSV."""
    name = Path(str(path).lower())
    codec = _CODECS.get(name.suffix)
    suffix = (name.with_suffix("") if codec else name).suffix or ".csv"
    if suffix not in _FORMATS:
        raise OptionError(f"Cannot tell what format {path} should have; end its name in {', '.join(_FORMATS)}.")
    return suffix, codec


def write_table(table: pa.Table, path: str | Path) -> None:
    """Writes in the format that the name gives. In CSV, multivalues are joined by newlines and formulas disarmed."""
    suffix, codec = output_format(path)
    with atomic_write(path) as file:
        if codec:
            buffer = pa.BufferOutputStream()
            with pa.CompressedOutputStream(buffer, codec) as packed:
                _write(table, packed, suffix)
            file.write(buffer.getvalue())
        else:
            _write(table, file, suffix)


def _write(table: pa.Table, file: IO[bytes], suffix: str) -> None:
    if suffix == ".parquet":
        from pyarrow import parquet

        parquet.write_table(table, file)
    elif suffix in (".csv", ".tsv"):
        _write_delimited(table, file, "," if suffix == ".csv" else "\t")
    elif suffix == ".json":
        file.write(b"[")
        for number, line in enumerate(_json_objects(table)):
            file.write((b",\n" if number else b"\n") + line)
        file.write(b"\n]\n")
    else:
        for line in _json_objects(table):
            file.write(line + b"\n")


def _write_delimited(table: pa.Table, file: IO[bytes], delimiter: str) -> None:
    names = guard(pa.array(table.column_names, pa.string())).to_pylist()
    for start in range(0, max(table.num_rows, 1), _BATCH_ROWS):
        cells = [
            column if pa.types.is_primitive(column.type) else guard(as_text(column))
            for column in table.slice(start, _BATCH_ROWS).columns
        ]
        csv.write_csv(pa.table(cells, names), file, csv.WriteOptions(include_header=not start, delimiter=delimiter))


def _json_objects(table: pa.Table) -> Iterator[bytes]:
    for batch in table.to_batches(_BATCH_ROWS):
        for row in pa.table([_finite(column) for column in batch.columns], table.column_names).to_pylist():
            yield json.dumps(row, ensure_ascii=False, default=str).encode()


def _finite(column: pa.Array) -> pa.Array:
    """JSON has no NaN or infinity."""
    if is_multivalue(column.type) and pa.types.is_floating(column.type.value_type):
        return pa.ListArray.from_arrays(column.offsets, _finite(column.values))
    return pc.if_else(pc.is_finite(column), column, None) if pa.types.is_floating(column.type) else column
