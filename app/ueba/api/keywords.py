"""Turns declared options into a function's keywords, and keywords back into values."""

from __future__ import annotations

import inspect
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, Callable, TypeVar

from ueba.api.inputs import EVENT_OPTIONS
from ueba.api.progress import reported_notes
from ueba.api.replay import RUN
from ueba.api.tables import paths_in, to_arrow
from ueba.events.options import LOOKUPS, MASK
from ueba.notes import Notes
from ueba.options import EXPLAIN, SCORE, TRAIN, Option, parse_options

RUNNING = (*RUN, *EVENT_OPTIONS)
TRAINING, SCORING, EXPLAINING = ((*each, MASK) for each in (TRAIN, SCORE, EXPLAIN))

Function = TypeVar("Function", bound=Callable[..., Any])


def keyword_values(options: Sequence[Option], keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Each option's value. None is the same as leaving a keyword out, and a table may stand in for a lookup's file."""
    values = given(keywords)
    tables = {name: to_arrow(values[name]) for name in LOOKUPS if name in values and not paths_in(values[name])}
    texts = {name: "a table" if name in tables else written(value) for name, value in values.items()}
    return {**parse_options(_distinct(options), texts), **tables}


@contextmanager
def call(options: Sequence[Option], keywords: Mapping[str, Any]) -> Iterator[tuple[dict[str, Any], Notes]]:
    """A step's settings, and its notes, which are printed when it ends."""
    settings = keyword_values(options, keywords)
    with reported_notes(masked=bool(settings["mask"])) as notes:
        yield settings, notes


def given(keywords: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in keywords.items() if value is not None}


def takes(options: Sequence[Option]) -> Callable[[Function], Function]:
    """Shows the options in a function's signature and help, in place of its `**options`."""

    def describe(function: Any) -> Any:
        signature, declared = inspect.signature(function), _distinct(options)
        *named, _ = signature.parameters.values()
        function.__signature__ = signature.replace(parameters=[*named, *map(_parameter, declared)])
        lines = (f"    {option.name}: {option.help}" for option in declared)
        function.__doc__ = "\n".join([inspect.getdoc(function) or "", "", "Options:", *lines])
        return function

    return describe


def _distinct(options: Sequence[Option]) -> list[Option]:
    """Two steps of one function may share an option."""
    return list(dict.fromkeys(options))


def _parameter(option: Option) -> inspect.Parameter:
    default = inspect.Parameter.empty if option.required else option.default
    return inspect.Parameter(option.name, inspect.Parameter.KEYWORD_ONLY, default=default)


def written(value: Any) -> str:
    """As it would be on a command line."""
    if isinstance(value, (list, tuple, set, frozenset)):
        return ",".join(map(written, value))
    if isinstance(value, timedelta):
        return f"{value.total_seconds():g}s"
    if isinstance(value, bool):
        return str(value).lower()
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)
