"""`cases`: the queue of cases in scored rows, each one's story, and the work on them."""

from __future__ import annotations

from argparse import Namespace
from dataclasses import replace
from typing import TYPE_CHECKING

from ueba.alerts.casework_options import CASE, CASE_ID, FILTERS, UPDATE
from ueba.api.progress import printable
from ueba.cli import inputs
from ueba.cli.arguments import Subparsers, add_command, add_options, option_values
from ueba.cli.feedback import WHO, who
from ueba.cli.tables import print_table
from ueba.console.wording import moment
from ueba.errors import InputError
from ueba.notes import Notes
from ueba.options import SIGNALS, TEXT, Option

if TYPE_CHECKING:
    from ueba.alerts.casework import CaseState, Casework
    from ueba.console.queue import Queue

LIST = (Option("case", TEXT, "List the members of the case with this id."), *FILTERS, inputs.LIMIT)
SHOW = (replace(CASE, kind=TEXT), SIGNALS, inputs.LIMIT)


def register(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "cases", "List cases, read one, hand it over or close it.", listed)
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    for name, text, run, options in (
        ("list", "List the cases, worst first, with their status and owner.", listed, LIST),
        ("show", "Tell one case's story and its history.", show, SHOW),
        ("summary", "Sum up the cases, their outcomes, the time to close and the noisiest signals.", summary, ()),
    ):
        parser = add_command(actions, name, text, run)
        inputs.add_rows(parser, "scored rows")
        add_options(parser, options)
        if run is show:
            parser.add_argument("--report", metavar="FILE.html", help="Also write it as one page, for a ticket.")
    parser = add_command(actions, "update", "Change a case's status or owner, or add a note.", update)
    parser.add_argument("id", metavar="ID", help="As `ueba cases list` shows it.")
    add_options(parser, [*UPDATE, WHO])


def listed(arguments: Namespace, notes: Notes) -> None:
    from ueba.alerts.listing import matching
    from ueba.cli.queue import print_cases, print_members

    settings = option_values(arguments, LIST)
    queue = _queue(arguments, notes)
    if settings["case"]:
        case = queue.case(settings["case"])
        print_members(queue, case, settings["limit"])
        _print_work(case.id, case.state)
    else:
        print_cases(queue, matching(queue.cases, **option_values(arguments, FILTERS)), settings["limit"], True)


def show(arguments: Namespace, notes: Notes) -> None:
    from ueba.cli.queue import declarations, print_members
    from ueba.console.pages import write_page
    from ueba.console.report import case_files

    settings = option_values(arguments, SHOW)
    inputs.check_arguments(arguments)
    queue = _queue(arguments, notes)
    case = queue.case(settings["case"])
    (file,) = case_files(queue, [case], queue.rows, declarations(arguments))
    if arguments.report:
        write_page(arguments.report, "ticket.html", notes, file=file)
    print_table(["Case", case.id], file.story.parts())
    print()
    print_members(queue, case, settings["limit"])
    _print_work(case.id, case.state)


def summary(arguments: Namespace, notes: Notes) -> None:
    from ueba.alerts.summary import summarise
    from ueba.console.figures import tables_of

    queue = _queue(arguments, notes)
    print(queue.summary)
    for title, headers, lines in tables_of(summarise(queue.rows, queue.cases)):
        print()
        print_table(headers, lines, title)


def update(arguments: Namespace, notes: Notes) -> None:
    try:
        case = CASE_ID.parse(arguments.id.strip())
    except ValueError:
        raise InputError(f"There is no case {arguments.id!r}; give an id that `ueba cases list` shows.") from None
    _print_work(case, _casework().update(case, who(arguments), **option_values(arguments, UPDATE)))


def _print_work(case: str, state: CaseState) -> None:
    print(printable(f"Case {case} is {state.status}, and {state.owner or 'nobody'} owns it."))
    if state.history:
        lines = [[moment(each.when), each.who, each.words, each.notes] for each in state.history]
        print_table(["When (UTC)", "Who", "Did", "Notes"], lines)


def _queue(arguments: Namespace, notes: Notes) -> Queue:
    from ueba.console.queue import Queue

    queue = Queue(inputs.read_explained(arguments.inputs, notes), _casework().states())
    notes.progress("")
    return queue


def _casework() -> Casework:
    from ueba.alerts.casework import Casework
    from ueba.store.locations import default_store

    return Casework(default_store())
