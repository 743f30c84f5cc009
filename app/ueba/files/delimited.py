"""CSV and its relatives. Every cell is read as text, so that a name such as 007 or NULL stays what it is."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from ueba.errors import InputError
from ueba.files.columns import as_array, is_valid, name_key
from ueba.files.formulas import unguard
from ueba.files.limits import MAX_COLUMNS
from ueba.files.streams import Text, after_last_line
from ueba.notes import Notes

_DELIMITERS = ",;\t|"
_LINES_TO_SEARCH = 50
# A row that holds several of these is the header, whatever stands above it.
_TELLING_NAMES = frozenset(
    "time timestamp raw user username identity samaccountname userprincipalname activity action group department "
    "aliases dest host system sensitivity network cidr ip indicator value type".split()
)
_NOT_A_NAME = re.compile(r"\d:\d\d|[=<>\\]|.{200}")
_TWIN = "__mv_"


@dataclass(frozen=True)
class Layout:
    names: list[str]
    delimiter: str
    body_start: int
    padded: bool  # A space follows each delimiter, which hides quotes from Arrow.


def find_layout(text: Text) -> Layout | None:
    """Finds the header and the delimiter, or returns None if no line near the top reads as a header."""
    best, best_rank, position = None, (0, 0), 0
    declared = re.search(r"\.[ct]sv(\.\w+)?$", text.name.lower())
    seen_text = False
    for line in islice(io.StringIO(text.head[: 4 * 2**20], newline=""), _LINES_TO_SEARCH):
        position += len(line)
        if line.startswith("```") or not line.strip():
            continue
        unquoted = re.sub(r'"[^"]*"', "", line)
        delimiter = max(_DELIMITERS, key=unquoted.count)
        if unquoted.count(delimiter) >= MAX_COLUMNS:
            raise InputError(f"{text.name} has over {MAX_COLUMNS:,} columns; export only the fields that you need.")
        cells = [cell.strip() for cell in _split(line, delimiter)[0]]
        names = [cell for cell in cells if cell and not _NOT_A_NAME.search(cell)]
        telling = len(_TELLING_NAMES.intersection(map(name_key, names)))
        # Data rows can hold telling words too, so only a row of nothing but names may displace an earlier one.
        pure = len(names) == sum(map(bool, cells)) and not any(re.fullmatch(r"[\d.,/-]+", name) for name in names)
        eligible = (pure and (telling or declared or not seen_text)) or (not best and telling > 1)
        rank = (min(telling, 1), len(names))
        if (eligible or (declared and not seen_text)) and rank > best_rank:
            padded = unquoted.count(delimiter + " ") == unquoted.count(delimiter) > 0
            best, best_rank = Layout(cells, delimiter, position, padded), rank
            if telling and len(names) > 1:
                break
        elif best and best_rank[0]:
            break
        seen_text = True
    return best


def _split(text: str, delimiter: str) -> list[list[str]]:
    try:
        return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return [[]]


def read_delimited(text: Text, layout: Layout, notes: Notes) -> Iterator[pa.Table]:
    """Yields at least one table, so that a file with only a header still names its columns."""
    kept = _usable_columns(text.name, layout.names)
    empty = True
    for block in text.blocks(_after_last_record, layout.body_start):
        table = _parse(block, layout, notes)
        columns = {name: as_array(table.column(index)) for name, index in kept.items()}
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
    quotes = text.count('"', 0, end) if '"' in text else 0
    while quotes % 2 and end:
        previous = after_last_line(text, end - 1)
        quotes -= text.count('"', previous, end)
        end = previous
    return end or (last if text.count("\n") > 10_000 else 0)


def _parse(block: str, layout: Layout, notes: Notes) -> pa.Table:
    if layout.padded:
        block = re.sub(rf'("[^"]*")|({re.escape(layout.delimiter)}) +', r"\1\2", block)
    names = [str(index) for index in range(len(layout.names))]
    content = block.encode()
    ragged: list[arrow_csv.InvalidRow] = []

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        ragged.append(row)
        return "skip"

    table = arrow_csv.read_csv(
        pa.BufferReader(content),
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content) + 1),
        arrow_csv.ParseOptions(delimiter=layout.delimiter, newlines_in_values=True, invalid_row_handler=set_aside),
        arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True, check_utf8=False
        ),
    )
    return _with_ragged_rows(table, ragged, layout.delimiter, notes) if ragged else table


def _with_ragged_rows(table: pa.Table, ragged: list[arrow_csv.InvalidRow], delimiter: str, notes: Notes) -> pa.Table:
    """Puts back, in their places, the rows that only lack or add empty cells at the end, and counts the others."""
    width = table.num_columns
    places, rows = [], []
    for earlier, row in enumerate(ragged):
        if not row.text.strip(f"{delimiter} \t\x1a") or row.text.startswith("```"):
            continue
        cells = _split(row.text, delimiter)[0]
        if len(cells) < 2 or any(cell.strip() for cell in cells[width:]) or row.text.count('"') % 2:
            notes.count("Lines dropped because their cells do not fit the header", len(row.text.splitlines()), row.text)
            continue
        if len(cells) < width:
            notes.count("Rows with fewer cells than the header, read as ending in empty ones", 1, row.text)
        places.append(row.number - earlier - 1.5)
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
    if not table.num_columns or any(column.null_count == 0 for column in table.columns):
        return table
    return table.filter(np.logical_or.reduce([is_valid(as_array(column)) for column in table.columns]))
