"""Each user's history of values: when they first used each, and how much, with older uses fading."""

from __future__ import annotations

from functools import cached_property
from typing import Callable

import numpy as np

from ueba.arrays.frames import Frame, concat, find, take, where
from ueba.arrays.grouping import sorted_together
from ueba.arrays.runs import Runs
from ueba.baselines.batch import Batch
from ueba.options import DAY

MAX_VALUES = 20_000  # of one field, for one user; past this the longest unused are forgotten
HALF_LIFE_DAYS = 60  # of activity, so that a rare visitor is not forgotten
_WEIGHT_STEPS = 16
_MOST_DOUBLINGS = 36  # keeps sums within 64 bits, and takes nine years to reach
_KINDS = {"user": "u8", "value": "u8", "first": "f8", "last": "f8", "weight": "i8", "latest": "i8"}

Judge = Callable[[np.ndarray, Runs, np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def weight_unit(age: np.ndarray) -> np.ndarray:
    """What one use weighs at each age of its user.

    New uses weigh more instead of old ones less. Weights can then be whole numbers, which add up alike in any batch.
    """
    return _WEIGHT_STEPS * np.exp2(np.minimum(age / HALF_LIFE_DAYS, _MOST_DOUBLINGS))


class ValueHistory:
    """History as of each use: `values[code[i]]` in `row[i]`, which teaches `amount[i]`. Rows are in order.

    A window is set against earlier windows. An event is set against earlier days, so that a burst does not vouch for
    itself. Those are the *periods*. State has each user and value's `first` time, `last` period and `weight`, and the
    part of that weight which is from the `latest` period, since that one may go on. One that is not `dated` keeps only
    what its weights need, and so cannot tell when a value was first used.
    """

    def __init__(
        self,
        batch: Batch,
        owner: str,
        row: np.ndarray,
        code: np.ndarray,
        values: np.ndarray,
        amount: np.ndarray,
        *,
        dated: bool = True,
    ) -> None:
        self._unkept = () if dated else ("first", "last", "latest") if batch.level == "window" else ("first",)
        self._batch, self._owner, self._row = batch, owner, row
        self._row_period = batch.time if batch.level == "window" else batch.day * float(DAY)
        self._unit = weight_unit(batch.age)[row]
        self._used = (amount > 0) & batch.teaches[row]
        self._taught = np.rint(amount * self._unit).astype(np.int64) * self._used

        width = len(values) or 1
        pairs, self._order = sorted_together(batch.member[row] * width + code, np.arange(len(row)))
        self._pairs = Runs.of(pairs)
        self._pair = np.empty(len(row), np.int64)
        self._pair[self._order] = self._pairs.of_row
        pairs = pairs[self._pairs.starts].astype(np.int64)
        self._pair_user, self._pair_value = batch.users[pairs // width], values[pairs % width]

        stored = batch.recall(owner, _no_values())
        stored = {**{name: np.zeros(len(stored["user"]), _KINDS[name]) for name in self._unkept}, **stored}
        # What an attacker brought is not familiar.
        self._stored = where(stored, ~batch.confirmed(stored["user"], (stored["first"] // DAY).astype(np.int64)))
        self._member = batch.users.searchsorted(self._stored["user"])
        by_value = np.argsort(values)
        met, place = find(values[by_value], self._stored["value"])
        again, self._stored_pair = find(pairs, self._member[met] * width + by_value[place])
        self._again = np.flatnonzero(met)[again]  # the stored entries that the batch has too

    @cached_property
    def first(self) -> np.ndarray:
        """When each use's user first used its value, or infinity."""
        times = np.where(self._used, self._batch.time[self._row], np.inf)
        return np.minimum(self._pairs.reduce(np.minimum, times[self._order]), self._known("first", np.inf))[self._pair]

    @cached_property
    def earlier(self) -> tuple[np.ndarray, np.ndarray]:
        """For each use, the weight of its value in its user's earlier periods, and of all values. A use today is 1."""
        batch, stored, period = self._batch, self._stored, self._row_period[self._row]
        weight = np.empty(len(period), np.int64)
        weight[self._order] = _before_period(self._pairs, self._taught[self._order], period[self._order])
        weight += self._known("weight")[self._pair]
        total = _before_period(batch.runs, _sums(self._row, self._taught, batch.size), self._row_period)
        total += _sums(self._member, stored["weight"], len(batch.users))[batch.member]
        if batch.level != "window":
            weight -= self._known("latest")[self._pair] * (self._known("last", np.nan)[self._pair] == period)
            last = np.full(len(batch.users), -np.inf)
            np.maximum.at(last, self._member, stored["last"])
            latest = _sums(self._member, stored["latest"] * (stored["last"] == last[self._member]), len(last))
            total -= latest[batch.member] * (last[batch.member] == self._row_period)
        return weight / self._unit, total[self._row] / self._unit

    def quarantine(self, learns: Judge) -> None:
        """Goes through window rows in order, and leaves out of the weights those that must not be learned.

        `learns(rows, runs, uses, weight, total)` is given one row of each user, their uses in runs by row, and what
        `earlier` would say of those. Call this before reading `earlier`.
        """
        batch, by_row = self._batch, Runs(np.bincount(self._row, minlength=self._batch.size))
        weight, total = self._known("weight"), _sums(self._member, self._stored["weight"], len(batch.users))
        for rows in batch.runs.in_step():
            own = Runs(by_row.lengths[rows])
            uses, users = by_row.starts[rows][own.of_row] + own.rank, batch.member[rows][own.of_row]
            pairs, unit = self._pair[uses], self._unit[uses]
            self._taught[uses] *= learns(rows, own, uses, weight[pairs] / unit, total[users] / unit)[own.of_row]
            weight[pairs] += self._taught[uses]
            np.add.at(total, users, self._taught[uses])

    def save(self) -> bool:
        """Keeps the history with the closing rows in it. Returns whether any value had to be forgotten."""
        closing = self._order[(self._used & self._batch.closing[self._row])[self._order]]
        pairs, row = Runs.of(self._pair[closing]), self._row[closing]
        pair, period, taught = self._pair[closing[pairs.starts]], self._row_period[row], self._taught[closing]
        last = period[pairs.starts + pairs.lengths - 1]
        latest = pairs.reduce(np.add, taught * (period == last[pairs.of_row]))
        latest += self._known("latest")[pair] * (self._known("last", np.nan)[pair] == last)
        changed = {
            "user": self._pair_user[pair],
            "value": self._pair_value[pair],
            "first": np.minimum(self._batch.time[row[pairs.starts]], self._known("first", np.inf)[pair]),
            "last": last,
            "weight": pairs.reduce(np.add, taught) + self._known("weight")[pair],
            "latest": latest * (self._batch.level != "window"),
        }
        unchanged = np.ones(len(self._member), bool)
        unchanged[self._again] = ~find(pair, self._stored_pair)[0]
        values = concat([where(self._stored, unchanged), changed])
        bounded = _bounded(values)
        self._batch.keep(self._owner, {name: bounded[name] for name in _KINDS if name not in self._unkept})
        return bounded is not values

    def _known(self, column: str, default: float = 0) -> np.ndarray:
        """A stored column, for each of the batch's pairs of user and value."""
        values = np.full(len(self._pair_user), default, self._stored[column].dtype)
        values[self._stored_pair] = self._stored[column][self._again]
        return values


def _no_values() -> Frame:
    return {name: np.zeros(0, kind) for name, kind in _KINDS.items()}


def _sums(place: np.ndarray, values: np.ndarray, places: int) -> np.ndarray:
    """`np.bincount`, exact for large whole numbers."""
    sums = np.zeros(places, np.int64)
    np.add.at(sums, place, values)
    return sums


def _before_period(runs: Runs, values: np.ndarray, period: np.ndarray) -> np.ndarray:
    before, periods = runs.sum_before(values), Runs.of(runs.of_row, period)
    return before if len(periods.starts) == len(values) else before[periods.starts[periods.of_row]]


def _bounded(values: Frame) -> Frame:
    if len(values["user"]) <= MAX_VALUES or np.unique(values["user"], return_counts=True)[1].max() <= MAX_VALUES:
        return values
    order = np.lexsort((values["value"], -values["last"], values["user"]))
    return take(values, order[Runs.of(values["user"][order]).rank < MAX_VALUES])
