"""Which signals some sources can feed, by what their mappings give."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from ueba.events.declarations import Declarations, Table
from ueba.events.mappings import Fields, Mapping
from ueba.events.selectors import AT_LEAST, Selector

NAMED = ("activity", "effect", "auth_method")  # fields whose values mappings spell out
_ALWAYS_THERE = ("user", "action", AT_LEAST)
# What a site's tables can add, by the field that it needs.
_ADDED = {"outside": "target_user", "threat": "src", "vpn": "src", "sensitivity": "dest", "end_date": "_time"}
_OPERATORS_READ = {"travel": "lat", "after_leaving": "end_date"}


class Offer(NamedTuple):
    """What some events may have: `fields`, and the `values` of those that are named."""

    fields: Collection[str]
    values: dict[str, Collection[str]]


def offers_of(mapping: Mapping) -> Iterator[Offer]:
    """One for each rule that gives events."""
    for rule in mapping.rules:
        values: dict[str, Collection[str]] = {name: set(_constants(rule.fields, name)) for name in NAMED}
        fields = [name for name, lookups in rule.fields.items() if lookups]
        if not rule.ignore and values["activity"] != {"lease"}:
            yield Offer([*fields, *(name for name, needed in _ADDED.items() if needed in fields)], values)


def _constants(fields: Fields, variable: str) -> Iterator[str]:
    for lookup in fields.get(variable, ()):
        if lookup.result not in (None, "*"):
            yield str(lookup.result)
        elif lookup.variable:
            yield from _constants(fields, lookup.variable)


def catalogued(declared: Declarations) -> dict[str, Table]:
    """The signals that stand for a technique, and a site's own."""
    return {
        name: signal
        for name, signal in declared.signals.items()
        if ("check" in signal or name in declared.own_signals)
        and "for_each" not in signal
        and signal.get("enabled", True)
    }


def lacking(name: str, declared: Declarations, offers: Sequence[Offer]) -> list[str]:
    """What the nearest of these offers lack for a signal: fields, or such as `activity=mfa`. Nothing, if it is fed."""
    signal = declared.signals.get(name, {})
    field = signal.get("field", _OPERATORS_READ.get(signal.get("operator", ""), ""))
    read = [field if "operator" in signal else name.removeprefix("new_"), signal.get("with", "")]
    selectors = [signal[key] for key in ("first", "then", "by") if key in signal]
    selectors.append(
        [{**dict.fromkeys(filter(str.isidentifier, read), True), **table} for table in _tables(signal.get("where", {}))]
    )
    found = []
    for written in selectors:
        shortfalls = (list(_unmet(table, offer, declared, offers)) for table in _tables(written) for offer in offers)
        found += min(shortfalls, key=lambda unmet: (sum("=" in each for each in unmet), len(unmet)), default=["events"])
    return list(dict.fromkeys(found))


def _tables(written: Any) -> list[Table]:
    return [written] if isinstance(written, dict) else written


def _unmet(table: Table, offer: Offer, declared: Declarations, offers: Sequence[Offer]) -> Iterator[str]:
    for name, wanted in table.items():
        if name in NAMED:
            if not any(Selector({name: wanted}).takes(**{name: value}) for value in offer.values[name]):
                yield f"{name}={'|'.join(wanted) if isinstance(wanted, list) else wanted}"
        elif declared.tests_signals([name]):
            yield from lacking(name, declared, offers)
        elif name not in _ALWAYS_THERE:
            source = declared.fields[name].parts[0][1] if name in declared.fields else name
            yield from [source] * (source not in offer.fields)
