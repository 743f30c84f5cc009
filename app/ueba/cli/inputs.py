"""The arguments that several commands share, and the files behind them."""

from __future__ import annotations

import fnmatch
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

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
_ROW_MARKS = ({"span", "num_logins"}, {"hour", "is_weekend", "target_system_sensitivity_score"})


def add_events(parser: ArgumentParser, what: str = "events") -> None:
    parser.add_argument("inputs", nargs="+", metavar="EVENTS", help=f"Files or folders of {what}; - is standard input.")
    add_options(parser, (*options.FEATURES, *SITE_OPTIONS))


def add_rows(parser: ArgumentParser, what: str) -> None:
    parser.add_argument("inputs", nargs="+", metavar="ROWS", help=f"Files of {what}; - is standard input.")


def add_output(parser: ArgumentParser, what: str, required: bool = False) -> None:
    text = f"Write {what}. The name gives the format, such as .csv or .parquet; - is standard output."
    parser.add_argument("-o", "--out", metavar="OUT", required=required, help=text)


def add_queue(parser: ArgumentParser, report: str | None = None) -> None:
    text = "Write the queue, the reasons and each alerted user's history as one HTML page."
    parser.add_argument(
        "--report", metavar="FILE.html", default=report, help=text + (f" Default: {report}." * bool(report))
    )
    add_options(parser, [LIMIT])


def check_arguments(arguments: Namespace, may_replace_input: bool = False) -> None:
    """Refuses, before the long work, what could only fail after it, and an output that would destroy an input."""
    from ueba.files.writing import output_format

    given = {name: value for name, value in vars(arguments).items() if value is not None}
    if "limit" in given:
        LIMIT.parse(given["limit"])
    if given.get("report") == "-":
        raise OptionError("The report cannot share standard output; give --report a file.")
    if "out" in given:
        output_format(given["out"])
    lookups = [given[name] for name in ("labels", *(option.name for option in SITE_OPTIONS)) if name in given]
    taken = [*given.get("inputs", ()), *lookups]
    for flag in (name for name in ("out", "report") if given.get(name, "-") != "-"):
        path = Path(given[flag])
        if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
            raise OptionError(f"Cannot write {path}; give --{flag} a file in a folder that exists and is writable.")
        if not (may_replace_input and flag == "out") and path.resolve() in [Path(other).resolve() for other in taken]:
            raise OptionError(
                f"Writing {path} would replace another file of this run; give --{flag} a name of its own."
            )
        taken.append(given[flag])


def feature_rows(arguments: Namespace, notes: Notes, fields: Sequence[str] | None = None) -> pa.Table:
    """Makes rows from events. Feature rows, or a table with the `fields` to train on, are taken as they are."""
    from ueba.events.site import Site
    from ueba.features.builder import FeatureBuilder
    from ueba.files.columns import stack
    from ueba.files.reading import read_batches

    settings = option_values(arguments, options.FEATURES)
    builder = FeatureBuilder(Site.from_files(**option_values(arguments, SITE_OPTIONS)), notes, **settings)
    ready, events = [], 0
    for batch in read_batches(arguments.inputs, notes):
        names = batch.column_names
        if any(map(set(names).issuperset, _ROW_MARKS)) or any(fnmatch.filter(names, each) for each in fields or ()):
            ready.append(batch)
        else:
            builder.add(batch)
            events += len(batch)
            notes.progress(f"Read {counted(events, 'event')}")
        if ready and events:
            raise InputError("The input mixes events with feature rows; give one or the other.")
    if ready:
        notes.say("The input holds rows and not events, so it was taken as it is")
        return stack(ready)
    notes.progress(f"Making rows of {counted(events, 'event')}")
    return builder.finish()


def read_rows(paths: Sequence[str], notes: Notes) -> pa.Table:
    from ueba.files.reading import read_table

    notes.progress(f"Reading {', '.join(paths)}")
    rows = read_table(paths, notes)
    if not rows.num_columns:
        raise InputError(f"There is nothing in {', '.join(paths)}; check the step that wrote it.")
    return rows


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
