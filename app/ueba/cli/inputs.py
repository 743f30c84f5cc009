"""The arguments that several commands share, and the files behind them."""

from __future__ import annotations

import fnmatch
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ueba import options
from ueba.cli.arguments import add_options, option_values
from ueba.cli.wording import counted
from ueba.errors import InputError, OptionError
from ueba.events.options import SITE_OPTIONS
from ueba.notes import Notes

if TYPE_CHECKING:
    import pyarrow as pa

    from ueba.engine import Engine

LIMIT = options.Option("limit", options.COUNT, "How many lines of the table to print.", "20")
_EVENT_OPTIONS = (*options.FEATURES, *SITE_OPTIONS)
# Columns that tell window rows, and event rows, from events.
_ROW_MARKS = ({"span", "num_logins"}, {"hour", "is_weekend", "target_system_sensitivity_score"})


def add_events(parser: ArgumentParser, what: str = "events") -> None:
    parser.add_argument("inputs", nargs="+", metavar="EVENTS", help=f"Files or folders of {what}; - is standard input.")
    add_options(parser, _EVENT_OPTIONS)


def add_rows(parser: ArgumentParser, what: str) -> None:
    parser.add_argument("inputs", nargs="+", metavar="ROWS", help=f"Files of {what}; - is standard input.")


def add_output(parser: ArgumentParser, what: str, required: bool = False) -> None:
    text = f"Write {what}. The name gives the format, such as .csv or .parquet; - is standard output."
    parser.add_argument("-o", "--out", metavar="OUT", required=required, help=text)


def add_queue(parser: ArgumentParser, report: str | None = None) -> None:
    text = "Write the queue, the reasons and each alerted user's history as one HTML page."
    default = f" Default: {report}." if report else ""
    parser.add_argument("--report", metavar="FILE.html", default=report, help=text + default)
    add_options(parser, [LIMIT])


def check_arguments(arguments: Namespace, may_replace_input: bool = False) -> None:
    """Refuses, before the long work, what could only fail after it, and an output that would destroy an input."""
    from ueba.files.writing import output_format

    given = {name: value for name, value in vars(arguments).items() if value is not None}
    if "limit" in given:
        LIMIT.parse(given["limit"])
    if "out" in given:
        output_format(given["out"])
    lookups = [given[name] for name in ("labels", *(option.name for option in SITE_OPTIONS)) if name in given]
    taken = [*given.get("inputs", ()), *lookups]
    if given.get("out", "-") != "-":
        _check_output("out", given["out"], [] if may_replace_input else taken)
        taken.append(given["out"])
    if "report" in given:
        _check_output("report", given["report"], taken)
        if given["report"] == "-" or Path(given["report"]).suffix.lower() not in ("", ".html", ".htm"):
            raise OptionError("The report is a web page; give --report a file whose name ends in .html.")


def _check_output(flag: str, name: str, taken: Sequence[str]) -> None:
    path = Path(name)
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise OptionError(f"Cannot write {path}; give --{flag} a file in a folder that exists and is writable.")
    if path.resolve() in [Path(other).resolve() for other in taken]:
        raise OptionError(f"Writing {path} would replace another file of this run; give --{flag} a name of its own.")


def read_events(paths: Sequence[str], notes: Notes) -> Iterator[pa.Table]:
    from ueba.files.reading import read_batches

    events = 0
    for batch in read_batches(paths, notes):
        yield batch
        events += len(batch)
        notes.progress(f"Read {counted(events, 'event')}")


def feature_rows(
    arguments: Namespace, notes: Notes, fields: Sequence[str] | None = None, defaults: Mapping[str, Any] | None = None
) -> pa.Table:
    """Makes rows from events. Feature rows, or a table with the `fields` to train on, are taken as they are.

    `defaults` holds a level or span to use where the arguments give none.
    """
    from ueba.events.site import Site
    from ueba.features.builder import FeatureBuilder
    from ueba.files.columns import stack

    given = [option.name for option in _EVENT_OPTIONS if getattr(arguments, option.name) is not None]
    settings = option_values(arguments, options.FEATURES)
    settings.update({name: value for name, value in (defaults or {}).items() if name not in given})
    site = Site.from_files(**option_values(arguments, SITE_OPTIONS))
    if arguments.signals:
        from ueba.signals.choice import check_signals

        check_signals(site.declared)
    builder = FeatureBuilder(site, notes, **settings)
    ready, events = [], 0
    for batch in read_events(arguments.inputs, notes):
        if _are_rows(batch.column_names, fields or ()):
            ready.append(batch)
        else:
            builder.add(batch)
            events += len(batch)
        if ready and events:
            raise InputError("The input mixes events with feature rows; give one or the other.")
    if not ready:
        notes.progress(f"Making rows of {counted(events, 'event')}")
        return builder.finish()
    given = [name for name in given if name != "signals"]  # Training reads those too.
    unused = f", without --{' or --'.join(given)}" if given else ""
    notes.say(f"The input holds rows and not events, so it was taken as it is{unused}", warning=bool(given))
    return stack(ready)


def _are_rows(names: list[str], fields: Sequence[str]) -> bool:
    return any(marks <= set(names) for marks in _ROW_MARKS) or any(fnmatch.filter(names, each) for each in fields)


def read_rows(paths: Sequence[str], notes: Notes) -> pa.Table:
    from ueba.files.reading import read_table

    notes.progress(f"Reading {', '.join(paths)}")
    rows = read_table(paths, notes)
    if not rows.num_columns:
        raise InputError(f"There is nothing in {', '.join(paths)}; check the step that wrote it.")
    return rows


def read_explained(paths: Sequence[str], notes: Notes) -> pa.Table:
    """Scored rows, with their reasons. It needs no model."""
    from ueba.evaluation.days import require_scores
    from ueba.explain.rows import explain_rows

    rows = read_rows(paths, notes)
    require_scores(rows, "ueba_score", "ueba_alert")
    return explain_rows(rows, 3, False, lambda unscored: unscored, notes)


def write_rows(rows: pa.Table, path: str, notes: Notes) -> None:
    from ueba.files.writing import write_table

    notes.progress(f"Writing {path}" if path != "-" else "")
    write_table(rows, path)
    if path != "-":
        notes.say(f"Wrote {counted(len(rows), 'row')} to {path}")


def engine(notes: Notes, model: str | None = None) -> Engine:
    """On the user's store. A `model` that is missing is refused here, before any rows are read."""
    from ueba.engine import Engine
    from ueba.store.locations import default_store

    store = default_store()
    if model:
        store.open(model)
    return Engine(store, notes)
