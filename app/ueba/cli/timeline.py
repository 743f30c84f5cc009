"""`timeline`: a user's or a case's events in order, with the unusual steps marked."""

from __future__ import annotations

import shutil
import sys
import textwrap
from argparse import Namespace
from datetime import datetime
from typing import TYPE_CHECKING

from ueba.api.progress import printable
from ueba.cli import inputs
from ueba.cli.arguments import Subparsers, add_command, add_options, option_values
from ueba.cli.feedback import WHO, who
from ueba.cli.tables import PIPED_WIDTH
from ueba.console.wording import counted
from ueba.errors import OptionError
from ueba.events.options import SITE_OPTIONS
from ueba.notes import Notes
from ueba.timeline.options import DAYS, TIMELINE

if TYPE_CHECKING:
    from ueba.timeline.steps import Timeline

_MARGIN = " " * 21


def register(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "timeline", "Show a user's or a case's events, and what is unusual.", show)
    parser.add_argument("inputs", nargs="+", metavar="EVENTS", help="Files or folders of events; - is standard input.")
    add_options(parser, TIMELINE)
    parser.add_argument("--rows", metavar="ROWS", help="Scored rows, whose marks are shown. A case needs them.")
    add_options(parser, [WHO, *SITE_OPTIONS])
    inputs.add_output(parser, "a row for each step, in place of printing them")


def show(arguments: Namespace, notes: Notes) -> None:
    from ueba.events.site import Site
    from ueba.privacy import Audit, row_name
    from ueba.timeline import case_timeline, period_of, timeline

    settings = option_values(arguments, TIMELINE)
    model, user, case, at, days = (settings[name] for name in ("model", "user", "case", "at", "days"))
    if bool(user) == bool(case):
        raise OptionError("A timeline is of one user or one case; give either --user or --case.")
    if case and (at or days or not arguments.rows):
        raise OptionError("A case's members and days are in its scored rows; give --rows, and no --at or --days.")
    inputs.check_arguments(Namespace(**{**vars(arguments), "inputs": [*arguments.inputs, arguments.rows or "-"]}))
    engine, site = inputs.engine(notes, model), Site.from_files(**option_values(arguments, SITE_OPTIONS))
    scored = inputs.read_rows([arguments.rows], notes, arguments.signals) if arguments.rows else None
    Audit(engine.store).record(who(arguments), "timeline", case or row_name(engine.store, user, site), settings["why"])
    given = engine, model, inputs.read_events(arguments.inputs, notes), site
    view = {"signal": settings["signal"], "fold": settings["fold"] == "runs"}
    if case:
        found = case_timeline(*given, scored, case, **view)
    else:
        period = period_of(site, user, at, days or 1) if at else (None, None)
        found = timeline(*given, user, *period, days=days or DAYS, scored=scored, **view)
    notes.progress("")
    if arguments.out:
        inputs.write_rows(found.table(), arguments.out, notes)
    elif found.steps:
        _print(found)
    else:
        behind = f" behind {settings['signal']}" * bool(settings["signal"])
        print(printable(f"There are no events of {', '.join(found.zones)}{behind} in that time."))


def _print(timeline: Timeline) -> None:
    """A reason is spelled out once in a session. Times are those of the first user's clock."""
    zone, steps, is_shared = next(iter(timeline.zones.values())), timeline.steps, len(timeline.zones) > 1
    events, unusual = sum(step.count for step in steps), sum(bool(step.marks) for step in steps)
    summary = f"{counted(events, 'event')} in {counted(len(steps), 'step')}, {unusual:,} unusual (!)"
    _wrap("", f"{', '.join(timeline.zones)}: {summary}. Times are {zone.key}.")
    heading, told = None, set()
    for step in steps:
        start, end = (datetime.fromtimestamp(time, zone) for time in (step.time, step.end))
        if heading != (heading := (start.date(), is_shared or step.session)):
            print(f"\n{start:%A %Y-%m-%d}" + f", session {step.session}" * (not is_shared))
        times = f"{start:%H:%M:%S}" + f"-{end:%H:%M:%S}" * (end > start) if step.count else ""
        _wrap(f"{'!' if step.marks else ' '} {times:19}", f"{step.user}: " * is_shared + step.words)
        fresh = [mark for mark in step.told if (step.user, step.session, mark.reason) not in told]
        for mark in fresh:
            _wrap(f"{_MARGIN}> ", f"{mark.signal}: {'; '.join(filter(None, [mark.reason, mark.usual]))}.")
            told.add((step.user, step.session, mark.reason))
        if again := [mark.signal for mark in step.told if mark not in fresh]:
            _wrap(f"{_MARGIN}> ", f"{', '.join(again)}: as above.")


def _wrap(lead: str, text: str) -> None:
    width = max(shutil.get_terminal_size().columns, 50) if sys.stdout.isatty() else PIPED_WIDTH
    indents = {"initial_indent": lead, "subsequent_indent": " " * len(lead)}
    print(textwrap.fill(printable(text), width, break_on_hyphens=False, **indents))  # type: ignore[arg-type]
