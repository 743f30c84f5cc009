"""`run`: all four steps in one."""

from __future__ import annotations

from argparse import Namespace

from ueba.api.replay import RUN, CompactReplay, check_run
from ueba.cli import inputs
from ueba.cli.arguments import Subparsers, add_command, add_options, option_values
from ueba.notes import Notes


def register(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "run", "Train on the earlier events, then score and explain the later ones.", run)
    inputs.add_events(parser, "events or feature rows")
    add_options(parser, RUN)
    inputs.add_output(parser, "every scored row, with reasons for the alerts")
    inputs.add_queue(parser)


def run(arguments: Namespace, notes: Notes) -> None:
    from ueba.cli.queue import present

    settings = option_values(arguments, RUN)
    check_run(settings)
    inputs.check_arguments(arguments)
    replay = CompactReplay(lambda: inputs.feature_rows(arguments, notes, settings["fields"]), settings, notes)
    scored = replay.score(settings["checkpoint"])
    present(replay.explain(scored.rows, settings["top"]), replay.rows, arguments, notes)
    scored.commit()
