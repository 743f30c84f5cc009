"""`watch`: the watchlist."""

from __future__ import annotations

import time
from argparse import Namespace
from typing import TYPE_CHECKING

from ueba.api.progress import printable
from ueba.cli import inputs
from ueba.cli.arguments import Subparsers, add_command, add_options, option_values
from ueba.cli.feedback import WHO, who
from ueba.cli.tables import print_table
from ueba.console.wording import moment
from ueba.notes import Notes
from ueba.timeline.options import WATCH

if TYPE_CHECKING:
    from ueba.alerts.watch import Watchlist

_AUTOMATIC = "People near their end date and privileged accounts are watched without an entry."


def register(subparsers: Subparsers) -> None:
    parser = add_command(subparsers, "watch", "Judge some people by a larger alert budget, for a time.", show)
    actions = parser.add_subparsers(title="actions", metavar="ACTION")
    add_command(actions, "list", "List the watchlist.", show)
    for name, text, run, options in (
        ("add", "Watch someone, or renew their entry.", add, WATCH),
        ("remove", "Stop watching someone.", remove, ()),
    ):
        parser = add_command(actions, name, text, run)
        parser.add_argument("user", metavar="USER", help="As alerts name them.")
        add_options(parser, [*options, WHO])


def add(arguments: Namespace, notes: Notes) -> None:
    from ueba.timeline.scope import is_known

    entry = _watchlist().add(_user(arguments), who=who(arguments), **option_values(arguments, WATCH))
    if not is_known(inputs.engine(notes), entry.user):
        notes.say(
            f"No model knows the user {entry.user!r}; unless they are new, use the name that alerts have", warning=True
        )
    print(printable(f"Watching {entry.user} until {moment(entry.expires)} UTC."))


def remove(arguments: Namespace, notes: Notes) -> None:
    print(printable(f"Removed {_watchlist().remove(_user(arguments), who(arguments)).user} from the watchlist."))


def show(arguments: Namespace, notes: Notes) -> None:
    lines = [
        [entry.user, moment(entry.expires) + " (expired)" * (entry.expires < time.time()), entry.who, entry.reason]
        for entry in _watchlist().entries()
    ]
    if lines:
        print_table(["User", "Until (UTC)", "Added by", "Reason"], lines, "Watchlist")
    else:
        print("The watchlist is empty; `ueba watch add` adds someone.")
    print(_AUTOMATIC)


def _user(arguments: Namespace) -> str:
    from ueba.privacy import row_name
    from ueba.store.locations import default_store

    return arguments.user.strip() and row_name(default_store(), arguments.user)


def _watchlist() -> Watchlist:
    from ueba.alerts.watch import Watchlist
    from ueba.store.locations import default_store

    return Watchlist(default_store())
