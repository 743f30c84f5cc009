"""The cases among explained rows, worst first, with the work done on them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from ueba.alerts.casework import CaseState
from ueba.alerts.listing import Listed, list_cases, with_states
from ueba.arrays.columns import numbers, texts
from ueba.console.wording import counted, date, moment
from ueba.errors import InputError
from ueba.evaluation.days import dates_of, times_of
from ueba.options import DAY

Planted = Mapping[tuple[str, str], str]  # what a simulation put at a user and ISO day


@dataclass(frozen=True)
class Alert:
    user: str
    time: float
    date: float
    score: float
    row: dict[str, Any]
    planted: str

    @property
    def when(self) -> str:
        """A day's window is named by the user's own date, and anything else by its time in UTC."""
        return date(self.date) if self.text("span").partition(".")[0] == str(DAY) else moment(self.time)

    @property
    def contributors(self) -> list[tuple[Any, ...]]:
        """Each one's feature, observed and expected values, share, and comparison with peers."""
        fields = ("feature", "observed", "expected", "share", "peers")
        return list(zip(*(self.row[f"ueba_{field}"] or [] for field in fields)))

    def text(self, field: str) -> str:
        return str(self.row.get(field) or "")


class Queue:
    """Its length is its number of alerts."""

    def __init__(
        self, explained: pa.Table, states: Mapping[str, CaseState] | None = None, planted: Planted | None = None
    ) -> None:
        self.rows, self.planted, self.cases = explained, planted, with_states(list_cases(explained), states or {})
        self._times, self._dates, self._scores = (
            times_of(explained),
            dates_of(explained),
            numbers(explained, "ueba_score"),
        )

    def __len__(self) -> int:
        return sum(len(case.alerts) for case in self.cases)

    def worst(self, limit: int) -> list[Alert]:
        places = (place for case in self.cases for place in case.alerts)
        return self.at(sorted(places, key=lambda place: -self._scores[place])[:limit])

    def at(self, places: Sequence[int]) -> list[Alert]:
        alerts = []
        for place, row in zip(places, self.rows.take(np.array(places, int)).to_pylist()):
            user, day = str(row.get("user") or ""), float(self._dates[place])
            planted = (self.planted or {}).get((user, date(day)), "")
            alerts.append(Alert(user, float(self._times[place]), day, float(self._scores[place]), row, planted))
        return alerts

    @property
    def summary(self) -> str:
        users = len(texts(self.rows, "user").unique())
        found = f"{counted(len(self), 'alert')}" + (f" in {counted(len(self.cases), 'case')}" if self else "")
        sentence = f"{found} among {counted(len(self.rows), 'row')} of {counted(users, 'user')}"
        if np.isfinite(self._dates).any():
            first, last = np.nanmin(self._dates), np.nanmax(self._dates)
            sentence += f" on {date(first)}" if first == last else f", {date(first)} to {date(last)}"
        return sentence + ("." if self.planted is None else ". The company is simulated.")

    def given(self, states: Mapping[str, CaseState]) -> Queue:
        """The same rows with the latest work on them. This one must have been made without any."""
        queue = copy(self)
        queue.cases = with_states(self.cases, states)
        return queue

    def case(self, id: str) -> Listed:
        for case in self.cases:
            if case.id == id:
                return case
        raise InputError(f"The rows have no alert of the case {id!r}; list the cases to see their ids.")


def people(case: Listed, lead: Alert) -> str:
    return lead.user + (f" and {len(case.users) - 1:,} more" if len(case.users) > 1 else "")
