"""Tells which level rows are, and prepares them: typed, keyed and free of repeats."""

from __future__ import annotations

from dataclasses import dataclass
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.columns import combined, hashed_cells, numbers, texts
from ueba.events.times import epoch_seconds
from ueba.frames import Runs
from ueba.history.batch import KEY, TIME, USER
from ueba.measures.base import Measurer
from ueba.measures.event import EventMeasurer
from ueba.measures.table import TableMeasurer
from ueba.measures.window import WindowMeasurer
from ueba.notes import Notes

MEASURERS: dict[str, type[Measurer]] = {each.level: each for each in (WindowMeasurer, EventMeasurer, TableMeasurer)}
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
    """`table` is sorted by USER, TIME and KEY. `place` gives each input row's place in it, or -1 and a `cause`."""

    table: pa.Table
    place: np.ndarray
    cause: np.ndarray
    timed: bool


def prepare(rows: pa.Table, measurer: Measurer, notes: Notes, default_time: float = 0) -> Prepared:
    names = set(rows.column_names)
    timed = TIME in names
    time = epoch_seconds(rows[TIME]) if timed else np.full(len(rows), float(default_time))
    user = pc.utf8_lower(texts(rows, "user")) if "user" in names else pa.repeat(NO_USER, len(rows))
    selected = {USER: hashed_cells(user), TIME: time, "user": user.cast(pa.large_string())}
    if "group" in names:
        selected["group"] = texts(rows, "group")
    if "tz" in names:
        selected["tz"] = _known_zones(texts(rows, "tz"), notes)
    if "end_date" in names:
        selected["end_date"] = epoch_seconds(rows["end_date"])
    if "sensitivity" in names:
        selected["sensitivity"] = numbers(rows, "sensitivity")
    if "priority" in names:
        level = pc.index_in(pc.utf8_lower(texts(rows, "priority")), pa.array(list(_PRIORITIES), pa.large_string()))
        selected["priority"] = np.array([*_PRIORITIES.values(), 1])[level.fill_null(-1).to_numpy()]
    selected.update(measurer.select(rows, notes))
    # A column named after a measure gives its value outright, which is how to ask "what if".
    given = [measure.name for measure in measurer.measures if measure.name in names and measure.name not in selected]
    outputs = measurer.published if measurer.level == "event" else ()
    selected.update({name: numbers(rows, name, notes) for name in given if name not in outputs})
    table = pa.table(selected)

    cause = np.select([selected[USER] == 0, ~np.isfinite(time)], ["no user", "no readable _time"], "")
    usable, content = np.flatnonzero(cause == ""), measurer.identify(table)
    for each in ("no user", "no readable _time"):
        notes.count(f"Rows with {each}", np.count_nonzero(cause == each))
    user_key, time = selected[USER][usable], time[usable]
    key = np.zeros(len(usable), np.uint64) if content is None else content[usable]
    order = np.lexsort((key, time, user_key))
    copies = Runs.of(user_key[order], time[order], key[order])
    if content is not None:
        key[order] = combined(key[order], copies.rank)
        order = np.lexsort((key, time, user_key))
        copies = Runs(np.ones(len(order), int))
    elif len(copies.starts) < len(order):
        # Late events only add to a window, so its fullest revision is its latest.
        counted = [name for name, column in selected.items() if isinstance(column, np.ndarray) and name[0] != "_"]
        fullness = np.nansum([selected[name][usable] for name in counted if not name.startswith("avg_")], axis=0)
        order = np.lexsort((-fullness, time, user_key))
        cause_of_note = "Repeated rows of one user and window, of which the fullest stands for all"
        notes.count(cause_of_note, len(order) - len(copies.starts), warning=False)
    place, kept = np.full(len(rows), -1), order[copies.starts]
    place[usable[order]] = copies.of_row
    return Prepared(table.take(usable[kept]).append_column(KEY, pa.array(key[kept])), place, cause, timed)


def _known_zones(zones: pa.Array, notes: Notes) -> pa.Array:
    for name in zones.unique().drop_null().to_pylist():
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            unknown = pc.equal(zones, name).fill_null(False)
            notes.count("Rows whose tz is no known time zone, and is left out", unknown.true_count, name)
            zones = pc.if_else(unknown, None, zones)
    return zones
