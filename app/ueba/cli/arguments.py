"""Turns declared options into flags, and flags back into values."""

from __future__ import annotations

import argparse
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

from ueba.errors import OptionError
from ueba.options import SWITCH, Kind, Option, parse_options

Subparsers = Any  # argparse keeps this class private


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)

    def parse_known_args(self, *arguments: Any, **settings: Any) -> Any:
        """A command refuses unknown words itself, so that the message points to its own help."""
        parsed, unknown = super().parse_known_args(*arguments, **settings)
        if unknown:
            self.error(f"unrecognised arguments: {' '.join(unknown)}")
        return parsed, unknown

    def error(self, message: str) -> NoReturn:
        raise OptionError(f"{message[0].upper()}{message[1:]}; see `{self.prog} --help`.")


def add_command(subparsers: Subparsers, name: str, summary: str, run: Any) -> Parser:
    parser = subparsers.add_parser(name, help=summary, description=summary)
    parser.set_defaults(run=run)
    return parser


def add_options(parser: argparse.ArgumentParser, options: Iterable[Option]) -> None:
    """An option such as forest_by is both --forest-by and --forest_by."""
    for option in options:
        if f"--{option.name}" in parser._option_string_actions:  # Two steps of one command share it.
            continue
        flags = dict.fromkeys([f"--{option.name.replace('_', '-')}", f"--{option.name}"])
        default = f" Default: {option.default}." if option.default else ""
        text = (option.help + default).replace("%", "%%")
        if option.kind is SWITCH:
            parser.add_argument(*flags, dest=option.name, action="store_const", const="true", help=text)
            continue
        parser.add_argument(
            *flags, dest=option.name, metavar=_placeholder(option.kind), required=option.required, help=text
        )


def option_values(arguments: argparse.Namespace, options: Sequence[Option]) -> dict[str, Any]:
    given = {option.name: getattr(arguments, option.name) for option in options}
    return parse_options(options, {name: text for name, text in given.items() if text is not None})


def _placeholder(kind: Kind) -> str | None:
    if kind.syntax.startswith("("):
        return kind.syntax.strip("()")
    return {"<int>": "N", "<num>": "N", "<date>": "DATE"}.get(kind.syntax)
