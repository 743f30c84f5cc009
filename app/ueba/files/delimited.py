"""CSV and its relatives. Every cell is read as text, so that a name such as 007 or NULL stays what it is."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from ueba.arrays.columns import as_array
from ueba.errors import InputError
from ueba.files.columns import as_text, is_valid, name_key
from ueba.files.formulas import unguard
from ueba.files.layout import Layout, split_cells
from ueba.files.limits import MAX_LINE, MEGABYTE, check_size
from ueba.files.streams import Text, after_last_line
from ueba.notes import Notes

_TWIN = "__mv_"


def read_delimited(text: Text, layout: Layout, notes: Notes) -> Iterator[pa.Table]:
    """Yields at least one table, so that a file with only a header still names its columns."""
    check_size(text.name, len(layout.names))
    kept = _usable_columns(text.name, layout.names)
    empty = True
    for block in text.blocks(_after_last_record, layout.body_start):
        check_size(text.name, len(layout.names), block.count("\n") if len(layout.names) > 50 else 0)
        table = _parse(block, layout, notes)
        columns = {name: as_text(table.column(index)) for name, index in kept.items()}
        if "'" in block:
            columns = {name: unguard(column) for name, column in columns.items()}
        yield _without_empty_rows(_merge_twins(columns))
        empty = False
    if empty:
        yield _merge_twins({name: pa.array([], pa.string()) for name in kept})


def _usable_columns(file: str, names: list[str]) -> dict[str, int]:
    kept: dict[str, int] = {}
    for index, name in enumerate(unguard(pa.array(names, pa.string())).to_pylist()):
        if name in kept:
            raise InputError(f"{file} has two columns named {name[:80]!r}; rename or remove one.")
        if name:
            kept[name] = index
    return kept


def _after_last_record(text: str) -> int:
    """A line break after an odd number of quotes is inside a cell, unless a stray quote has spoiled the count."""
    end = last = after_last_line(text)
    quotes = _count(text.encode(), '"') - text.count('"', end) if '"' in text else 0
    while quotes % 2 and end:
        previous = after_last_line(text, end - 1)
        quotes -= text.count('"', previous, end)
        end = previous
    return end or (last if len(text) > MAX_LINE else 0)


def _parse(block: str, layout: Layout, notes: Notes) -> pa.Table:
    if layout.padded:
        block = re.sub(rf'("[^"]*")|({re.escape(layout.delimiter)}) +', r"\1\2", block)
    content = block.encode()
    table, ragged = _parse_bytes(content, layout)
    # Where every line gave a row, no quote can have swallowed the next.
    if '"' in block and (len(table) != _count(content, "\n") or ragged or block[-1] != "\n"):
        sound = _without_unclosed_quotes(block, layout.delimiter, notes)
        if len(sound) < len(block):
            table, ragged = _parse_bytes(sound.encode() or b"\n", layout)
    return _with_ragged_rows(table, ragged, layout, notes) if ragged else table


def _count(content: bytes, character: str) -> int:
    """Several times quicker than `content.count` where there are many."""
    return int(np.count_nonzero(np.frombuffer(content, np.uint8) == ord(character)))


def _without_unclosed_quotes(block: str, delimiter: str, notes: Notes) -> str:
    """Drops each line that opens a quote and does not close it. Arrow would take all that follows for one cell."""
    mark = re.escape(delimiter) if delimiter != "\t" else r"\t"
    plain = rf'[^"{mark}\r\n][^{mark}\r\n]*'
    cell = rf'(?:"[^"]*(?:""[^"]*)*"|(?:"[^"\r\n]*(?:""[^"\r\n]*)*")?{plain}|)'
    record = rf"{cell}(?:{mark}{cell})*(?:[\r\n]|$)"
    if pc.match_substring_regex(pa.scalar(block), rf"^(?:{record})*$").as_py():
        return block
    sound = []
    for match in re.finditer(rf"({record})|[^\r\n]*", block):
        if match[1] is None:
            notes.count("Lines dropped for a quote that is not closed", 1, match[0])
        else:
            sound.append(match[0])
    return "".join(sound)


def _parse_bytes(
    content: bytes, layout: Layout, piece: int = MEGABYTE // 4
) -> tuple[pa.Table, list[arrow_csv.InvalidRow]]:
    """Returns the rows that fit the header, and the others. Pieces that fit the cache parse twice as fast."""
    names = [str(index) for index in range(len(layout.names))]
    ragged: list[arrow_csv.InvalidRow] = []

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        ragged.append(row)
        return "skip"

    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(content),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=piece),
            arrow_csv.ParseOptions(delimiter=layout.delimiter, newlines_in_values=True, invalid_row_handler=set_aside),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        if piece > len(content):
            raise
        return _parse_bytes(content, layout, len(content) + 1)  # A row is longer than a piece.
    return table, ragged


def _with_ragged_rows(table: pa.Table, ragged: list[arrow_csv.InvalidRow], layout: Layout, notes: Notes) -> pa.Table:
    """Puts back, in their places, the rows that only lack or add empty cells at the end, and counts the others."""
    width, delimiter = table.num_columns, layout.delimiter
    # A line of a lookup may hold just a name. An event has at least a time, a user and an activity.
    fewest = min(width, 3) if {"time", "timestamp"} & set(map(name_key, layout.names)) else 1
    places, rows = [], []
    for earlier, row in enumerate(ragged):
        if not row.text.strip(f"{delimiter} \t\x1a") or row.text.startswith("```"):
            continue
        cells = split_cells(row.text, delimiter)
        if len(cells) < fewest or any(cell.strip() for cell in cells[width:]):
            notes.count("Lines dropped because their cells do not fit the header", len(row.text.splitlines()), row.text)
            continue
        if len(cells) < width:
            notes.count("Rows with fewer cells than the header, read as ending in empty ones", 1, row.text)
        places.append(row.number - 1 - earlier - 0.5)  # Just before the next row of `table`. Arrow counts from 1.
        rows.append([cell or None for cell in cells[:width]] + [None] * (width - len(cells)))
    if not rows:
        return table
    mended = pa.table([pa.array(cells, pa.string()) for cells in zip(*rows)], table.column_names)
    order = np.argsort(np.concatenate([np.arange(table.num_rows), places]), kind="stable")
    return pa.concat_tables([table, mended]).take(order)


def _merge_twins(columns: dict[str, pa.Array]) -> pa.Table:
    """Splunk writes a multivalue field's true value in a twin column, as `$a$;$b$`."""
    for name in [name for name in columns if name.startswith(_TWIN)]:
        twin, field = columns.pop(name), name[len(_TWIN) :]
        if twin.null_count < len(twin):
            lines = pc.replace_substring_regex(twin, r"\$((?:[^$]|\$\$)*)\$(?:;|$)", "\\1\n")
            lines = pc.replace_substring(pc.utf8_rtrim(lines, "\n"), "$$", "$")
            columns[field] = pc.coalesce(lines, columns.get(field, lines))
    return pa.table(columns)


def _without_empty_rows(table: pa.Table) -> pa.Table:
    filled = np.zeros(len(table), bool)
    for column in table.columns:
        filled |= is_valid(as_array(column))
        if filled.all():
            return table
    return table.filter(filled)
