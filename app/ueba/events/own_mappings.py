"""Reads and checks the mappings that a site adds: TOML like the shipped ones, or a table with a row per rule."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any, Union

import pyarrow as pa
import pyarrow.compute as pc
import tomli

from ueba.errors import InputError
from ueba.events.declarations import Declarations
from ueba.events.lookups import LookupTable
from ueba.events.mappings import NUMBERS, QUALIFIERS, TIMES, Fields, Mapping, Spec, build_mappings, shipped_specs
from ueba.events.scopes import whole_line, with_named_group
from ueba.options import ZONE

Written = Union[str, pa.Table]

_OTHER_OUTPUTS = (*TIMES, *NUMBERS, *QUALIFIERS)
_TEXT_LIST = [str]
_CONDITIONS = {str: (str, bool)}
_VALUE = (str, _TEXT_LIST)
_SETTINGS: dict[str, Any] = {
    **dict.fromkeys(["title", "forms", "extends", "source_tz"], str),
    **dict.fromkeys(["prefixes", "blank"], _TEXT_LIST),
    "last": bool,
    "macros": {str: _TEXT_LIST},
    "when": _CONDITIONS,
    "fields": {str: _VALUE},
    "rules": [dict],
}
_RULE_SETTINGS: dict[str, Any] = {"when": _CONDITIONS, "ignore": str, "mail": bool, "part": bool}


def with_own_mappings(written: Sequence[Written], declared: Declarations) -> list[Mapping]:
    """Returns all mappings, given the site's as TOML texts and tables."""
    own: dict[str, Spec] = {}
    for item in written:
        try:
            own.update(tomli.loads(item) if isinstance(item, str) else _from_table(item, declared.texts))
        except (tomli.TOMLDecodeError, RecursionError) as error:
            raise InputError(f"A mapping is not valid TOML ({error}); correct it.") from None
    for name, spec in own.items():
        _check_shape(name, spec)
    mappings = build_mappings(own, declared)
    for mapping in mappings if own else ():
        check_mapping(mapping)
    return mappings


def _from_table(table: pa.Table, texts: Sequence[str]) -> dict[str, Spec]:
    lookup = LookupTable(table, "mappings")
    heads = zip(*(lookup.first(name, required=True).to_pylist() for name in ("source", "when_field", "when_value")))
    cells = {name: lookup.first(name).to_pylist() for name in (*texts, *_OTHER_OUTPUTS)}
    specs = {}
    for row, (source, field, value) in enumerate(heads):
        if not (source and field):
            raise InputError(f"Row {row + 1} of the mappings table has no source or when_field; fill in both.")
        given = {name: column[row] for name, column in cells.items() if column[row]}
        fields = {name: cell if name == "activity" else [cell] for name, cell in given.items()}
        specs[f"{source} (row {row + 1})"] = {
            "title": source,
            "when": {"marker": value or True},
            "fields": {"marker": [field], **fields},
        }
    return specs


def _fits(value: Any, shape: Any) -> bool:
    if isinstance(shape, tuple):
        return any(_fits(value, choice) for choice in shape)
    if isinstance(shape, (list, dict)):
        inner = shape[0] if isinstance(shape, list) else shape[str]
        items = value.values() if isinstance(value, dict) else value
        return isinstance(value, type(shape)) and all(_fits(item, inner) for item in items)
    return isinstance(value, shape)


def _check_shape(name: str, spec: Any) -> None:
    if not isinstance(spec, dict) or not ("when" in spec or name in shipped_specs()):
        raise _fault(name, "is not a table with a `when`")
    for key, value in spec.items():
        if not _fits(value, _SETTINGS.get(key, ())):
            raise _fault(name, f"has an unknown or ill-formed setting {key!r}")
    for rule in spec.get("rules", ()):
        for key, value in rule.items():
            if not _fits(value, _RULE_SETTINGS.get(key, _VALUE)):
                raise _fault(name, f"has a rule with an ill-formed {key!r}")


def check_mapping(mapping: Mapping) -> None:
    groups = [mapping.fields, *(rule.fields for rule in mapping.rules)]
    lookups = {lookup for group in groups for entries in group.values() for lookup in entries}
    conditions = [item for when in (mapping.when, *(rule.when for rule in mapping.rules)) for item in when.items()]
    used = {term.variable for lookup in lookups for term in lookup.terms} | {name for name, _ in conditions}
    for variable, _ in conditions:
        if variable not in mapping.fields:
            raise _fault(mapping.name, f"tests {variable!r}, which its fields do not define")
    if mapping.source_tz:
        try:
            ZONE.parse(mapping.source_tz)
        except ValueError:
            raise _fault(mapping.name, f"has the unknown source_tz {mapping.source_tz!r}") from None
    for group in groups:
        for variable in group:
            if variable not in {*used, *mapping.texts, *_OTHER_OUTPUTS} and variable not in _shipped_variables():
                raise _fault(mapping.name, f"defines {variable!r}, which is no canonical field and is never used")
            _check_no_loop(mapping.name, group, (variable,))
    for pattern in {whole_line(wanted) for _, wanted in conditions if isinstance(wanted, str)}:
        _check_pattern(mapping.name, pc.match_substring_regex, pattern)
    for lookup in lookups:
        if lookup.pattern and lookup.result is None:
            _check_pattern(mapping.name, pc.extract_regex, with_named_group(lookup.pattern))
        elif lookup.pattern:
            result = lookup.result if "\\" in str(lookup.result) else ""
            _check_pattern(mapping.name, pc.replace_substring_regex, lookup.pattern, result)


@cache
def _shipped_variables() -> set[str]:
    """A mapping inherits these, and need not use them."""
    specs = shipped_specs().values()
    return {name for spec in specs for group in (spec.get("fields", {}), *spec.get("rules", ())) for name in group}


def _check_no_loop(name: str, fields: Fields, path: tuple[str, ...]) -> None:
    for variable in {term.variable for lookup in fields.get(path[-1], ()) for term in lookup.terms if term.variable}:
        if variable in path:
            raise _fault(name, f"defines {variable!r} by itself")
        _check_no_loop(name, fields, (*path, variable))


def _check_pattern(name: str, function: Any, *arguments: str | None) -> None:
    try:
        function(pa.array([""]), *arguments)
    except pa.ArrowInvalid as error:
        raise _fault(name, f"has a pattern that RE2 refuses ({error})") from None


def _fault(name: str, fault: str) -> InputError:
    return InputError(f"The mapping {name} {fault}; correct it as docs/sources.md describes.")
