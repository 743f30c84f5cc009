"""All that is told of a case, for the console, the report of a run, and the page for a ticket."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa

from ueba.alerts.listing import Listed
from ueba.console.charts import Chart
from ueba.console.history import HistoryPlots
from ueba.console.pages import write_page
from ueba.console.queue import Alert, Queue, people
from ueba.evaluation.ranking import rank_by_risk
from ueba.events.declarations import Declarations
from ueba.explain.story import Story, story_of
from ueba.notes import Notes

MOST_CASES, MOST_ROWS = 1000, 200


class CaseFile(NamedTuple):
    """Its `alerts` are in order of time, and its `members` are its rows, worst first."""

    case: Listed
    who: str
    lead: Alert
    story: Story
    alerts: list[Alert]
    members: list[Alert]
    charts: list[Chart]


def case_files(
    queue: Queue,
    cases: Sequence[Listed],
    history: pa.Table | None,
    declared: Declarations,
    scored: pa.Table | None = None,
) -> Iterator[CaseFile]:
    """`history` has the feature rows to plot, if they are at hand. `scored` is for a queue that lacks ordinary rows."""
    leads = queue.at([case.lead for case in cases])
    plots = HistoryPlots(queue.rows if scored is None else scored, history, [lead.user for lead in leads])
    for case, lead in zip(cases, leads):
        alerts = sorted(queue.at(case.alerts[:MOST_ROWS]), key=lambda alert: alert.time)
        charts = plots.of(lead.user, [lead, *(alert for alert in alerts if alert.user == lead.user)])
        story = story_of(queue.rows, case, declared, queue.cases)
        yield CaseFile(case, people(case, lead), lead, story, alerts, queue.at(case.rows[:MOST_ROWS]), charts)


def write_report(path: str, queue: Queue, history: pa.Table, declared: Declarations, notes: Notes) -> None:
    files = list(case_files(queue, queue.cases[:MOST_CASES], history, declared))
    ranking = rank_by_risk(queue.rows).to_pylist() if files and {"_time", "user"} <= {*queue.rows.column_names} else []
    risks = {row["user"]: row["risk"] for row in ranking}
    numbers: dict[str, list[int]] = {}
    for number, file in enumerate(files, 1):
        for user in dict.fromkeys(alert.user for alert in file.alerts):
            numbers.setdefault(user, []).append(number)
    users = dict(sorted(numbers.items(), key=lambda each: -risks.get(each[0], 0)))
    groups = sorted({file.lead.text("group") for file in files} - {""})
    write_page(path, "report.html", notes, queue=queue, files=files, risks=risks, users=users, groups=groups)
