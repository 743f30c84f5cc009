"""`risk`: entities ranked by their decayed risk."""

from __future__ import annotations

from argparse import Namespace

from ueba.cli import inputs
from ueba.cli.arguments import Subparsers, add_command, add_options, option_values
from ueba.cli.tables import print_table
from ueba.console.wording import moment
from ueba.notes import Notes
from ueba.options import TIME, Option

OPTIONS = (Option("at", TIME, "Rank as things stood then. The default is the time of the last row."), inputs.LIMIT)


def register(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "risk", "Rank users and entities by their risk, which fades with time.", run)
    inputs.add_rows(parser, "scored rows")
    add_options(parser, OPTIONS)
    inputs.add_output(parser, "the whole ranking")


def run(arguments: Namespace, notes: Notes) -> None:
    from ueba.evaluation.ranking import rank_by_risk

    settings = option_values(arguments, OPTIONS)
    inputs.check_arguments(arguments)
    ranking = rank_by_risk(inputs.read_explained(arguments.inputs, notes), settings["at"])
    notes.progress("")
    if arguments.out:
        inputs.write_rows(ranking, arguments.out, notes)
    elif not len(ranking):
        print("Nobody has any risk: no row has passed 0.70 in the weeks before.")
    else:
        lines = [
            [
                row["user"],
                f"{row['risk']:.1f}",
                row["alerts"],
                row["episodes"],
                moment(row["worst_time"]),
                row["reason"],
            ]
            for row in ranking.slice(0, settings["limit"]).to_pylist()
        ]
        headers = ["User", "Risk", "Alerts", "Episodes", "Worst row (UTC)", "Why"]
        print_table(headers, lines, f"Risk at {moment(ranking['_time'][0].as_py())}")
