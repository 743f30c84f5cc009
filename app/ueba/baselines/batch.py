"""Some users' rows in order of time, each beside what is remembered of its user."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Callable

import numpy as np
import pyarrow as pa

from ueba.arrays.columns import as_array, coded, numbers, texts
from ueba.arrays.frames import Frame
from ueba.arrays.runs import Runs
from ueba.features.clock import utc_offsets
from ueba.options import DAY, HOUR

USER, TIME, KEY = "_user", "_time", "_key"


class Batch:
    """`table` holds prepared rows, sorted by USER, TIME and KEY.

    `people` has a row for each user, in the same order. It becomes their next state: each step that carries something
    from row to row replaces its own column. One user's rows lie in three stretches:

        closed before | closed by this batch | open
        context only  | live, closing        | live, and may still be replaced

    Live rows `teach` the baseline, unless they belong to a confirmed attack or the batch is `late`, and is only
    looked at.
    """

    def __init__(self, table: pa.Table) -> None:
        self.table, self.size = table, len(table)
        self.user, self.time, self.key = (table[name].to_numpy() for name in (USER, TIME, KEY))
        self.day = (self.time // DAY).astype(np.int64)
        self.users = Runs.of(self.user)
        self.member = self.users.of_row
        self.people: Frame = {}
        self.late = False
        self.group = np.zeros(self.size, np.int64)
        self.live = self.teaches = np.ones(self.size, bool)
        self.closing = self.responding = np.zeros(self.size, bool)
        self._coded: dict[str, tuple[np.ndarray, list[str]]] = {}
        self._positions: dict[float, np.ndarray] = {}
        self._names = set(table.column_names)

    def has(self, name: str) -> bool:
        return name in self._names

    def numbers(self, name: str, default: float = 0) -> np.ndarray:
        if not self.has(name):
            return np.full(self.size, float(default))
        column = self.table[name]
        values = column.to_numpy() if column.type == pa.float64() else numbers(self.table, name)
        return values if math.isnan(default) else np.where(np.isnan(values), default, values)

    def texts(self, name: str) -> pa.Array:
        if self.has(name) and (column := self.table[name]).type == pa.large_string():
            return as_array(column)
        return texts(self.table, name)

    def coded(self, name: str) -> tuple[np.ndarray, list[str]]:
        if name not in self._coded:
            self._coded[name] = coded(self.texts(name)) if self.has(name) else (np.full(self.size, -1), [])
        return self._coded[name]

    def text(self, name: str, row: int) -> str:
        codes, names = self.coded(name)
        return names[codes[row]] if codes[row] >= 0 else ""

    def namer(self, name: str) -> Callable[[int], list[str]]:
        """A function from a row to its text in this column, for `Measured.names`."""
        return lambda row: [self.text(name, row)]

    def among(self, name: str, *wanted: str) -> np.ndarray:
        codes, names = self.coded(name)
        return np.array([*(each in wanted for each in names), False])[codes]

    @cached_property
    def offset(self) -> np.ndarray:
        """The seconds from UTC to each row's local time."""
        return utc_offsets(self.time, self.texts("tz")) if self.has("tz") else np.zeros(self.size)

    @cached_property
    def local_hour(self) -> np.ndarray:
        return (self.time + self.offset) % DAY / HOUR

    @property
    def after_leaving(self) -> np.ndarray:
        """`end_date` is the start of the last day, by the local calendar."""
        return self.time + self.offset >= self.numbers("end_date", np.inf) + DAY

    def before(self, name: str, values: np.ndarray) -> np.ndarray:
        """Each row's running total of whole `values` over its user's history, which `people[name]` carries on."""
        counted = self.live & (not self.late)
        values = values if counted.all() else values * counted[:, None]
        total = self.users.sum_before(values)
        total += self.people[name].take(self.member, axis=0)
        settled = self.users.count(self.closing | ~self.live)
        last = self.users.starts + np.maximum(settled - 1, 0)
        self.people[name] = total[last] + values[last] * (settled > 0)[:, None]
        return total

    def recent(self, values: np.ndarray, seconds: float) -> np.ndarray:
        """The sum of whole `values` over the user's rows in the `seconds` up to each row, its ties included."""
        for ago in {0, seconds} - self._positions.keys():
            self._positions[ago] = self._position(self.time - ago)
        totals = np.concatenate([[0], np.cumsum(values)])
        return totals[self._positions[0]] - totals[self._positions[seconds]]

    def previous(self, chosen: np.ndarray) -> np.ndarray:
        """The latest earlier chosen row of the same user, or -1."""
        latest = np.maximum.accumulate(np.where(chosen, np.arange(self.size), -1))
        earlier = np.concatenate([[-1], latest[:-1]])
        return np.where(earlier >= self.users.starts[self.member], earlier, -1)

    def _position(self, time: np.ndarray) -> np.ndarray:
        # Complex numbers sort by their real part and then the imaginary: here by user and then time.
        return np.searchsorted(self.member + 1j * self.time, self.member + 1j * time, "right")
