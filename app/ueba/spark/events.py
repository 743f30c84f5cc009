"""Events as plain tables, in which they travel between executors."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.arrays.columns import as_array, coded, texts
from ueba.arrays.hashing import combined, hashed_cells
from ueba.events.conversion import ACTIONS, SUCCESS, Columns
from ueba.events.distinct import encode, plain
from ueba.events.parsed import Parsed
from ueba.events.records import RECORD

_SOURCE, _MAIL, _ROW = "(source)", "(mail)", "(row)"
_ALWAYS = ("_time", "user", "activity")


def canonical(events: pa.Table) -> Columns:
    """Undoes `plain`, also where tables with different columns were joined."""
    filled = (name for name in events.column_names if name in _ALWAYS or events[name].null_count < len(events))
    columns = {name: as_array(events[name]) for name in filled}
    columns |= {name: encode(column) for name, column in columns.items() if column.type == pa.string()}
    if "action" in columns:
        codes = pc.index_in(as_array(events["action"]).fill_null(SUCCESS), pa.array(ACTIONS))
        columns["action"] = pa.DictionaryArray.from_arrays(codes, pa.array(ACTIONS))
    return columns


def as_tables(batches: Iterable[Parsed], first_row: int = 0) -> Iterator[pa.Table]:
    """The rows that are left, with their raw rows numbered on from batch to batch."""
    for parsed in batches:
        about = {
            _SOURCE: pa.array(parsed.titles).take(parsed.source),
            _MAIL: parsed.mail,
            _ROW: first_row + parsed.rows,
        }
        yield plain(pa.table({**parsed.columns, **about}).filter(parsed.left))
        first_row += int(parsed.rows.max()) + 1


def as_parsed(table: pa.Table) -> Parsed:
    source, titles = coded(as_array(table[_SOURCE]))
    rows = np.unique(table[_ROW].to_numpy(), return_inverse=True)[1]
    return Parsed(canonical(table.drop_columns([_SOURCE, _MAIL, _ROW])), titles, source, table[_MAIL].to_numpy(), rows)


def kinship(table: pa.Table) -> np.ndarray:
    """A hash that the copies of a record share, as do its lines, and the parties to one mail."""
    record, user = (hashed_cells(texts(table, name)) for name in (RECORD, "user"))
    by_time = table[_MAIL].to_numpy() | (user == 0)
    return np.where(record > 0, record, np.where(by_time, combined(table["_time"].to_numpy()), user))
