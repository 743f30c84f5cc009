"""The arguments that several commands share, and the files behind them."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ueba import options
from ueba.api.inputs import EVENT_OPTIONS, engine, read_events, read_plain, read_rows, rows_from
from ueba.cli.arguments import add_options, option_values
from ueba.console.wording import counted
from ueba.errors import OptionError
from ueba.events.options import MASK, SITE_OPTIONS
from ueba.notes import Notes

if TYPE_CHECKING:
    import pyarrow as pa


__all__ = ["engine", "read_events", "read_plain", "read_rows"]  # Commands find all their input here.

LIMIT = options.Option("limit", options.COUNT, "How many lines of the table to print.", "20")


def add_events(parser: ArgumentParser, what: str = "events") -> None:
    parser.add_argument("inputs", nargs="+", metavar="EVENTS", help=f"Files or folders of {what}; - is standard input.")
    add_options(parser, EVENT_OPTIONS)


def add_rows(parser: ArgumentParser, what: str) -> None:
    parser.add_argument("inputs", nargs="+", metavar="ROWS", help=f"Files of {what}; - is standard input.")
    add_options(parser, [MASK])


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


def feature_rows(
    arguments: Namespace, notes: Notes, fields: Sequence[str] | None = None, defaults: Mapping[str, Any] | None = None
) -> pa.Table:
    """`defaults` holds a level or span to use where the arguments give none."""
    given = [option.name for option in EVENT_OPTIONS if getattr(arguments, option.name) is not None]
    settings = option_values(arguments, EVENT_OPTIONS)
    settings.update({name: value for name, value in (defaults or {}).items() if name not in given})
    return rows_from(read_events(arguments.inputs, notes), settings, given, notes, fields)


def read_explained(paths: Sequence[str], notes: Notes) -> pa.Table:
    """Scored rows, with their reasons. It needs no model."""
    from ueba.evaluation.days import require_scores
    from ueba.explain.rows import explain_rows

    rows = read_rows(paths, notes)
    require_scores(rows, "ueba_score", "ueba_alert")
    return explain_rows(rows, 3, False, lambda unscored: unscored, notes)


def row_name(typed: str) -> str:
    """In a store that is used with masking, a real name stands for its pseudonym."""
    from ueba import privacy
    from ueba.store.locations import default_store

    return privacy.row_name(default_store(), typed)


def write_rows(rows: pa.Table, path: str, notes: Notes) -> None:
    from ueba.files.writing import write_table

    notes.progress(f"Writing {path}" if path != "-" else "")
    write_table(rows, path)
    if path != "-":
        notes.say(f"Wrote {counted(len(rows), 'row')} to {path}")
