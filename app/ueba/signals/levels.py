"""Tells which level rows are, and prepares them: typed, keyed and free of repeats."""

from __future__ import annotations

from dataclasses import dataclass
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.arrays.columns import Reader, coded, numbers, read_text, texts
from ueba.arrays.hashing import combined, hashed_cells
from ueba.arrays.runs import Runs
from ueba.baselines.batch import KEY, TIME, USER
from ueba.events.times import epoch_seconds
from ueba.features.columns import count_column, kinds_in
from ueba.notes import Notes
from ueba.signals.base import Measurer
from ueba.signals.event import EventMeasurer
from ueba.signals.table import TableMeasurer
from ueba.signals.window import WindowMeasurer

MEASURERS: dict[str, type[Measurer]] = {each.level: each for each in (WindowMeasurer, EventMeasurer, TableMeasurer)}
CAUSES = ("", "no user", "no readable _time")
NO_USER = "(anyone)"
_PRIORITIES = {"low": 0.5, "medium": 1.0, "high": 2.0, "critical": 3.0}


def level_of(rows: pa.Table) -> str | None:
    """None unless the rows came from uebafeatures."""
    names = set(rows.column_names)
    if {"_time", "user", "span"} <= names:
        return "window"
    return "event" if {"_time", "user", "hour", "activity"} <= names else None


@dataclass
class Prepared:
    """`table` is sorted by USER, TIME and KEY. `place` gives each input row's place in it, or -1 and one of CAUSES."""

    table: pa.Table
    place: np.ndarray
    cause: np.ndarray
    timed: bool


def prepare(columns: dict[str, pa.ChunkedArray], measurer: Measurer, notes: Notes, default_time: float = 0) -> Prepared:
    """Empties `columns` as it goes, so that a large table is never held twice."""
    rows, timed = pa.table(columns), TIME in columns
    readers = _readers(set(columns), measurer)
    measurer.check(rows, notes)
    time = epoch_seconds(rows[TIME]) if timed else np.full(len(rows), float(default_time))
    names = pc.utf8_lower(texts(rows, "user")) if "user" in columns else pa.repeat(NO_USER, len(rows))
    user = hashed_cells(names)
    cause = np.select([user == 0, ~np.isfinite(time)], [1, 2]).astype(np.int8)
    for code, words in enumerate(CAUSES[1:], 1):
        notes.count(f"Rows with {words}", np.count_nonzero(cause == code))
    kept, key, place = _order(rows, user, time, np.flatnonzero(cause == 0), measurer, notes)
    del rows

    index = pa.array(kept)
    table = {USER: user[kept], TIME: time[kept], KEY: key, "user": names.take(index).cast(pa.large_string())}
    for name, read in readers.items():
        values = read(pa.table({name: columns.pop(name)}), name, notes)
        table[name] = values[kept] if isinstance(values, np.ndarray) else values.take(index)
    columns.clear()
    return Prepared(pa.table(table), place, cause, timed)


def _readers(names: set[str], measurer: Measurer) -> dict[str, Reader]:
    people: dict[str, Reader] = {"group": read_text, "tz": _zones, "end_date": _dates, "priority": _priorities}
    # A column named after a measure gives its value outright, which is how to ask "what if".
    outputs = measurer.published if measurer.level == "event" else ()
    given = {measure.name: numbers for measure in measurer.measures if measure.name not in outputs}
    readers = {"sensitivity": numbers, **given, **people, **measurer.readers(names)}
    return {name: readers[name] for name in sorted(names & set(readers))}


def _order(
    rows: pa.Table, user: np.ndarray, time: np.ndarray, usable: np.ndarray, measurer: Measurer, notes: Notes
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows to keep in sorted order, their keys, and each input row's place among them."""
    user, time, content = user[usable], time[usable], measurer.identify(rows)
    key = np.zeros(len(usable), np.uint64) if content is None else content[usable]
    order = np.lexsort((key, time, user))
    copies = Runs.of(user[order], time[order], key[order])
    if content is not None:  # Equal events are still several.
        key[order] = combined(key[order], copies.rank)
        order, copies = np.lexsort((key, time, user)), Runs(np.ones(len(order), int))
    elif len(copies.starts) < len(order):
        # Late events only add to a window, so its fullest revision is its latest.
        counts = (np.nan_to_num(numbers(rows, count_column(kind))) for kind in kinds_in(rows.column_names))
        order = np.lexsort((-sum(counts, np.zeros(len(rows)))[usable], time, user))
        cause = "Repeated rows of one user and window, of which the fullest stands for all"
        notes.count(cause, len(order) - len(copies.starts), warning=False)
    place, kept = np.full(len(rows), -1), order[copies.starts]
    place[usable[order]] = copies.of_row
    return usable[kept], key[kept], place


def _dates(rows: pa.Table, name: str, _notes: Notes) -> np.ndarray:
    return epoch_seconds(rows[name])


def _priorities(rows: pa.Table, name: str, _notes: Notes) -> np.ndarray:
    codes, words = coded(texts(rows, name))
    return np.array([*(_PRIORITIES.get(word.lower(), 1.0) for word in words), 1.0])[codes]


def _zones(rows: pa.Table, name: str, notes: Notes) -> pa.Array:
    zones = texts(rows, name)
    for zone in zones.unique().drop_null().to_pylist():
        try:
            ZoneInfo(zone)
        except (KeyError, ValueError, OSError):
            unknown = pc.equal(zones, zone).fill_null(False)
            notes.count("Rows whose tz is no known time zone, and is left out", unknown.true_count, zone)
            zones = pc.if_else(unknown, None, zones)
    return zones
