"""`ueba graylog`: set up, check, train and run the Graylog add-on."""

from __future__ import annotations

import signal
from argparse import Namespace
from types import SimpleNamespace

from ueba.api.progress import printable
from ueba.cli.arguments import Subparsers, add_command, add_options
from ueba.cli.tables import print_table
from ueba.errors import ServiceError
from ueba.graylog.settings import BIND, CONNECTION, GELF, READING, RUNNING, SETTINGS, TRAINING, load, token
from ueba.notes import Notes
from ueba.store.locations import default_store


def register(subparsers: Subparsers) -> None:
    summary = "Read events from Graylog, and send findings back."
    commands = subparsers.add_parser("graylog", help=summary, description=summary)
    actions = commands.add_subparsers(title="commands", metavar="COMMAND", required=True)
    table = {
        setup: ("Install the input, stream, index set, event definitions, dashboards and role.", (GELF, BIND)),
        check: ("Test the token, the streams, their fields and the GELF path.", (GELF, *READING)),
        train: ("Train a new version of the model on Graylog's history.", (*READING, *TRAINING)),
        run: ("Score new events until stopped, and serve the console.", (GELF, *READING, *RUNNING)),
    }
    for action, (summary, options) in table.items():
        parser = add_command(actions, action.__name__, summary, action)
        parser.add_argument("--config", metavar="FILE", help="A TOML file with any of these options as keys.")
        add_options(parser, (*CONNECTION, *options))
        if action is setup:
            parser.add_argument(
                "--uninstall", action="store_true", help="Remove them, but for the findings and the role."
            )
        if action is run:
            parser.add_argument("--once", action="store_true", help="Handle what is there, and exit.")


def setup(arguments: Namespace, notes: Notes) -> None:
    from ueba.graylog.client import Graylog
    from ueba.graylog.gelf import Gelf
    from ueba.graylog.setup import install, uninstall

    settings = _settings(arguments, needs_gelf=not arguments.uninstall)
    graylog = Graylog(settings.url, token(), ca_file=settings.ca_file)
    for sentence in uninstall(graylog) if arguments.uninstall else install(graylog, Gelf(settings.gelf), settings.bind):
        print(printable(sentence))


def check(arguments: Namespace, notes: Notes) -> None:
    from ueba.graylog.check import Checks

    results = list(Checks(_settings(arguments), default_store()).results())
    print_table(("Check", "Result", "Detail"), [(name, "ok" if ok else "FAILED", text) for name, ok, text in results])
    if failed := [result for result in results if not result.passed]:
        raise ServiceError(failed[0].detail)


def train(arguments: Namespace, notes: Notes) -> None:
    from ueba.graylog import backfill
    from ueba.model.training import report_rows

    report = report_rows(backfill.train(_settings(arguments, needs_gelf=False), default_store(), notes))
    notes.progress("")
    print_table(report.column_names, zip(*report.to_pydict().values()))


def run(arguments: Namespace, notes: Notes) -> None:
    from ueba.graylog.service import Service

    settings, store = _settings(arguments), default_store()
    service = Service(settings, store)
    if arguments.once:
        service.once()
        return

    from ueba.graylog.console import served

    def stop(number: int, _frame: object) -> None:
        """The batch in hand is finished first, unless the signal comes again."""
        signal.signal(number, signal.SIG_DFL)
        service.stopping.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    with served(settings, store, service.site, service.monitor):
        service.forever()


def _settings(arguments: Namespace, *, needs_gelf: bool = True) -> SimpleNamespace:
    flags = {option.name: getattr(arguments, option.name, None) for option in SETTINGS}
    given = {name: text for name, text in flags.items() if text is not None}
    return load(arguments.config, given, required=("url", "gelf") if needs_gelf else ("url",))
