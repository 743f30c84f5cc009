"""Reads CSV, TSV, JSON, JSON Lines, Parquet, EVTX and plain logs, compressed or not. Content tells the format."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Union

import pyarrow as pa

from ueba.errors import InputError
from ueba.files import delimited, evtx, logs, nested
from ueba.files.columns import stack
from ueba.files.flatten import flatten_table
from ueba.files.layout import find_layout
from ueba.files.limits import check_expansion, check_size
from ueba.files.streams import Text, UnreadableFile, find_files, open_unpacked
from ueba.notes import Notes

Paths = Union[str, Path, Iterable[Union[str, Path]]]

_OTHER_ENCODING = "is in another encoding than UTF-8 or UTF-16"


def read_batches(paths: Paths, notes: Notes) -> Iterator[pa.Table]:
    """Streams files, folders and `-` (standard input) as tables, whose columns may differ from one to the next.

    Parquet keeps its types. All else is text, with null for an empty cell and multivalues joined by newlines.
    Nested fields get dotted names, and a plain log has the one column `_raw`. Bad rows are counted in `notes`.
    So is a file of a kind that is not read, unless all are such.
    """
    refusals: list[UnreadableFile] = []
    read_any = False
    for path in find_files([paths] if isinstance(paths, (str, Path)) else paths):
        try:
            for name, stream in open_unpacked(path):
                try:
                    yield from _read_stream(name, stream, notes)
                    read_any = True
                except UnreadableFile as refusal:  # An archive's other members are still read.
                    refusals.append(refusal)
        except UnreadableFile as refusal:
            refusals.append(refusal)
        except (OSError, UnicodeError, NotImplementedError, zipfile.BadZipFile, pa.ArrowException) as error:
            cause = getattr(error, "strerror", None) or "it is damaged or cut short"
            raise InputError(f"Cannot read {path} ({cause}); check the file, or export it again.") from None
    for skipped in refusals[0 if read_any else 1 :]:
        notes.say(f"Skipped a file: {str(skipped).removesuffix('.')}", warning=True)
    if refusals and not read_any:
        raise refusals[0]


def read_table(paths: Paths, notes: Notes) -> pa.Table:
    """Reads everything into one table, in order."""
    return stack(list(read_batches(paths, notes)))


def _read_stream(name: str, stream: io.BufferedReader, notes: Notes) -> Iterator[pa.Table]:
    if stream.peek(4).startswith(b"PAR1"):
        yield from _read_parquet(name, stream)
    elif stream.peek(8).startswith(evtx.SIGNATURE):
        yield from evtx.read_evtx(name, stream, notes)
    else:
        text = Text(name, stream)
        yield from _read_text(text, notes)
        notes.count(f"Characters lost because {name} {_OTHER_ENCODING}, and should be saved as UTF-8", text.garbled)


def _read_text(text: Text, notes: Notes) -> Iterator[pa.Table]:
    name, start = text.name, text.head[:1024]
    if start.count("\0") > 2:
        raise UnreadableFile(f"{name} is not text, Parquet or EVTX; unpack it, or export it as CSV, JSON or XML.")
    if text.garbled and start.count("\ufffd") > 100:
        raise UnreadableFile(f"{name} {_OTHER_ENCODING}, or is not text; save it as UTF-8.")
    if not text.head.strip():
        notes.count("Empty files", 1, name)
        return iter(())
    if opening := logs.windows_opening(text):
        return logs.read_windows_log(text, opening)
    if nested.is_json(text):
        return nested.read_json(text, notes)
    if layout := find_layout(text):
        return delimited.read_delimited(text, layout, notes)
    return logs.read_lines(text)


def _read_parquet(name: str, stream: io.BufferedReader) -> Iterator[pa.Table]:
    from pyarrow import parquet

    content = stream.read()
    file = parquet.ParquetFile(pa.BufferReader(content))
    check_size(name, file.metadata.num_columns)
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    check_expansion(name, sum(group.total_byte_size for group in groups), len(content))
    if not file.metadata.num_rows:
        yield flatten_table(file.schema_arrow.empty_table())
    for batch in file.iter_batches(131_072, use_threads=False):
        yield flatten_table(pa.Table.from_batches([batch]))
