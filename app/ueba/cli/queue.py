"""The queue of cases, in the terminal."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence

import pyarrow as pa

from ueba.alerts.listing import Listed
from ueba.cli import inputs
from ueba.cli.arguments import option_values
from ueba.cli.tables import print_table
from ueba.console.queue import Alert, Planted, Queue, people
from ueba.console.wording import counted
from ueba.events.declarations import Declarations, read_declarations
from ueba.notes import Notes


def print_cases(queue: Queue, cases: Sequence[Listed], limit: int, with_work: bool = False) -> None:
    if not cases:
        print(queue.summary + " None of them matches." * bool(queue))
        return
    lines = []
    for case, lead in zip(cases, queue.at([case.lead for case in cases[:limit]])):
        facts = [f"{case.severity} {case.score:.2f}", people(case, lead), lead.when]
        note = "".join(f" Note: {each}" for each in case.state.notes[-1:])
        work = [case.id, *facts, case.state.status, case.state.owner, _why(lead) + note]
        lines.append(work if with_work else [*facts, f"{_why(lead)} (case {case.id})"])
    headers = ["Severity", "Who", "When"]
    print_table(["Case", *headers, "Status", "Owner", "Why"] if with_work else [*headers, "Why"], lines, queue.summary)
    _print_rest(len(cases) - limit)


def print_members(queue: Queue, case: Listed, limit: int) -> None:
    size = f"{counted(len(case.rows), 'row')} of {counted(len(case.users), 'user')}"
    print_rows(queue.at(case.rows[:limit]), f"Case {case.id}: {case.severity}, {size}.")
    _print_rest(len(case.rows) - limit)


def print_rows(rows: Sequence[Alert], title: str | None = None) -> None:
    lines = [[f"{row.score:.2f}", row.user, row.when, row.text("ueba_change"), _why(row)] for row in rows]
    if lines:
        print_table(["Score", "User", "When", "Alerted as it", "Why"], lines, title)


def _print_rest(count: int) -> None:
    if count > 0:
        print(f"{count:,} more not shown; raise --limit to see them.")


def _why(alert: Alert) -> str:
    return (f"[{alert.planted}] " if alert.planted else "") + alert.text("ueba_reason")


def declarations(arguments: Namespace) -> Declarations:
    """With the site's own names for techniques and activities, if the command was given its signals."""
    signals = getattr(arguments, "signals", None)
    return Declarations(read_declarations(signals) if signals else ())


def present(
    explained: pa.Table, history: pa.Table, arguments: Namespace, notes: Notes, planted: Planted | None = None
) -> Queue:
    """Writes the rows and the report that were asked for, and prints the alerts. `history` has rows to plot."""
    queue = Queue(explained, planted=planted)
    if arguments.out:
        inputs.write_rows(explained, arguments.out, notes)
    if arguments.report:
        from ueba.console.report import write_report

        notes.progress(f"Writing {arguments.report}")
        write_report(arguments.report, queue, history, declarations(arguments), notes)
    notes.progress("")
    if arguments.out != "-":
        print_cases(queue, queue.cases, option_values(arguments, [inputs.LIMIT])["limit"])
    return queue
