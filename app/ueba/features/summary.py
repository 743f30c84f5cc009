"""What is kept of events until their windows are written: one *cell* per kind, window and user.

Summaries merge, and the merged one is the same however the events were ordered or divided.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.errors import InputError
from ueba.features.arrays import distinct, in_order, ranked, renamed, totals
from ueba.features.columns import AMOUNT_FIELDS, SENSITIVITY, THING_FIELDS, THREATS, kind_of
from ueba.options import HOUR

MAX_KINDS = 200
HOURS = "hours"
_HOUR_NAMES = pa.array([f"{hour:02}" for hour in range(24)], pa.large_string())
_MULTIVALUE_FIELDS = ("url_domain", "recipient_domain")
# How each measure combines, and its value over no events.
_SUM = (np.add, 0.0)
_EXTREMES = {"first": (np.minimum, np.inf), "last": (np.maximum, -np.inf), SENSITIVITY: (np.maximum, 0.0)}


@dataclass
class Coded:
    """A column of text: the values are `names[code]`."""

    code: np.ndarray
    names: pa.Array

    def __getitem__(self, rows: np.ndarray | slice) -> Coded:
        return Coded(self.code[rows], self.names)


@dataclass
class Met:
    """In `cell[i]`, the thing `things[i]` was met `count[i]` times."""

    cell: np.ndarray
    things: Coded
    count: np.ndarray


@dataclass
class Summary:
    """`kind`, `window` (its start over the span), `user` and each of `measures` have one value per cell."""

    kind: Coded
    window: np.ndarray
    user: Coded
    measures: dict[str, np.ndarray]
    met: dict[str, Met]

    @property
    def size(self) -> int:
        """Roughly the memory held, in units of a dozen bytes."""
        tallied = sum(len(met.cell) + 3 * len(met.things.names) for met in self.met.values())
        return 500 + len(self.window) * (2 + len(self.measures)) + 3 * len(self.user.names) + tallied

    def renamed(self, renames: Mapping[str, str | None]) -> Summary:
        """Without the users renamed to None. Those who now share a name become one at the next merge."""
        names = renamed(self.user.names, renames)
        kept = names.is_valid().to_numpy(zero_copy_only=False)[self.user.code]
        moved, met = np.cumsum(kept) - 1, {}
        for field, old in self.met.items():
            stays = kept[old.cell]
            met[field] = Met(moved[old.cell[stays]], old.things[stays], old.count[stays])
        measures = {name: values[kept] for name, values in self.measures.items()}
        return Summary(
            self.kind[kept], self.window[kept], Coded(self.user.code[kept], names.fill_null("")), measures, met
        )


def summarise(events: pa.Table, span: int) -> Summary:
    """Summarises one or more canonical events."""
    times = events["_time"].to_numpy()
    hours = np.floor(times / HOUR).astype(np.int64)
    kind, user = _kinds(events), _coded(events["user"])
    grid = _Grid(kind, np.floor(times / span).astype(np.int64), user)
    cells, cell = distinct(grid.keys)

    count = _numbers(events, "count", 1.0)
    values = {
        "count": count,
        "first": _numbers(events, "first_time", times),
        "last": _numbers(events, "last_time", times),
    }
    for field in (*AMOUNT_FIELDS, SENSITIVITY):
        if _has(events, field):
            values[field] = _numbers(events, field, 0.0)
    if _has(events, "threat"):
        values[THREATS] = _numbers(events, "threat", 0.0) * count
    measures = {name: _combine(name, len(cells), [(cell, value)]) for name, value in values.items()}

    count = count.astype(np.min_scalar_type(-int(count.max()) - 1))
    met = {HOURS: Met(cell, Coded((hours - hours // 24 * 24).astype(np.int8), _HOUR_NAMES), count)}
    for field in THING_FIELDS:
        if _has(events, field):
            things = _coded(events[field])
            given = np.flatnonzero(things.code >= 0) if events[field].null_count else slice(None)
            met[field] = Met(cell[given], things[given], count[given])
            if field in _MULTIVALUE_FIELDS:
                met[field] = _split(met[field])
    return Summary(*grid.unpack(cells), measures, met)


def merge(parts: Sequence[Summary]) -> Summary:
    """One summary with sorted names, its cells in order of kind, window and user, and its things in order of cell."""
    grid = _Grid(
        _united([part.kind for part in parts]),
        np.concatenate([part.window for part in parts]),
        _united([part.user for part in parts]),
    )
    cells, cell = in_order(grid.keys)
    moves = np.split(cell, np.cumsum([len(part.window) for part in parts[:-1]], dtype=np.int64))

    measures = {}
    for name in {name for part in parts for name in part.measures}:
        values = [(move, part.measures[name]) for part, move in zip(parts, moves) if name in part.measures]
        measures[name] = _combine(name, len(cells), values)

    met = {}
    for field in {field for part in parts for field in part.met}:
        having = [(part.met[field], move) for part, move in zip(parts, moves) if field in part.met]
        things = _united([old.things for old, _ in having])
        name_bits = len(things.names).bit_length()
        keys = np.concatenate([(move << name_bits).take(old.cell) for old, move in having])
        keys |= things.code
        keys, count = totals(keys, np.concatenate([old.count for old, _ in having]))
        things.code = (keys & ((1 << name_bits) - 1)).astype(np.int32)
        met[field] = Met((keys >> name_bits).astype(np.int32), things, count)
    return Summary(*grid.unpack(cells), measures, met)


class _Grid:
    """Packs kind, window and user into one integer that sorts in that order."""

    def __init__(self, kind: Coded, window: np.ndarray, user: Coded) -> None:
        if len(kind.names) > MAX_KINDS:
            raise InputError(
                f"The events have more than {MAX_KINDS} kinds of activity; map the activity field to fewer names."
            )
        self._kinds, self._users, self._origin = kind.names, user.names, window.min()
        self._user_bits = len(user.names).bit_length()
        self._kind_shift = self._user_bits + int(window.max() - self._origin).bit_length()
        self.keys = kind.code.astype(np.int64) << self._kind_shift | (window - self._origin) << self._user_bits
        self.keys |= user.code

    def unpack(self, keys: np.ndarray) -> tuple[Coded, np.ndarray, Coded]:
        kind = Coded((keys >> self._kind_shift).astype(np.int16), self._kinds)
        user = Coded((keys & ((1 << self._user_bits) - 1)).astype(np.int32), self._users)
        return kind, ((keys & ((1 << self._kind_shift) - 1)) >> self._user_bits) + self._origin, user


def _combine(measure: str, cells: int, pieces: Sequence[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    operation, neutral = _EXTREMES.get(measure, _SUM)
    combined = np.full(cells, neutral)
    for cell, values in pieces:
        operation.at(combined, cell, values)
    return combined


def _has(events: pa.Table, field: str) -> bool:
    return field in events.column_names and events[field].null_count < len(events)


def _numbers(events: pa.Table, field: str, default: float | np.ndarray) -> np.ndarray:
    if not _has(events, field):
        return np.broadcast_to(default, len(events))
    values = events[field].cast(pa.float64())
    return (pc.coalesce(values, default) if values.null_count else values).to_numpy()


def _coded(column: pa.ChunkedArray) -> Coded:
    """Null has the code -1."""
    encoded = column.dictionary_encode().combine_chunks()
    code = encoded.indices.fill_null(-1) if encoded.null_count else encoded.indices
    return Coded(code.to_numpy(), encoded.dictionary.cast(pa.large_string()))


def _kinds(events: pa.Table) -> Coded:
    activity, action = (
        _coded(events[field]) if _has(events, field) else Coded(np.full(len(events), -1), pa.array([]))
        for field in ("activity", "action")
    )
    activities, actions = [None, *activity.names.to_pylist()], [None, *action.names.to_pylist()]
    pair = (activity.code + 1) * len(actions) + (action.code + 1)
    kinds: dict[str, int] = {}
    code = np.zeros(len(activities) * len(actions), np.int64)
    for present in np.flatnonzero(np.bincount(pair)).tolist():
        kind = kind_of(activities[present // len(actions)], actions[present % len(actions)])
        code[present] = kinds.setdefault(kind, len(kinds))
    return Coded(code.take(pair), pa.array(list(kinds), pa.large_string()))


def _split(met: Met) -> Met:
    """Counts each of the names in `a;b` on its own."""
    lists = pc.split_pattern(met.things.names, ";")
    if len(lists.values) == len(lists):
        return met
    bounds = lists.offsets.to_numpy()
    lengths = np.diff(bounds).take(met.things.code)
    source = np.repeat(np.arange(len(lengths)), lengths)
    place = np.arange(len(source)) + (bounds.take(met.things.code) - np.cumsum(lengths) + lengths).take(source)
    names = lists.values.dictionary_encode()
    return Met(met.cell.take(source), Coded(names.indices.to_numpy().take(place), names.dictionary), met.count[source])


def _united(columns: Sequence[Coded]) -> Coded:
    """The columns end to end, over one sorted array of names."""
    encoded = pa.concat_arrays([column.names for column in columns]).dictionary_encode()
    names, rank = ranked(encoded.dictionary)
    ends = np.cumsum([len(column.names) for column in columns])
    recodings = np.split(rank.astype(np.int32).take(encoded.indices.to_numpy()), ends[:-1])
    return Coded(np.concatenate([new.take(column.code) for new, column in zip(recodings, columns)]), names)
