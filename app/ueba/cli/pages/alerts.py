"""The report of a run: the queue, and each case's reasons, members and history."""

from __future__ import annotations

from typing import NamedTuple

import pyarrow as pa

from ueba.alerts.listing import Listed
from ueba.cli.pages.charts import Chart
from ueba.cli.pages.history import HistoryPlots
from ueba.cli.pages.page import write_page
from ueba.console.queue import Alert, Queue, people
from ueba.notes import Notes

MOST_CASES, MOST_ROWS = 1000, 200


class Shown(NamedTuple):
    case: Listed
    who: str
    lead: Alert
    alerts: list[Alert]
    members: list[Alert]
    charts: list[Chart]


def write_report(path: str, queue: Queue, history: pa.Table, notes: Notes) -> None:
    cases = queue.cases[:MOST_CASES]
    leads, shown = queue.at([case.lead for case in cases]), []
    plots = HistoryPlots(queue.rows, history, [lead.user for lead in leads])
    for case, lead in zip(cases, leads):
        alerts = sorted(queue.at(case.alerts[:MOST_ROWS]), key=lambda alert: alert.time)
        charts = plots.of([lead, *(alert for alert in alerts if alert.user == lead.user)])
        shown.append(Shown(case, people(case, lead), lead, alerts, queue.at(case.rows[:MOST_ROWS]), charts))
    write_page(path, "alerts.html", "Cases", queue.summary, notes, queue=queue, cases=shown)
