"""`feedback`: verdicts on alerts, and declared incidents."""

from __future__ import annotations

import getpass
from argparse import Namespace
from typing import TYPE_CHECKING, Any

from ueba.api.progress import printable
from ueba.cli import inputs
from ueba.cli.arguments import Subparsers, add_command, add_options, option_values
from ueba.cli.tables import print_table
from ueba.console.wording import moment
from ueba.errors import InputError, OptionError
from ueba.notes import Notes
from ueba.options import COUNT, DAY, NAMES, TEXT, TIME, Option

if TYPE_CHECKING:
    import pyarrow as pa

    from ueba.alerts.verdicts import Feedback

WHO = Option("who", TEXT, "Who decided. The default is your login name.")
NOTES = Option("notes", TEXT, "Why, for whoever reads it later.")
GIVE = (
    Option("verdict", TEXT, "true_positive, fp_behaviour_change, fp_known_exception or benign.", required=True),
    Option("user", TEXT, "The user whose alert it is."),
    Option("at", TIME, "The alert's day or minute, if the user has several."),
    Option("id", TEXT, "The row's ueba_id, in place of --user."),
    Option("days", COUNT, "How long an exception lasts, from now.", "30"),
    WHO,
    NOTES,
)
INCIDENT = (
    Option("responders", NAMES, "The users who work on it, separated by commas.", required=True),
    Option("start", TIME, "When it began.", required=True),
    Option("end", TIME, "When it ends.", required=True),
    WHO,
    NOTES,
)


def register(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "feedback", "Give, list and undo verdicts, and declare incidents.", show)
    actions = parser.add_subparsers(title="actions", metavar="ACTION")

    parser = add_command(actions, "give", "Give a verdict on an alert, which later scoring and training heed.", give)
    inputs.add_rows(parser, "scored rows that hold the alert")
    add_options(parser, GIVE)

    add_command(actions, "list", "List the verdicts and incidents that stand.", show)

    parser = add_command(actions, "undo", "Take back a verdict or an incident.", undo)
    parser.add_argument("id", metavar="ID", help="As `ueba feedback list` shows it.")
    add_options(parser, [WHO])

    parser = add_command(
        actions, "incident", "Calm the odd hours, hosts and tools of an incident's responders.", declare
    )
    parser.add_argument("name", metavar="NAME", help="What the incident is called.")
    add_options(parser, INCIDENT)


def give(arguments: Namespace, notes: Notes) -> None:
    settings = option_values(arguments, GIVE)
    if bool(settings["id"]) == bool(settings["user"]):
        raise OptionError("The alert must be named in one way; give either --user or --id.")
    row = _find(inputs.read_rows(arguments.inputs, notes), settings["id"], settings["user"], settings["at"])
    record = _feedback().give(row, settings["verdict"], who(arguments), settings["notes"] or "", settings["days"])
    covers = (
        f", covering {', '.join(record['features'])} until {moment(record['expires'])}" if record["expires"] else ""
    )
    _confirm(f"Recorded {record['verdict']} for {record['user']} at {moment(record['_time'])}{covers}", record, notes)


def declare(arguments: Namespace, notes: Notes) -> None:
    settings = option_values(arguments, INCIDENT)
    period = settings["start"], settings["end"]
    record = _feedback().declare_incident(
        arguments.name, map(inputs.row_name, settings["responders"]), *period, who(arguments), settings["notes"] or ""
    )
    _confirm(f"Declared {arguments.name}, from {' until '.join(map(moment, period))}", record, notes)


def undo(arguments: Namespace, notes: Notes) -> None:
    record = _feedback().undo(arguments.id, who(arguments))
    what = f"{record['verdict']} for {record['user']}" if "verdict" in record else f"the incident {record['name']}"
    print(printable(f"Took back {what}."))


def show(arguments: Namespace, notes: Notes) -> None:
    feedback = _feedback()
    verdicts, incidents = feedback.verdicts(), feedback.incidents()
    if not verdicts and not incidents:
        print("There is no feedback yet; `ueba feedback give` records a verdict.")
    if verdicts:
        lines = [
            [each["user"], moment(each["_time"]), each["verdict"], each["expires"] and moment(each["expires"])]
            for each in verdicts
        ]
        _print_records("Verdicts", ["User", "Alert (UTC)", "Verdict", "Until"], lines, verdicts)
    if incidents:
        lines = [
            [each["name"], ", ".join(each["responders"]), moment(each["start"]), moment(each["end"])]
            for each in incidents
        ]
        _print_records("Incidents", ["Name", "Responders", "From (UTC)", "Until"], lines, incidents)


def _print_records(title: str, headers: list[str], lines: list[list[Any]], records: list[dict[str, Any]]) -> None:
    lines = [
        [each["id"], *line, each["who"], moment(each["when"]), each["notes"]] for line, each in zip(lines, records)
    ]
    print_table(["Id", *headers, "By", "On", "Notes"], lines, title)


def _find(rows: pa.Table, row_id: str | None, user: str | None, at: float | None) -> dict[str, Any]:
    from ueba.arrays.columns import numbers, texts
    from ueba.evaluation.days import between, dates_of, require_scores, times_of
    from ueba.features.protection import are_masked

    require_scores(rows, "ueba_id", "ueba_alert")
    if user:
        user = inputs.row_name(user) if are_masked(rows) else user
        rows = rows.filter(numbers(rows, "ueba_alert") == 1)
        if at is not None:
            rows = between(rows, at, at + 60) if at % DAY else rows.filter(dates_of(rows) == at)
    field, wanted = ("user", user.lower()) if user else ("ueba_id", row_id)
    matching = rows.filter(texts(rows, field).to_numpy(zero_copy_only=False) == wanted)
    found = dict(zip(matching["ueba_id"].to_pylist(), times_of(matching)))
    if not found:
        when = "" if at is None else f" at {moment(at)}"
        what = f"alert of {user!r}{when}" if user else f"ueba_id {row_id!r}"
        raise InputError(f"The rows have no {what}; `ueba explain` lists the alerts that they hold.")
    if len(found) > 1:
        some = ", ".join(f"{each} at {moment(time)}" for each, time in list(found.items())[:5])
        raise OptionError(f"There are {len(found)} such alerts ({some}); choose one with --at or --id.")
    return matching.to_pylist()[-1]


def _confirm(sentence: str, record: dict[str, Any], notes: Notes) -> None:
    notes.progress("")
    print(printable(f"{sentence}. `ueba feedback undo {record['id']}` takes it back."))


def _feedback() -> Feedback:
    from ueba.alerts.verdicts import Feedback
    from ueba.store.locations import default_store

    return Feedback(default_store())


def who(arguments: Namespace) -> str:
    try:
        return arguments.who or getpass.getuser()
    except (KeyError, OSError):
        raise OptionError("This account has no login name; say who decided with --who.") from None
