"""The report of a run: the queue, and each alerted user's reasons and history."""

from __future__ import annotations

from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.cli.pages.charts import Axis, Chart, calendar, from_zero
from ueba.cli.pages.page import write_page
from ueba.cli.queue import Alert, Queue
from ueba.columns import numbers, texts
from ueba.notes import Notes
from ueba.options import DAY

MOST_ALERTS = 1000
SCORE_AXIS = Axis(0, 1, [(0, "0"), (0.7, "0.70"), (0.85, "0.85"), (1, "1")])


class Case(NamedTuple):
    alerts: list[Alert]  # of one user, worst first
    charts: list[Chart]


def write_report(path: str, queue: Queue, history: pa.Table, notes: Notes) -> None:
    alerts = queue.worst(MOST_ALERTS)
    by_user: dict[str, list[Alert]] = {}
    for alert in alerts:
        by_user.setdefault(alert.user, []).append(alert)
    plots = _Plots(queue, history, list(by_user))
    cases = [Case(own, plots.of(own)) for own in by_user.values()]
    write_page(path, "alerts.html", "Alerts", queue.summary, notes, queue=queue, alerts=alerts, cases=cases)


class _Plots:
    def __init__(self, queue: Queue, history: pa.Table, users: list[str]) -> None:
        def of_users(rows: pa.Table) -> pa.Table:
            return rows.filter(pc.is_in(texts(rows, "user"), pa.array(users, pa.large_string())))

        self._scored, self._history = of_users(queue.rows.select(["_time", "user", "ueba_score"])), of_users(history)

    def of(self, alerts: list[Alert]) -> list[Chart]:
        """The user's scores, and the first contributor of their worst alert that is a numeric field of the rows."""
        user = alerts[0].user
        scored, history = (rows.filter(pc.equal(texts(rows, "user"), user)) for rows in (self._scored, self._history))
        alerted = np.array([alert.time // DAY * DAY for alert in alerts])
        charts = [_daily_chart(scored, "ueba_score", alerted)]
        numeric = (name for name in alerts[0].values("ueba_feature") if (numbers(history, name) > 0).any())
        return charts + [_daily_chart(history, name, alerted) for name in islice(numeric, 1)]


def _daily_chart(rows: pa.Table, field: str, alerted: np.ndarray) -> Chart:
    times, values = numbers(rows, "_time"), numbers(rows, field)
    known = np.isfinite(times)
    days, day = np.unique(times[known] // DAY * DAY, return_inverse=True)
    highest = np.zeros(len(days))
    np.fmax.at(highest, day, values[known])
    title, y = ("Score", SCORE_AXIS) if field == "ueba_score" else (field, from_zero(highest.max()))
    chart = Chart(title + (", the highest of each day" if len(days) < len(day) else ""), calendar(days[0], days[-1]), y)
    marked = np.isin(days, alerted)
    chart.bars(days[~marked], highest[~marked], DAY, "plain")
    chart.bars(days[marked], highest[marked], DAY, "alerted", least_width=2.5)
    return chart
