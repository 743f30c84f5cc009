"""`run`: all four steps in one."""

from __future__ import annotations

from argparse import Namespace

from ueba.cli import inputs
from ueba.cli.arguments import Subparsers, add_command, add_options, option_values
from ueba.cli.replay import CHECKPOINT, KEPT_MODEL, TOP, TRAIN_UNTIL, TRAINING, Replay
from ueba.errors import OptionError
from ueba.notes import Notes

OPTIONS = (TRAIN_UNTIL, KEPT_MODEL, *TRAINING, CHECKPOINT, TOP)


def register(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "run", "Train on the earlier events, then score and explain the later ones.", run)
    inputs.add_events(parser, "events or feature rows")
    add_options(parser, OPTIONS)
    inputs.add_output(parser, "every scored row, with reasons for the alerts")
    inputs.add_queue(parser)


def run(arguments: Namespace, notes: Notes) -> None:
    from ueba.cli.queue import present

    settings = option_values(arguments, OPTIONS)
    if settings["checkpoint"] and not settings["model"]:
        raise OptionError("A checkpoint belongs to a model that is kept; add --model NAME.")
    inputs.check_arguments(arguments)
    rows = inputs.feature_rows(arguments, notes, settings["fields"])
    replay = Replay(rows, settings, notes)
    scored = replay.score(settings["checkpoint"])
    present(replay.explain(scored.rows, settings["top"]), rows, arguments, notes)
    if settings["checkpoint"]:
        scored.commit()
