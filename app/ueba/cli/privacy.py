"""`privacy`, `reveal`, `audit`, `exclude` and `erase`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from ueba.api.progress import printable
from ueba.cli import inputs
from ueba.cli.arguments import Subparsers, add_command, add_options, option_values
from ueba.cli.feedback import WHO, who
from ueba.cli.tables import print_table
from ueba.console.wording import moment
from ueba.errors import OptionError
from ueba.notes import Notes
from ueba.privacy.options import ALIASES, CASES, PERSON, POLICY, REASON, WHY

if TYPE_CHECKING:
    from ueba.store.base import Store


def register(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "privacy", "Show or change masking and retention, and apply retention.", settle)
    add_options(parser, [*POLICY, WHO])

    parser = add_command(subparsers, "reveal", "Show the name behind a pseudonym, and record that in the audit.", show)
    parser.add_argument("name", metavar="NAME", help="A pseudonym, as masked rows have it.")
    add_options(parser, [REASON, WHO])

    parser = add_command(subparsers, "audit", "List who revealed, looked at, excluded or erased whom, and why.", audit)
    inputs.add_output(parser, "the entries in place of printing them")

    parser = add_command(subparsers, "exclude", "Leave someone out of modelling, or list those who are.", leave_out)
    _add_person(parser, nargs="?")
    parser.add_argument("--undo", action="store_true", help="Model them again, even if they were erased.")

    parser = add_command(subparsers, "erase", "Remove someone from the store, and exclude them from now on.", remove)
    _add_person(parser)
    add_options(parser, [CASES])
    parser.add_argument("--yes", action="store_true", help="Do it. Without this, it only says where they are kept.")


def settle(arguments: Namespace, notes: Notes) -> None:
    from ueba.privacy.erasure import unfinished
    from ueba.privacy.retention import retain
    from ueba.privacy.settings import change_policy

    store = _store()
    policy = change_policy(store, option_values(arguments, POLICY), who(arguments))
    for what, count in retain(store).items():
        notes.count(f"Retention removed {what}", count, warning=False)
    for erasure in unfinished(store):
        notes.say(f"The erasure {erasure} was interrupted; run its `ueba erase` again", warning=True)
    lines = [
        ["masking", "on" if policy.masked else "off"],
        ["clear", ", ".join(policy.clear) or "none"],
        ["retention", f"{policy.retention} days" if policy.retention else "no limit"],
        ["audit_retention", f"{policy.audit_retention} days" if policy.audit_retention else "no limit"],
    ]
    print_table(["Setting", "Value"], lines, f"Privacy in {store}")


def show(arguments: Namespace, notes: Notes) -> None:
    from ueba.privacy import reveal

    print(printable(reveal(_store(), arguments.name, who(arguments), arguments.why)))


def audit(arguments: Namespace, notes: Notes) -> None:
    import pyarrow as pa

    from ueba.privacy import Audit

    inputs.check_arguments(arguments)
    entries, fields = Audit(_store()).entries(), ("who", "action", "subject", "why")
    if arguments.out:
        table = pa.table({name: [entry[name] for entry in entries] for name in ("when", *fields)})
        inputs.write_rows(table, arguments.out, notes)
    elif entries:
        lines = [[moment(entry["when"]), *(entry[name] for name in fields)] for entry in entries]
        print_table(["When (UTC)", *map(str.capitalize, fields)], lines, "Audit trail")
    else:
        print("The audit trail is empty.")


def leave_out(arguments: Namespace, notes: Notes) -> None:
    from ueba.events.exclusions import Exclusions
    from ueba.privacy import exclude, include

    store, why = _store(), arguments.why or ""
    if arguments.undo and not arguments.user:
        raise OptionError("There is nobody to model again; give a user, or an id from `ueba exclude`.")
    if arguments.undo:
        entry = include(store, arguments.user, who(arguments), why)
        print(printable(f"{entry['user'] or entry['id']} is modelled again from the next run."))
    elif arguments.user:
        entry = exclude(store, arguments.user, who(arguments), why, **_person(arguments))
        print(printable(f"{entry['user'] or entry['id']} is left out from now on. `ueba erase` removes what is kept."))
    elif entries := Exclusions(store).entries.values():
        lines = [
            [each["id"], each["user"] or "(erased)", moment(each["when"]), each["who"], each["why"]] for each in entries
        ]
        print_table(["Id", "User", "Since (UTC)", "By", "Why"], lines, "Excluded")
    else:
        print("Nobody is excluded.")


def remove(arguments: Namespace, notes: Notes) -> None:
    from ueba.privacy import erase

    settings = {**_person(arguments), "cases": option_values(arguments, [CASES])["cases"] or ()}
    erasure = erase(
        _store(), arguments.user, who(arguments), arguments.why or "", **settings, dry_run=not arguments.yes
    )
    if erasure.found:
        print_table(
            ["Place", "Files or records"], list(erasure.found.items()), "Erased from" if arguments.yes else "Kept in"
        )
    if erasure.namesakes:
        left = ", ".join(erasure.namesakes)
        notes.say(f"These accounts were taken for other people: {left}; if they are not, give --aliases", warning=True)
    if not arguments.yes:
        raise OptionError("Nothing was erased, since that cannot be undone; add --yes to do it.")
    print("The store holds nothing of them now, and they are excluded until `ueba exclude --undo`.")
    print("\nFiles that you wrote, exported models and backups are yours to delete. For the SIEM's own index:")
    print(printable(f"  In Splunk, over all time and with the role can_delete:  {erasure.splunk}"))
    print(printable(f"  For Graylog, on its search cluster:  {erasure.graylog}"))
    print(printable(f"  Then, in either, look for other people's rows that name them:  {erasure.mentions}"))


def _add_person(parser: ArgumentParser, **settings: Any) -> None:
    parser.add_argument("user", metavar="USER", help="A name, an alias or a pseudonym.", **settings)
    add_options(parser, [WHY, ALIASES, *PERSON, WHO])


def _person(arguments: Namespace) -> dict[str, Any]:
    from ueba.events.site import Site

    aliases = option_values(arguments, [ALIASES])["aliases"]
    return {"site": Site.from_files(**option_values(arguments, PERSON)), "aliases": aliases or ()}


def _store() -> Store:
    from ueba.store.locations import default_store

    return default_store()
