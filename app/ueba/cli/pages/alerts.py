"""The report of a run: the queue, and each alerted user's reasons and history."""

from __future__ import annotations

from typing import NamedTuple

import pyarrow as pa

from ueba.cli.pages.charts import Chart
from ueba.cli.pages.history import HistoryPlots
from ueba.cli.pages.page import write_page
from ueba.cli.queue import Alert, Queue
from ueba.notes import Notes

MOST_ALERTS = 1000


class Case(NamedTuple):
    alerts: list[Alert]  # of one user, worst first
    charts: list[Chart]


def write_report(path: str, queue: Queue, history: pa.Table, notes: Notes) -> None:
    alerts = queue.worst(MOST_ALERTS)
    by_user: dict[str, list[Alert]] = {}
    for alert in alerts:
        by_user.setdefault(alert.user, []).append(alert)
    plots = HistoryPlots(queue.rows, history, list(by_user))
    cases = [Case(own, plots.of(own)) for own in by_user.values()]
    write_page(path, "alerts.html", "Alerts", queue.summary, notes, queue=queue, alerts=alerts, cases=cases)
