"""The cases among explained rows, worst first, and the ways of showing them."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from ueba.alerts.listing import Listed, list_cases
from ueba.arrays.columns import numbers, texts
from ueba.cli import inputs
from ueba.cli.arguments import option_values
from ueba.cli.tables import print_table
from ueba.cli.wording import counted, date, moment
from ueba.evaluation.days import dates_of, times_of
from ueba.notes import Notes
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

    def __init__(self, explained: pa.Table, planted: Planted | None = None) -> None:
        self.rows, self.planted, self.cases = explained, planted, list_cases(explained)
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

    def print(self, limit: int) -> None:
        if not self:
            print(self.summary)
            return
        cases = self.cases[:limit]
        lines = [
            [f"{case.severity} {case.score:.2f}", people(case, lead), lead.when, f"{_why(lead)} (case {case.id})"]
            for case, lead in zip(cases, self.at([case.lead for case in cases]))
        ]
        print_table(["Severity", "Who", "When", "Why"], lines, self.summary)
        if len(self.cases) > limit:
            print(f"{len(self.cases) - limit:,} more not shown; raise --limit to see them.")

    def print_members(self, case: Listed, limit: int) -> None:
        size = f"{counted(len(case.rows), 'row')} of {counted(len(case.users), 'user')}"
        self.print_rows(self.at(case.rows[:limit]), f"Case {case.id}: {case.severity}, {size}.")
        if len(case.rows) > limit:
            print(f"{len(case.rows) - limit:,} more not shown; raise --limit to see them.")

    @staticmethod
    def print_rows(rows: Sequence[Alert], title: str | None = None) -> None:
        lines = [[f"{row.score:.2f}", row.user, row.when, row.text("ueba_change"), _why(row)] for row in rows]
        if lines:
            print_table(["Score", "User", "When", "Alerted as it", "Why"], lines, title)


def people(case: Listed, lead: Alert) -> str:
    return lead.user + (f" and {len(case.users) - 1:,} more" if len(case.users) > 1 else "")


def _why(alert: Alert) -> str:
    return (f"[{alert.planted}] " if alert.planted else "") + alert.text("ueba_reason")


def present(
    explained: pa.Table, history: pa.Table, arguments: Namespace, notes: Notes, planted: Planted | None = None
) -> Queue:
    """Writes the rows and the report that were asked for, and prints the alerts. `history` has rows to plot."""
    queue = Queue(explained, planted)
    if arguments.out:
        inputs.write_rows(explained, arguments.out, notes)
    if arguments.report:
        from ueba.cli.pages.alerts import write_report

        notes.progress(f"Writing {arguments.report}")
        write_report(arguments.report, queue, history, notes)
    notes.progress("")
    if arguments.out != "-":
        queue.print(option_values(arguments, [inputs.LIMIT])["limit"])
    return queue
