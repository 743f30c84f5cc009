"""`evaluate`: replays history, to show what a model would have raised and found."""

from __future__ import annotations

import json
from argparse import Namespace
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ueba import options
from ueba.api.replay import TRAIN_UNTIL, TRAINING, Replay
from ueba.cli import inputs
from ueba.cli.arguments import Subparsers, add_command, add_options, option_values
from ueba.cli.tables import print_table
from ueba.console.wording import counted, date, moment
from ueba.errors import InputError, OptionError
from ueba.events.options import SITE_OPTIONS
from ueba.notes import Notes
from ueba.options import TIME, Option

if TYPE_CHECKING:
    import pyarrow as pa

    from ueba.engine import Engine

OPTIONS = (
    replace(
        options.MODEL, required=False, help="Judge this stored model, on the rows after its training, and train none."
    ),
    TRAIN_UNTIL,
    Option("until", TIME, "Leave out the rows from this date on."),
    *TRAINING,
)
BUDGET_HEADERS = {
    "budget": "Budget",
    "user_days": "User-days over 0.70",
    "per_1000": "Per 1,000",
    "alerts": "Alerts",
    "alerts_per_day": "Per day",
    "caught_by_alerts": "Incidents caught",
    "false_alerts_per_1000": "False per 1,000",
}


def register(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "evaluate", "Replay history: alerts per budget, and detection given labels.", run)
    inputs.add_events(parser, "events or feature rows")
    add_options(parser, OPTIONS)
    parser.add_argument(
        "--labels", metavar="FILE", help="Known incidents: user, day, and optionally incident and label."
    )
    parser.add_argument("--report", metavar="FILE.html", help="Also run the experiments, and draw them on one page.")
    parser.add_argument("--json", action="store_true", help="Print the figures as JSON.")


def run(arguments: Namespace, notes: Notes) -> None:
    from ueba.evaluation.days import dates_of
    from ueba.evaluation.experiments import Experiments
    from ueba.evaluation.figures import MEANINGS, Judge
    from ueba.evaluation.labels import Labels
    from ueba.features.protection import are_masked, with_pseudonyms
    from ueba.store.locations import default_store

    settings = option_values(arguments, OPTIONS)
    inputs.check_arguments(arguments)
    dates = option_values(arguments, SITE_OPTIONS)["dates"]
    listed = inputs.read_plain([arguments.labels], notes) if arguments.labels else None
    labels = None if listed is None else Labels(listed, dates)
    prepare = _stored if settings["model"] else _trained
    engine, model, rows = prepare(arguments, settings, notes)
    if listed is not None and are_masked(rows):
        labels = Labels(with_pseudonyms(listed, default_store()), dates)
    experiments = Experiments(engine, model, rows)
    times = dates_of(experiments.scored)
    start, end = times[times >= 0].min(), times[times >= 0].max()
    judge = None if labels is None else Judge(rows, labels, start, end + 1)
    if judge and judge.unmatched:
        notes.count("Malicious days on which the user has no row", len(judge.unmatched), judge.unmatched[0])
    figures = judge.figures(experiments.scored) if judge else {}
    budgets = experiments.budgets(judge)

    summary = (
        f"Replayed {counted(len(rows), 'row')}, {date(start)} to {date(end)}, with the recipe "
        f"{experiments.model.report['recipe']}: {experiments.flag_rate:.2%} of them score 0.70 or more."
    )
    in_use = experiments.model.report["budget"]
    about_budgets = (
        "A budget is how many of 1,000 ordinary users may score 0.70 or more on a day. A larger one catches more, "
        f"and raises more false alerts. This model's is {in_use:g}. To use another, train or score with "
        "--budget N, or in Splunk with budget=N."
    )
    headers = [BUDGET_HEADERS[name] for name in budgets.column_names]
    tables = [("Alerts per budget", headers, [_budget_cells(in_use, **line) for line in budgets.to_pylist()])]
    if figures:
        tables.append(("Detection", ["Figure", "Value"], [[MEANINGS[name], figures[name]] for name in figures]))
    if arguments.report:
        from ueba.console.evaluation import write_evaluation

        write_evaluation(arguments.report, summary, about_budgets, tables, experiments, notes)
    notes.progress("")
    if arguments.json:
        print(json.dumps({"flag_rate": experiments.flag_rate, **figures, "budgets": budgets.to_pylist()}, indent=2))
        return
    print(summary, about_budgets, sep="\n")
    for title, headers, lines in tables:
        print()
        print_table(headers, lines, title)


def _budget_cells(in_use: float, budget: float, **figures: float) -> list[Any]:
    name = f"{budget:g}" + " (in use)" * (budget == in_use)
    return [name, *(f"{value:.2f}" if isinstance(value, float) else value for value in figures.values())]


def _trained(arguments: Namespace, settings: dict[str, Any], notes: Notes) -> tuple[Engine, str, pa.Table]:
    rows = _before(settings["until"], inputs.feature_rows(arguments, notes, settings["fields"]))
    replay = Replay(rows, settings, notes)
    return replay.engine, replay.model, replay.later


def _stored(arguments: Namespace, settings: dict[str, Any], notes: Notes) -> tuple[Engine, str, pa.Table]:
    from ueba.evaluation.days import times_of

    model = settings["model"]
    training = [option.name for option in (TRAIN_UNTIL, *TRAINING) if option not in SITE_OPTIONS]
    if given := [name for name in training if getattr(arguments, name) is not None]:
        raise OptionError(f"The option {given[0]} is for training, and {model} is trained; leave out one of the two.")
    engine = inputs.engine(notes, model)
    report = engine.model(model).report
    if report["level"] == "table":
        rows = inputs.feature_rows(arguments, notes, fields=["*"])
    else:
        as_trained = {"span": int(report["span"])} if report["level"] == "window" else {"level": "event"}
        rows = inputs.feature_rows(arguments, notes, defaults=as_trained)
    rows = _before(settings["until"], rows)
    rows = rows.filter(times_of(rows) > report["last_time"])
    if not len(rows):
        raise InputError(
            f"No row is later than the training of {model}, {moment(report['last_time'])}; give later ones."
        )
    return engine, model, rows


def _before(until: float | None, rows: pa.Table) -> pa.Table:
    from ueba.evaluation.days import between

    return rows if until is None else between(rows, end=until)
