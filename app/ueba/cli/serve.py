"""`serve`: the console, on scored rows or on the findings that a service has kept."""

from __future__ import annotations

import secrets
import signal
import threading
from argparse import Namespace
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace
from typing import TYPE_CHECKING

from ueba.api.progress import printable
from ueba.cli import inputs
from ueba.cli.arguments import Subparsers, add_command, add_options, option_values
from ueba.cli.feedback import WHO, who
from ueba.console.options import CONSOLE
from ueba.errors import OptionError
from ueba.events.options import SITE_OPTIONS
from ueba.notes import Notes
from ueba.options import MODEL

if TYPE_CHECKING:
    from ueba.console.desk import Desk

PASSWORD = "UEBA_CONSOLE_PASSWORD"
OPTIONS = (*CONSOLE, replace(WHO, help="The user name to sign in with. The default is your login name."))
TIMELINE_MODEL = replace(MODEL, required=False, help="The model by which timelines tell what is usual.")


def register(subparsers: Subparsers) -> None:
    parser = add_command(
        subparsers, "serve", "Open the console: the queue, cases, timelines, rules and watchlists.", run
    )
    text = "Files or folders of scored rows, which are read again when they change. Default: the store's findings."
    parser.add_argument("inputs", nargs="*", metavar="ROWS", help=text)
    parser.add_argument("--events", nargs="+", metavar="EVENTS", help="Files or folders of events, for timelines.")
    add_options(parser, [TIMELINE_MODEL, *OPTIONS, *SITE_OPTIONS])


def run(arguments: Namespace, notes: Notes) -> None:
    from ueba.console.desk import Desk, Platform
    from ueba.console.sources import Files, Kept
    from ueba.events.policy import Policy
    from ueba.events.site import Site
    from ueba.files.reading import read_batches

    model = option_values(arguments, [TIMELINE_MODEL, *OPTIONS])["model"]
    if bool(model) != bool(arguments.events):
        raise OptionError("A timeline needs both the events and a model; give --events and --model, or neither.")
    if "-" in (*arguments.inputs, *(arguments.events or ())):
        raise OptionError("The console reads its files more than once; give it files, and not standard input.")
    store, given = inputs.engine(notes, model).store, option_values(arguments, SITE_OPTIONS)
    site = Site.from_files(**{**given, "mask": given["mask"] or Policy.of(store).masked})
    Files(arguments.events or (), notes).version()  # A missing one is refused now.
    platform = Platform(model, lambda *_: read_batches(arguments.events, Notes())) if model else None
    source = Files(arguments.inputs, notes) if arguments.inputs else Kept(store)
    serve(Desk(store, source, lambda: site, platform), arguments, notes)


def serve(desk: Desk, arguments: Namespace, notes: Notes) -> None:
    """Until it is interrupted."""
    from ueba.console.app import create_app, serving
    from ueba.console.signin import one_account, secret_in

    settings, name, chosen = SimpleNamespace(**option_values(arguments, CONSOLE)), who(arguments), secret_in(PASSWORD)
    password = chosen or secrets.token_urlsafe(12)
    app = create_app(desk, one_account(name, password, "The terminal that started the console says how."), settings)
    notes.progress("Reading the rows")
    desk.loaded()
    notes.progress("")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # A service manager's stop is as clean as Ctrl-C.
    with serving(app, settings), suppress(KeyboardInterrupt):
        for note in notes.drain():
            print(printable(str(note)))
        print(
            f"The console is at {settings.page_url or 'http://{}:{}'.format(*settings.listen)}/ until you press Ctrl-C."
        )
        told = f"in {PASSWORD}" if chosen else password
        print(printable(f"Sign in as {name}, with the password {told}"), flush=True)
        threading.Event().wait()
