"""Attacks planted in real people's logs, out of events that really happened. The product never sees this code."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from ueba.options import DAY

KINDS = ("takeover", "swap", "surge", "creep")
USER_DAYS_PER_ATTACK, MOST_ATTACKS = 60, 120
SETTLED_DAYS, APART_DAYS, CREEP_DAYS = 10, 45, 21


class Planted(NamedTuple):
    events: pd.DataFrame
    labels: pd.DataFrame  # as `ueba evaluate` reads them


class Log:
    def __init__(self, events: pd.DataFrame, start: float, seed: int) -> None:
        self._events, self._random = events.assign(day=events["_time"] // DAY), np.random.default_rng(seed)
        self._places = self._events.groupby(["user", "day"]).indices
        self._days = self._events.groupby(["user", "day"]).size().rename("events").reset_index()
        self._first = start // DAY

    def with_attacks(self) -> Planted:
        days, added, gone, labels = self._days, [], [], []
        later = days["day"].between(self._first, days["day"].max() - 3)
        openings = days[later & (days.groupby("user").cumcount() >= SETTLED_DAYS)]
        # Every user is as likely a victim, however many days they have.
        weights = 1 / openings.groupby("user")["day"].transform("size")
        wanted, taken = min(later.sum() // USER_DAYS_PER_ATTACK, MOST_ATTACKS), []
        for user, first, size in openings.iloc[np.argsort(self._random.exponential(1 / weights))].itertuples(False):
            if len(taken) == wanted:
                break
            kind = KINDS[len(taken) % len(KINDS)]
            others = days[(days["day"] == first) & (days["user"] != user) & (days["events"] >= 3)]
            others = others[others["events"].between(size / 2, size * 2)] if kind == "swap" else others
            if others.empty or any(name == user and abs(day - first) < APART_DAYS for name, day in taken):
                continue
            other, length = self._random.choice(others["user"]), self._random.integers(1, 4)
            for day in range(int(first), int(first) + (CREEP_DAYS if kind == "creep" else length)):
                if kind in ("surge", "creep"):
                    added.append(
                        self._repeats(user, first, day, self._random.integers(4, 10) if kind == "surge" else 1)
                    )
                else:
                    added.append(self._on(other, day).assign(user=user))
                    gone += list(self._on(user, day).index) if kind == "swap" and len(added[-1]) else []
                labels.append((user, str(np.datetime64(day, "D")), f"{kind}-{len(taken)}"))
            taken.append((user, first))
        events = pd.concat([self._events.drop(index=gone), *filter(len, added)]).drop(columns="day")
        return Planted(events, pd.DataFrame(labels, columns=["user", "day", "incident"]))

    def _on(self, user: str, day: float) -> pd.DataFrame:
        return self._events.iloc[self._places.get((user, day), [])]

    def _repeats(self, user: str, before: float, day: int, count: int) -> pd.DataFrame:
        """Some of the user's earlier days, done again at the times of this day's own events."""
        if (own := self._on(user, day)).empty:
            return own
        earlier = self._days[(self._days["user"] == user) & (self._days["day"] < before)]["day"].tail(60)
        again = pd.concat(self._on(user, each) for each in self._random.choice(earlier, count, replace=False))
        moment, moments = pd.factorize(again["_time"])
        times = self._random.choice(own["_time"], len(moments)) + self._random.integers(1800, size=len(moments))
        again = again.assign(_time=np.minimum(times, (day + 1) * DAY - 1)[moment])
        return again.assign(country=own["country"].iloc[0]) if "country" in own else again
