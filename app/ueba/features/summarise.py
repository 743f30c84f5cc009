"""From a batch of canonical events to its summary."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.arrays.columns import as_array
from ueba.arrays.grouping import distinct, narrow
from ueba.features.columns import AMOUNT_FIELDS, HOURS, SENSITIVITY, THING_FIELDS, THREATS, kind_of
from ueba.features.summary import Coded, Met, Summary, cells_of, combine
from ueba.options import HOUR

_HOUR_NAMES = pa.array([f"{hour:02}" for hour in range(24)], pa.large_string())
_MULTIVALUE_FIELDS = ("url_domain", "recipient_domain")


def summarise(events: pa.Table, span: int) -> Summary:
    """Takes at least one event."""
    given = {
        name: column for name, column in zip(events.column_names, events.columns) if column.null_count < len(column)
    }
    times = given["_time"].to_numpy()
    seconds = np.floor(times).astype(np.int64)
    kind, window, user, cell = cells_of(_kinds(given), seconds // span, _coded(given["user"]))

    count = _numbers(given["count"], 1.0) if "count" in given else np.ones(len(events))
    values = {"count": count, "first": times, "last": times}
    values |= {end: _numbers(given[f"{end}_time"], times) for end in ("first", "last") if f"{end}_time" in given}
    values |= {field: _numbers(given[field], 0.0) for field in (*AMOUNT_FIELDS, SENSITIVITY) if field in given}
    if "threat" in given:
        values[THREATS] = _numbers(given["threat"], 0.0) * count
    measures = {name: combine(name, len(window), [(cell, value)]) for name, value in values.items()}

    cell, count, hours = narrow(cell), narrow(count), seconds // HOUR
    met = {HOURS: Met(cell, Coded(narrow(hours - hours // 24 * 24), _HOUR_NAMES), count)}
    for field in given.keys() & THING_FIELDS:
        met[field] = _met(cell, given[field], count)
        if field in _MULTIVALUE_FIELDS:
            met[field] = _split(met[field])
    return Summary(kind, window, user, measures, met)


def _numbers(column: pa.ChunkedArray, default: float | np.ndarray) -> np.ndarray:
    values = column if column.type == pa.float64() else column.cast(pa.float64())
    return (pc.coalesce(values, default) if values.null_count else values).to_numpy()


def _encoded(column: pa.ChunkedArray) -> pa.DictionaryArray:
    encoded = column.dictionary_encode()
    return as_array(encoded)


def _coded(column: pa.ChunkedArray) -> Coded:
    """Null has the code after the last name."""
    encoded = _encoded(column)
    code = encoded.indices.fill_null(len(encoded.dictionary)) if encoded.null_count else encoded.indices
    return Coded(code.to_numpy(), encoded.dictionary.cast(pa.large_string()))


def _met(cell: np.ndarray, column: pa.ChunkedArray, count: np.ndarray) -> Met:
    things = _coded(column)
    if column.null_count:
        rows = np.flatnonzero(things.code < len(things.names))
        cell, things.code, count = cell.take(rows), things.code.take(rows), count.take(rows)
    return Met(cell, Coded(narrow(things.code), things.names), count)


def _kinds(given: dict[str, pa.ChunkedArray]) -> Coded:
    absent = Coded(np.zeros(len(given["user"]), np.int64), pa.array([]))
    activity, action = (_coded(given[field]) if field in given else absent for field in ("activity", "action"))
    activities, actions = [*activity.names.to_pylist(), None], [*action.names.to_pylist(), None]
    pairs, pair = distinct(np.multiply(activity.code, len(actions), dtype=np.int64) + action.code)
    names = [kind_of(activities[both // len(actions)], actions[both % len(actions)]) for both in pairs.tolist()]
    kinds = pa.array(names, pa.large_string()).dictionary_encode()
    return Coded(kinds.indices.to_numpy().take(pair), kinds.dictionary)


def _split(met: Met) -> Met:
    """Counts each of the names in `a;b` on its own."""
    lists = pc.split_pattern(met.things.names, ";")
    if len(lists.values) == len(lists):
        return met
    bounds, names = lists.offsets.to_numpy(), lists.values.dictionary_encode()
    lengths = np.diff(bounds).take(met.things.code)
    source = np.repeat(np.arange(len(lengths)), lengths)
    place = np.arange(len(source)) + (bounds.take(met.things.code) - np.cumsum(lengths) + lengths).take(source)
    things = Coded(narrow(names.indices.to_numpy()).take(place), names.dictionary)
    return Met(met.cell.take(source), things, met.count.take(source))
