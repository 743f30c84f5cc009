"""The alerts among explained rows, worst first, and the ways of showing them."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from ueba.arrays.columns import numbers, texts
from ueba.cli import inputs
from ueba.cli.arguments import option_values
from ueba.cli.tables import print_table
from ueba.cli.wording import counted, date, moment
from ueba.evaluation.days import times_of
from ueba.notes import Notes
from ueba.options import DAY

Planted = Mapping[tuple[str, str], str]  # what a simulation put at a user and ISO day


@dataclass(frozen=True)
class Alert:
    rank: int
    user: str
    time: float
    score: float
    row: dict[str, Any]
    planted: str

    @property
    def when(self) -> str:
        return moment(self.time)

    @property
    def contributors(self) -> list[tuple[Any, ...]]:
        """Each one's feature, observed and expected values, share, and comparison with peers."""
        fields = ("feature", "observed", "expected", "share", "peers")
        return list(zip(*(self.row[f"ueba_{field}"] or [] for field in fields)))

    def text(self, field: str) -> str:
        return str(self.row.get(field) or "")


class Queue:
    def __init__(self, explained: pa.Table, planted: Planted | None = None) -> None:
        self.rows, self.planted = explained, planted
        self.times, self.scores = times_of(explained), numbers(explained, "ueba_score")
        self.alerted = numbers(explained, "ueba_alert") == 1
        places = np.flatnonzero(self.alerted)
        self._ranked = places[np.argsort(-self.scores[places], kind="stable")]

    def __len__(self) -> int:
        return len(self._ranked)

    def worst(self, limit: int) -> list[Alert]:
        places = self._ranked[:limit]
        alerts = []
        for rank, (place, row) in enumerate(zip(places, self.rows.take(places).to_pylist()), 1):
            user, time = str(row.get("user") or ""), float(self.times[place])
            planted = (self.planted or {}).get((user, date(time)), "")
            alerts.append(Alert(rank, user, time, float(self.scores[place]), row, planted))
        return alerts

    @property
    def summary(self) -> str:
        users = len(texts(self.rows, "user").unique())
        sentence = f"{counted(len(self), 'alert')} among {counted(len(self.rows), 'row')} of {counted(users, 'user')}"
        if np.isfinite(self.times).any():
            first, last = np.nanmin(self.times), np.nanmax(self.times)
            sentence += f" on {date(first)}" if first // DAY == last // DAY else f", {date(first)} to {date(last)}"
        return sentence + ("." if self.planted is None else ". The company is simulated.")

    def print(self, limit: int) -> None:
        if not self:
            print(self.summary)
            return
        headers = ["#", "Score", "User", "When (UTC)", "Why"]
        rows = [[alert.rank, f"{alert.score:.3f}", alert.user, alert.when, _why(alert)] for alert in self.worst(limit)]
        print_table(headers, rows, self.summary)
        if len(self) > limit:
            print(f"{len(self) - limit:,} more not shown; raise --limit to see them.")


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
