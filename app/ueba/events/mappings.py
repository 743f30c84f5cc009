"""Source mappings: data that says how to recognise a source's events and where their canonical fields are.

The shipped ones are in `sources/`. docs/sources.md describes the format.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import tomli

from ueba.errors import InputError
from ueba.events.declarations import AMOUNTS, Declarations

# The first mapping that recognises an event takes it, so particular vendors precede general schemas.
_SHIPPED = (
    "netskope",  # Its records have a `user` and an `activity` of their own.
    *("canonical", "windows_event", "windows_services", "windows", "windows_changes", "keycloak", "teleport"),
    *("okta", "duo", "defender", "azure", "entra_risk", "entra_audit", "entra", "microsoft365", "google", "gcp"),
    *("cloudtrail", "kubernetes", "github", "salesforce", "crowdstrike", "cyberark", "fortigate", "paloalto"),
    *("cisco", "openvpn", "zscaler", "squid", "linux", "auditd", "dhcp", "graylog", "ocsf", "gim", "elastic"),
    *("ecs", "cef", "cim"),
)
_RULE_KEYS = ("when", "ignore", "mail", "part")
_LOOKUP = re.compile(
    r"(?P<field>.*?)(?: ~(?P<mode>xml|hex|count|after|named)? (?P<pattern>.*?))?(?:(?:^| )=> (?P<result>.*))?",
    re.DOTALL,
)

DASH = "-"  # No value, in any source.
TIMES = ("_time", "first_time", "last_time")
NUMBERS = ("count", *AMOUNTS, "lat", "lon")
# What a mapping may give besides canonical fields. `event` names an event that no rule takes.
QUALIFIERS = ("user_domain", "user_id", "repeats", "record", "assigned", "event")
UNREAD = "*"  # as a lookup: whether a row has any field that the mapping does not read

Spec = dict[str, Any]


@dataclass(frozen=True)
class Lookup:
    """One way to get a value: a raw field or a `$variable`, cut by `pattern` or replaced by `result`."""

    field: str
    pattern: str | None = None
    result: str | None = None
    mode: str | None = None

    @property
    def variable(self) -> str | None:
        return self.field[1:] if self.field.startswith("$") and " " not in self.field else None

    @cached_property
    def terms(self) -> list[Lookup]:
        """The fields and variables that it reads."""
        names = [self.pattern.partition("=")[0]] if self.pattern and self.mode == "named" else []
        return [Lookup(term, mode=self.mode) for term in (*re.split(" [+&] ", self.field), *names)]

    @property
    def is_plain(self) -> bool:
        """Whether it gives one field or variable as it is."""
        return self.pattern is None and self.result is None and len(self.terms) == 1


Fields = dict[str, tuple[Lookup, ...]]
Conditions = dict[str, "str | bool"]


@dataclass(frozen=True)
class Rule:
    when: Conditions
    fields: Fields
    changed: frozenset[str]  # The variables that may differ from the mapping's.
    ignore: str | None = None
    # One party to a message: modelled only if it is one of ours, and the next rules still apply.
    mail: bool = False
    # Among the lines of one `record`, those of the lowest rank are the events.
    rank: int = 0


class Mapping:
    def __init__(self, name: str, spec: Spec, texts: Sequence[str]) -> None:
        self.name, self._spec, self.texts = name, spec, texts
        self.title: str = spec.get("title", name)
        self.forms: str = spec.get("forms", "")
        self.source_tz: str | None = spec.get("source_tz")
        self.when: Conditions = spec["when"]
        self.prefixes: tuple[str, ...] = ("", *spec.get("prefixes", ()))
        self.blank: tuple[str, ...] = (DASH, *spec.get("blank", ()))

    @cached_property
    def fields(self) -> Fields:
        return self._parse(self._spec.get("fields", {}))

    @cached_property
    def rules(self) -> list[Rule]:
        return [self._rule(spec, place) for place, spec in enumerate(self._spec.get("rules", [{}]), 1)]

    @cached_property
    def needs(self) -> list[list[str]]:
        """Lists of raw fields. An event of this source has a value in at least one field of each."""
        lists = (list(_feeding(self.fields, [name])) for name, wanted in self.when.items() if wanted is not False)
        return [[field for field, _ in found] for found in lists if all(field for field, _ in found)]

    def raw_fields(self, variables: Sequence[str] | None = None) -> list[str]:
        """Returns the raw fields, without prefixes, that it reads: all, or those whose values the variables take."""
        groups = [self.fields, *(rule.fields for rule in self.rules)]
        found = (pair for group in groups for pair in _feeding(group, variables or list(group)))
        return list(dict.fromkeys(field for field, mode in found if field and not (variables and mode == "count")))

    def _rule(self, spec: Spec, place: int) -> Rule:
        own = self._parse({name: spec[name] for name in spec if name not in _RULE_KEYS})
        fields = {**self.fields, **own}
        changed = _with_dependants(frozenset(own), fields)
        rank = place if spec.get("part") else 0
        return Rule(spec.get("when", {}), fields, changed, spec.get("ignore"), spec.get("mail", False), rank)

    def _parse(self, fields: Spec) -> Fields:
        return {name: tuple(self._lookups(_as_list(value))) for name, value in fields.items()}

    def _lookups(self, entries: list[str]) -> Iterator[Lookup]:
        macros = self._spec.get("macros", {})
        for entry in entries:
            call = re.fullmatch(r"(\w+)\((.*)\)", entry)
            for text in _expand(macros[call[1]], call[2].split(", ")) if call and call[1] in macros else [entry]:
                parts = _LOOKUP.fullmatch(text)
                assert parts
                yield Lookup(parts["field"], parts["pattern"], parts["result"], parts["mode"])


def _expand(templates: list[str], arguments: list[str]) -> list[str]:
    for number, argument in enumerate(arguments, 1):
        templates = [template.replace(f"%{number}", argument) for template in templates]
    return templates


def _feeding(fields: Fields, variables: Sequence[str]) -> Iterator[tuple[str, str | None]]:
    """Yields each raw field behind the variables, with its lookup's mode. A constant's field is empty."""
    for variable in variables:
        for term in (term for lookup in fields.get(variable, ()) for term in lookup.terms):
            if term.variable:
                yield from _feeding(fields, [term.variable])
            elif term.field != UNREAD:
                yield term.field, term.mode


def _with_dependants(variables: frozenset[str], fields: Fields) -> frozenset[str]:
    """Adds the variables that read these, however indirectly. A lookup that counts reads `count`."""
    more = variables | {
        name
        for name, lookups in fields.items()
        for term in (term for lookup in lookups for term in lookup.terms)
        if term.variable in variables or (term.mode == "count" and "count" in variables)
    }
    return variables if more == variables else _with_dependants(more, fields)


def _as_list(value: str | list[str]) -> list[str]:
    return [f"=> {value}"] if isinstance(value, str) else value


@cache
def shipped_specs() -> dict[str, Spec]:
    folder = Path(__file__).with_name("sources")
    return tomli.loads("\n".join((folder / f"{name}.toml").read_text(encoding="utf-8") for name in _SHIPPED))


def build_mappings(own: dict[str, Spec], declared: Declarations) -> list[Mapping]:
    """Returns the mappings in the order to try them. A site's own come first, or are laid over one of the same name."""
    specs = {name: spec for name, spec in own.items() if name not in shipped_specs()}
    specs.update({name: _overlay(spec, own.get(name, {})) for name, spec in shipped_specs().items()})
    # Canonical events give each field under its own name. A site's field is sought in every source.
    shipped = {name: [name] for name in declared.columns if name not in {field.name for field in declared.own_fields}}
    added = {field.name: [field.name] for field in declared.own_fields if field.name in declared.columns}
    added |= {field.name: list(field.read) for field in declared.fields.values() if field.read}
    specs["canonical"] = _overlay({"fields": shipped}, specs["canonical"])
    specs["common"] = _overlay({"fields": added}, specs["common"])

    def complete(name: str, seen: tuple[str, ...] = ()) -> Spec:
        if name not in specs or name in seen:
            raise InputError(f"The mapping {seen[-1]} cannot extend {name!r}; name another existing mapping.")
        base = {} if name == "common" else complete(specs[name].get("extends", "common"), (*seen, name))
        return _overlay(base, specs[name])

    # A table without `when` only serves as a base for others.
    names = sorted((name for name in specs if "when" in specs[name]), key=lambda name: specs[name].get("last", False))
    return [Mapping(name, complete(name), declared.texts) for name in names]


def _overlay(base: Spec, top: Spec) -> Spec:
    """Puts `top`'s lookups, rules and prefixes ahead of `base`'s. Its other settings replace them."""
    merged = {**base, **top, "macros": {**base.get("macros", {}), **top.get("macros", {})}}
    for key in ("prefixes", "rules"):
        if key in merged:
            merged[key] = [*top.get(key, ()), *base.get(key, ())]
    below, above = base.get("fields", {}), top.get("fields", {})
    merged["fields"] = {
        name: _as_list(above.get(name, [])) + _as_list(below.get(name, [])) for name in {**below, **above}
    }
    return merged
