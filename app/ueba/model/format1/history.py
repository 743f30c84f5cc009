"""Converts users' state of format 1 into today's frames."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ueba.arrays.frames import Frame, lookup, take
from ueba.arrays.hashing import hashed, uncombined
from ueba.arrays.runs import Runs
from ueba.baselines.history import ACCOUNTS, History
from ueba.baselines.prevalence import Prevalence
from ueba.baselines.state import ALERTS
from ueba.baselines.values import HALF_LIFE_DAYS, weight_unit
from ueba.options import DAY
from ueba.signals.observer import TIMES, TRENDS
from ueba.signals.operators import hours
from ueba.signals.operators.published import TOTALS
from ueba.signals.signal import SignalSet

_WEIGHT_STEPS = 16
_UNKNOWN_TIMES = -(1 << 30)
_MOST_USES = 32  # that are made up for one user and value, from its first and last
_FADED_DAYS = HALF_LIFE_DAYS / np.log(2)  # that an endless history counts as


def is_format1(history: History) -> bool:
    return "people" in history.frames


def hours_in(masks: np.ndarray) -> np.ndarray:
    """(masks, slots), from bits for working hours. Format 1 did not tell weekends apart, so they stay as usual."""
    working = masks[:, None] >> np.arange(24) & 1
    return np.hstack([working * 5 / 7, working * 2 / 7])


@dataclass
class Converter:
    """`source` is each signal's old column, or -1. `census` is the old model's."""

    signals: SignalSet
    source: np.ndarray
    census: Mapping[str, np.ndarray]
    keeps_sequence: bool

    def __call__(self, old: History) -> History:
        people, cells = (
            take(each, np.argsort(each["user"], kind="stable"))
            for each in map(old.frames.get, ("people", "cells"))
            if each
        )
        users, by_user = (
            people["user"],
            Runs(np.bincount(people["user"].searchsorted(cells["user"]), minlength=len(people["user"]))),
        )
        days = people["days"] + by_user.lengths
        last_day = by_user.reduce(np.maximum, cells["day"].astype(float), -np.inf)
        long, trending = self.signals.by_memory["long"], self.signals.trending
        times = self._columns(people["times"], np.arange(len(self.signals)), _UNKNOWN_TIMES)
        carried = {
            "sums.long": self._sums(people["learned"], long),
            "folded.long": people["days"][:, None],
            TIMES: np.column_stack([times, people["times"][:, -1]]),
            TRENDS: np.hstack([self._columns(half, trending) for half in np.split(people["drift"], 2, axis=1)]),
            TOTALS: people["totals"],
            **({"sequence": people["carried"]} if self.keeps_sequence else {}),
        }
        frames = {
            ACCOUNTS: {"user": users, "closed": people["closed"], "days": days, "last_day": last_day},
            ALERTS: old.frames[ALERTS],
            "days.long": {**cells, "sums": self._sums(cells["sums"], long)},
            hours.OWNER: self._hours(people, days),
            **{owner: {"user": users, "state": state} for owner, state in carried.items()},
        }
        for field in self.signals.fields:
            values = values_of(old, field)
            age = days[users.searchsorted(values["user"])]
            uses = values["weight"] / _WEIGHT_STEPS * np.minimum(_FADED_DAYS / np.maximum(age, 1), 1)
            frames[f"values.{field}"] = _weighed(values, uses, age)
        return History(frames, old.rows)

    def _columns(self, old: np.ndarray, columns: np.ndarray, default: float = 0) -> np.ndarray:
        return np.where(self.source[columns] >= 0, old[:, self.source[columns]], default).astype(old.dtype)

    def _sums(self, old: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return np.hstack([old[:, :1], *(self._columns(third, columns) for third in np.split(old[:, 1:], 3, axis=1))])

    def _hours(self, people: Frame, days: np.ndarray) -> Frame:
        shares = hours_in(lookup(self.census["user"], self.census["hours"], people["user"]))
        user, slot = np.nonzero(shares)
        first = people["first"][user]
        values = {"user": people["user"][user], "value": slot.astype(np.uint64), "first": first, "last": first}
        return _weighed(values, shares[user, slot] * np.minimum(days[user], _FADED_DAYS), days[user])


def values_of(old: History, field: str) -> Frame:
    """Each user's values of a field. Format 1 kept one hash of the user and the value, which can be undone."""
    things = old.frames["things"]
    things = take(things, things["field"] == hashed([field]).astype(np.uint16)[0])
    kept = {name: things[name] for name in ("user", "first", "last", "weight")}
    return {**kept, "value": uncombined(things["user"], things["pair"])}


def prevalence_of(values: Frame) -> Prevalence:
    """Takes each user's uses of a value to have been evenly spread from their first to their last."""
    first, last = values["first"] // DAY, values["last"] // DAY
    count = np.clip(values["weight"] // _WEIGHT_STEPS, 1, last - first + 1)
    uses = Runs(np.minimum(count, _MOST_USES).astype(np.int64))
    gap = (last - first) / np.maximum(count - 1, 1)
    day = np.rint(last[uses.of_row] - gap[uses.of_row] * uses.rank)
    return Prevalence.of_uses(values["value"][uses.of_row], day, values["user"][uses.of_row])


def _weighed(values: Frame, uses: np.ndarray, age: np.ndarray) -> Frame:
    weight = np.rint(uses * weight_unit(age)).astype(np.int64)
    return {**values, "weight": weight, "latest": np.zeros_like(weight)}
