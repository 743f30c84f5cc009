"""`cases`: the queue of cases in scored rows, and each one's members."""

from __future__ import annotations

from argparse import Namespace

from ueba.cli import inputs
from ueba.cli.arguments import Subparsers, add_command, add_options, option_values
from ueba.errors import InputError
from ueba.notes import Notes
from ueba.options import TEXT, Option

OPTIONS = (Option("case", TEXT, "List the members of the case with this id."), inputs.LIMIT)


def register(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "cases", "List the cases in scored rows, or the members of one.", show)
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    parser = add_command(actions, "list", "List the cases, worst first.", show)
    inputs.add_rows(parser, "scored rows")
    add_options(parser, OPTIONS)


def show(arguments: Namespace, notes: Notes) -> None:
    from ueba.cli.queue import Queue

    settings = option_values(arguments, OPTIONS)
    queue = Queue(inputs.read_explained(arguments.inputs, notes))
    notes.progress("")
    if not settings["case"]:
        queue.print(settings["limit"])
    elif found := [case for case in queue.cases if case.id == settings["case"]]:
        queue.print_members(found[0], settings["limit"])
    else:
        raise InputError(f"The rows have no alert of the case {settings['case']!r}; leave out --case to list theirs.")
