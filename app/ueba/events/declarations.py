"""Reads the TOML files that declare fields, activities and signals: those that ship, and a site's own.

Signals stay plain tables here. Features need only the events that they select; `ueba.signals` gives them meaning.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields as attributes
from functools import cache
from pathlib import Path
from typing import Any

import tomli

from ueba.errors import InputError
from ueba.events.comparisons import COMPARISONS
from ueba.events.fields import LEVELS, Field
from ueba.events.own_tallies import own_field
from ueba.events.selectors import Selector
from ueba.events.tidy import SPELLINGS

Table = dict[str, Any]

SELECTOR_KEYS = ("where", "first", "then", "by")
# Fields that every event may have, and that are not remembered by value.
BUILT_IN = ("user", "activity", "action", "city", "event_id", "threat", "vpn", "sensitivity", "outside")
AMOUNTS = ("bytes", "attachments", "links", "recipient_count")
_RESERVED = (
    *(*BUILT_IN, *AMOUNTS, "count", "lat", "lon", "hours", "hour", "span", "group", "tz", "type", "priority"),
    *("record", "rank", "repeats", "assigned"),
)
_FIELD_KEYS: dict[str, Any] = {
    each.name: type(each.default) for each in attributes(Field) if each.name not in ("name", "profiled")
}
_FIELD_KEYS["where"] = (dict, list)
_CHOICES = {"spelling": tuple(SPELLINGS), "compared_by": tuple(COMPARISONS)}


class Declarations:
    """A site's table is laid over a shipped one of the same name, key by key."""

    def __init__(self, own: Sequence[str] = ()) -> None:
        self.signals: dict[str, Table] = {}
        self.activities: dict[str, Table] = {}
        self.techniques: dict[str, Table] = {}
        self._fields: dict[str, Table] = {}
        for document in _shipped():
            self._add(document)
        shipped = set(self._fields)
        documents = list(map(_parse, own))
        for document in documents:
            self._add(document)
            for name, table in document.get("fields", {}).items():  # A carried field that a site declares is kept.
                if not self._fields[name].get("levels", LEVELS) and "levels" not in table:
                    self._fields[name]["levels"] = list(LEVELS)
        self.own_signals = {name for document in documents for name in document if name in self.signals}
        for signal in self.signals.values():  # To name a field in a signal is to declare it.
            if isinstance(name := signal.get("field"), str) and "{" not in name:
                self._fields.setdefault(name, {})
        self.fields = {name: _field(name, table) for name, table in self._fields.items()}
        self.own_fields = [field for name, field in self.fields.items() if name not in shipped]
        self.columns = [name for name, field in self.fields.items() if not (field.of or field.measurements)]
        self.texts = ("user", "activity", "action", *self.columns, "city", "event_id")  # of a canonical event
        for field in self.fields.values():
            self._check_sources("field", field.name, field)
        self._selectors = {level: list(self._read_selectors(level)) for level in LEVELS}
        plain = (name for name, table in self.signals.items() if "for_each" not in table and table.get("enabled", True))
        self.served = {name: own_field(name, self.signals[name], self.fields) for name in plain}
        for name, served in self.served.items():
            for field in served.values():
                self._check_sources("signal", name, field)
                self.fields[field.name] = field

    def fields_at(self, level: str) -> list[Field]:
        """Those whose values rows of this level keep."""
        return [field for field in self.fields.values() if level in field.levels and not field.measurements]

    def read_at(self, level: str) -> list[str]:
        """The fields of an event that rows of this level are made from, with wildcards for measurements."""
        tested = {field for *_, selector in self.selectors(level) for field in selector.fields}
        needed = {
            "user",
            "activity",
            "action",
            *tested,
            *(name for each in self.fields_at(level) for name in each.sources),
        }
        measured = (pattern for field in self.fields.values() for pattern in field.measurements)
        return [*(name for name in self.texts if name in needed), *measured]

    def selectors(self, level: str) -> list[tuple[str, Table, str, Selector]]:
        """Each selector of the signals at this level, after its signal's name and table, and its key there."""
        return self._selectors[level]

    def tests_signals(self, names: Iterable[str]) -> bool:
        """Whether any of the names in a selector is a signal's."""
        return any(name in self.signals or (name.startswith("new_") and name[4:] in self.fields) for name in names)

    def _read_selectors(self, level: str) -> Iterator[tuple[str, Table, str, Selector]]:
        for name, signal in self.signals.items():
            if level in signal.get("levels", LEVELS) and signal.get("enabled", True):
                for key in filter(signal.__contains__, SELECTOR_KEYS):
                    yield name, signal, key, self._selector(name, key, level)

    def _selector(self, name: str, key: str, level: str) -> Selector:
        try:
            selector = Selector(self.signals[name][key])
        except ValueError as error:
            raise fault("signal", name, f"has a `{key}` that {error}") from None
        for field in selector.fields:
            # An event's earlier signals can be tested as its fields can, and a window's in a sequence's first step.
            is_signal = (level == "event" or key == "first") and self.tests_signals([field])
            if field not in (*BUILT_IN, *AMOUNTS, *self.fields) and not is_signal:
                raise fault("signal", name, f"tests {field!r}, which is no field unless [fields.{field}] declares it")
        return selector

    def _check_sources(self, what: str, name: str, field: Field, seen: tuple[str, ...] = ()) -> None:
        for source in field.sources:
            if source not in (*BUILT_IN, *AMOUNTS, *self.fields):
                raise fault(what, name, f"reads {source!r}, which is no field unless [fields.{source}] declares it")
            if source in self.fields and self.fields[source].of:
                if source in seen:
                    raise fault(what, name, "is made of itself")
                self._check_sources(what, name, self.fields[source], (*seen, source))

    def _add(self, document: Table) -> None:
        sections = {"fields": self._fields, "activities": self.activities, "techniques": self.techniques}
        for name, table in document.items():
            known, tables = (sections[name], table) if name in sections else (self.signals, {name: table})
            if not isinstance(tables, dict) or not all(isinstance(each, dict) for each in tables.values()):
                raise fault("entry", name, "is not a table")
            known.update({key: {**known.get(key, {}), **each} for key, each in tables.items()})


def read_declarations(path: str) -> list[str]:
    """The text of a .toml file, or of each one in a folder."""
    files = sorted(Path(path).glob("*.toml")) if Path(path).is_dir() else [Path(path)]
    if not files:
        raise InputError(f"The folder {path} has no .toml file; give signals a file or a folder of them.")
    try:
        return [file.read_text(encoding="utf-8-sig") for file in files]
    except (OSError, UnicodeError):
        raise InputError(f"Cannot read the signals in {path}; check that it is readable UTF-8 text.") from None


def fault(what: str, name: str, problem: str) -> InputError:
    return InputError(f"The {what} {name} {problem}; correct it as docs/signals.md describes.")


def check_table(what: str, name: str, table: Table, kinds: Mapping[str, Any]) -> None:
    """Refuses an unknown key, or a value of another type than `kinds` gives it. A tuple stands for a list of text."""
    for key, value in table.items():
        if key not in kinds:
            raise fault(what, name, f"has an unknown key {key!r} (its keys are {', '.join(kinds)})")
        is_list = isinstance(value, list) and all(isinstance(each, str) for each in value)
        if not (is_list if kinds[key] is tuple else isinstance(value, kinds[key])):
            raise fault(what, name, f"cannot have {key} = {value!r}")
    if set(table.get("levels", ())) - set(LEVELS):
        raise fault(what, name, f"has levels other than {' and '.join(LEVELS)}")


def _field(name: str, table: Table) -> Field:
    if name in _RESERVED or not re.fullmatch(r"(?!ueba|.*__)[a-z][a-z0-9_]{0,63}", name):
        raise fault("field", name, "needs a name of its own, in small letters, digits and underscores")
    check_table("field", name, table, _FIELD_KEYS)
    for key, choices in _CHOICES.items():
        if key in table and table[key] not in choices:
            raise fault("field", name, f"cannot have {key} = {table[key]!r} (it may be {', '.join(choices)})")
    try:
        Selector(table.get("where", {}))
    except ValueError as error:
        raise fault("field", name, f"has a `where` that {error}") from None
    return Field(name, **{"noun": name.replace("_", " "), **table})


def _parse(text: str) -> Table:
    try:
        return tomli.loads(text)
    except (tomli.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"A file of signals is not valid TOML ({error}); correct it.") from None


@cache
def _shipped() -> list[Table]:
    here = Path(__file__).parent
    files = [here / "fields.toml", *sorted((here.parent / "signals" / "catalogue").glob("*.toml"))]
    return [tomli.loads(file.read_text(encoding="utf-8")) for file in files]
