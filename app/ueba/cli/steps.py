"""`features`, `train`, `score` and `explain`: the four steps, from file to file."""

from __future__ import annotations

from argparse import Namespace

from ueba import options
from ueba.cli import inputs
from ueba.cli.arguments import Subparsers, add_command, add_options, option_values
from ueba.console.wording import counted
from ueba.notes import Notes


def register(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "features", "Turn events into feature rows.", features)
    inputs.add_events(parser)
    inputs.add_output(parser, "the feature rows", required=True)

    parser = add_command(subparsers, "train", "Train a new version of a model on feature rows.", train)
    inputs.add_rows(parser, "feature rows")
    add_options(parser, options.TRAIN)

    parser = add_command(subparsers, "score", "Score feature rows with a model.", score)
    inputs.add_rows(parser, "feature rows")
    add_options(parser, options.SCORE)
    inputs.add_output(parser, "every row, with its scores", required=True)

    parser = add_command(subparsers, "explain", "Give rows their reasons, and show the alerts among them.", explain)
    inputs.add_rows(parser, "scored rows, or feature rows to score first")
    add_options(parser, options.EXPLAIN)
    inputs.add_output(parser, "every row, with its reasons")
    inputs.add_queue(parser)


def features(arguments: Namespace, notes: Notes) -> None:
    inputs.check_arguments(arguments)
    inputs.write_rows(inputs.feature_rows(arguments, notes), arguments.out, notes)


def train(arguments: Namespace, notes: Notes) -> None:
    from ueba.cli.tables import print_table
    from ueba.model.training import report_rows

    settings = option_values(arguments, options.TRAIN)
    bundle = inputs.engine(notes).train(
        lambda: inputs.read_rows(arguments.inputs, notes, settings["signals"]), **settings
    )
    report = report_rows(bundle)
    notes.progress("")
    title = f"Trained {settings['model']}, version {bundle.version}"
    print_table(report.column_names, zip(*report.to_pydict().values()), title)


def score(arguments: Namespace, notes: Notes) -> None:
    from ueba.arrays.columns import numbers

    settings = option_values(arguments, options.SCORE)
    inputs.check_arguments(arguments, may_replace_input=True)
    engine = inputs.engine(notes, settings["model"])
    scored = engine.score(inputs.read_rows(arguments.inputs, notes, model=engine.model(settings["model"])), **settings)
    alerts = int((numbers(scored.rows, "ueba_alert") == 1).sum())
    inputs.write_rows(scored.rows, arguments.out, notes)
    notes.say(f"They hold {counted(alerts, 'alert')}; `ueba explain` gives the reasons")
    # Last, so that the checkpoint never passes rows that were not written.
    if settings["checkpoint"]:
        scored.commit()


def explain(arguments: Namespace, notes: Notes) -> None:
    from ueba.cli.queue import present

    settings = option_values(arguments, options.EXPLAIN)
    inputs.check_arguments(arguments, may_replace_input=True)
    engine = inputs.engine(notes, settings["model"])
    rows = inputs.read_rows(arguments.inputs, notes, model=engine.model(settings["model"]))
    rows = engine.explain(rows, **settings, alerts_only=not arguments.out)
    present(rows, rows, arguments, notes)
