"""`rules`: tuning rules, with what each would have removed and has removed."""

from __future__ import annotations

import time
from argparse import Namespace
from typing import TYPE_CHECKING

from ueba.api.progress import printable
from ueba.cli import inputs
from ueba.cli.arguments import Subparsers, add_command, add_options, option_values
from ueba.cli.feedback import WHO, who
from ueba.cli.tables import print_table
from ueba.console.wording import counted, moment
from ueba.notes import Notes
from ueba.options import RULE

if TYPE_CHECKING:
    from ueba.alerts.rules import Rule, Rules


def register(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "rules", "Accept a value, a network or a signal for some users, for a time.", show)
    actions = parser.add_subparsers(title="actions", metavar="ACTION")
    for name, text, run in (
        ("preview", "Show which alerts a rule would have removed, and save nothing.", preview),
        ("add", "Show which alerts a rule would have removed, and save it.", add),
    ):
        parser = add_command(actions, name, text, run)
        inputs.add_rows(parser, "scored rows to try the rule on")
        add_options(parser, [*RULE, WHO, inputs.LIMIT])
    add_command(actions, "list", "List the rules, and how much each has removed.", show)
    parser = add_command(actions, "remove", "Remove a rule.", remove)
    parser.add_argument("id", metavar="ID", help="As `ueba rules list` shows it.")
    add_options(parser, [WHO])


def preview(arguments: Namespace, notes: Notes) -> None:
    _tried(arguments, notes)
    print("Nothing was saved; `ueba rules add` saves it.")


def add(arguments: Namespace, notes: Notes) -> None:
    rule = _tried(arguments, notes)
    _rules().save(rule)
    print(f"Saved, until {moment(rule.expires)} UTC. `ueba rules remove {rule.id}` removes it.")


def remove(arguments: Namespace, notes: Notes) -> None:
    rule = _rules().remove(arguments.id, who(arguments))
    print(printable(f"Removed the rule that accepted {rule.accepts} for {rule.people}."))


def show(arguments: Namespace, notes: Notes) -> None:
    from ueba.alerts.cases import removed_in
    from ueba.store.locations import default_store

    rules, removed = _rules().all(), removed_in(default_store())
    if not rules:
        print("There are no rules yet; `ueba rules add` makes one.")
        return
    lines = [
        [rule.id, rule.accepts, rule.people, _until(rule), removed.get(rule.id, 0), rule.owner, rule.reason]
        for rule in rules
    ]
    print_table(["Id", "Accepts", "For", "Until (UTC)", "User-days removed", "Owner", "Reason"], lines, "Rules")


def _tried(arguments: Namespace, notes: Notes) -> Rule:
    from ueba.alerts.listing import removed_by
    from ueba.alerts.rules import Rule
    from ueba.cli.queue import print_rows
    from ueba.console.queue import Queue
    from ueba.privacy import row_value
    from ueba.store.locations import default_store

    settings = option_values(arguments, [*RULE, inputs.LIMIT])
    settings["user"] = settings["user"] and inputs.row_name(settings["user"])
    settings["value"] = settings["value"] and row_value(default_store(), settings["value"])
    rule = Rule.of_options(settings, who(arguments))
    queue = Queue(inputs.read_explained(arguments.inputs, notes))
    removed = Queue(removed_by(rule, queue.rows))
    notes.progress("")
    share = f"{len(removed):,} of {counted(len(queue), 'alert')}"
    print(printable(f"Accepting {rule.accepts} for {rule.people} would have removed {share}."))
    print_rows(removed.worst(settings["limit"]))
    return rule


def _until(rule: Rule) -> str:
    return moment(rule.expires) + " (expired)" * (rule.expires < time.time())


def _rules() -> Rules:
    from ueba.alerts.rules import Rules
    from ueba.store.locations import default_store

    return Rules(default_store())
