"""`ueba inspect`: what was understood of some events, and what was not."""

from __future__ import annotations

from argparse import Namespace

from ueba.cli.arguments import Subparsers, add_command, add_options, option_values
from ueba.cli.inputs import add_output, check_arguments, read_events, write_rows
from ueba.cli.tables import print_table
from ueba.events.options import SITE_OPTIONS
from ueba.notes import Notes

_SECTIONS = [
    (
        ("recognised", "unattributed", "dropped"),
        {"source": "Source", "outcome": "Outcome", "rows": "Rows", "reason": "Because", "example": "Example"},
    ),
    (("found",), {"reason": "Activity", "rows": "Events", "example": "A user"}),
    (("fed",), {"example": "Signals that these sources feed"}),
    (("not fed",), {"example": "Signals that they do not", "reason": "For lack of"}),
    (("no data",), {"example": "Features with no data", "reason": "Because"}),
]


def register(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "inspect", "Say which events are understood, which are not, and why.", run)
    parser.add_argument("inputs", nargs="+", metavar="EVENTS", help="Files or folders of events; - is standard input.")
    add_options(parser, SITE_OPTIONS)
    add_output(parser, "the table in place of printing it")


def run(arguments: Namespace, notes: Notes) -> None:
    from ueba.events.site import Site
    from ueba.features.inspection import Inspection

    check_arguments(arguments)
    inspection = Inspection(Site.from_files(**option_values(arguments, SITE_OPTIONS)), notes)
    for batch in read_events(arguments.inputs, notes):
        inspection.add(batch)
    table = inspection.finish()
    notes.progress("")
    if arguments.out:
        write_rows(table, arguments.out, notes)
        return
    rows = table.to_pylist()
    for outcomes, headers in _SECTIONS:
        if cells := [[row[name] for name in headers] for row in rows if row["outcome"] in outcomes]:
            print_table(list(headers.values()), cells)
            print()
