"""Turns the declared signals into those of one model, by what its training rows can feed."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from dataclasses import field as attribute
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pyarrow as pa

from ueba.arrays.columns import numbers, texts
from ueba.baselines.moments import MEMORIES
from ueba.baselines.scales import SCALES
from ueba.errors import InputError
from ueba.events.declarations import AMOUNTS, BUILT_IN, Declarations, Table, check_table, fault
from ueba.events.fields import LEVELS, Field
from ueba.events.measurements import measurements_in
from ueba.features.columns import amount_column, count_column, kinds_in, values_column
from ueba.signals import activities
from ueba.signals.operators import OPERATORS
from ueba.signals.operators.published import PUBLISHED
from ueba.signals.sentences import plural, unknown_slots, with_words
from ueba.signals.signal import Signal, SignalSet

MAX_TABLE_FIELDS = 1024
_OWN_KEYS = {
    **dict.fromkeys(
        ("operator", "reason", "family", "field", "scale", "baseline", "parent", "technique", "check"), str
    ),
    **dict.fromkeys(("trend", "weighted", "personal", "dangerous"), bool),
}
# These stay in the catalogue, and are no part of a model.
_CATALOGUE_KEYS = {
    "levels": tuple,
    "for_each": str,
    "only": tuple,
    "except": tuple,
    "enabled": bool,
    "false_positives": str,
}
_CHOICES = {"operator": tuple(OPERATORS), "scale": SCALES, "baseline": tuple(MEMORIES), "for_each": ("field",)}
_NEVER_MATCHED = ("_", "ueba_")
_DESCRIBING = ("user", "group", "span", "tz", "priority", "start_date", "end_date")


@dataclass
class Supply:
    """What some training rows have: kinds of activity, amounts by their column, and fields with values."""

    kinds: Collection[str]
    amounts: Collection[str]
    fields: Collection[str]
    measurements: Mapping[str, str] = attribute(default_factory=dict)  # columns, each with its field

    @classmethod
    def of(cls, rows: pa.Table, level: str, declared: Declarations) -> Supply:
        names = set(rows.column_names)

        def has_number(name: str) -> bool:
            return name in names and bool((numbers(rows, name) > 0).any())

        def has_text(*columns: str) -> bool:
            return any(name in names and texts(rows, name).null_count < len(rows) for name in columns)

        measured = measurements_in(sorted(names), declared.own_fields)
        if level == "event":
            given = {name for name in declared.columns if has_text(name, *["process"] * (name == "command"))}
            return cls((), (), supplied(given, declared), measured)
        kinds = [kind for kind in kinds_in(names) if has_number(count_column(kind))]
        amounts = filter(has_number, (amount_column(kind, amount) for kind in kinds for amount in AMOUNTS))
        fields = declared.fields_at(level)
        tallied = (each.name for each in fields if has_text(*(values_column(kind, each.tallied_as) for kind in kinds)))
        return cls(kinds, list(amounts), list(tallied), measured)


def supplied(columns: Collection[str], declared: Declarations) -> set[str]:
    """The fields that events with these columns can have."""
    fields = set(columns)
    for field in declared.fields.values():
        needed = {field.parts[0][1], *field.selector.fields} - {*BUILT_IN, *AMOUNTS}
        fields |= {field.name} if field.of and needed <= fields else set()
    return fields


def choose_signals(level: str, declared: Declarations, supply: Supply, published: bool = False) -> SignalSet:
    """With `published`, the inputs of the published recipes are among them."""
    check_signals(declared)
    found = {signal.name: signal for signal in _of_activities(level, declared, supply)}
    for name, table in _expanded(level, declared, supply.fields).items():
        if name in found:  # A table may change an activity's signal.
            found[name] = replace(found[name], **{key: table[key] for key in table if key in _OWN_KEYS})
        elif "operator" in table and level in table.get("levels", LEVELS):
            found[name] = _signal(name, table, level, declared)
        if not table.get("enabled", True):
            found.pop(name, None)
    signals = [each if each.parent in found else replace(each, parent="") for each in found.values()]
    signals += [
        Signal(name, "published", scale="value") for name in PUBLISHED[level] if published and name not in found
    ]
    signals += [Signal(name, "measurement", family=field, scale="value") for name, field in supply.measurements.items()]
    return SignalSet(level, signals, _fields_of(signals, level, declared), declared.activities)


def _fields_of(signals: Sequence[Signal], level: str, declared: Declarations) -> list[Field]:
    """Those whose values the signals read, and those that are made of others for them to test."""
    served = [field for signal in signals for field in declared.served.get(signal.name, {}).values()]
    read = {signal.field for signal in signals} | {field.name for field in served}
    tested = {name for signal in signals for selector in signal.selectors.values() for name in selector.fields}
    tested.update(name for field in served for name in field.sources)
    return [each for each in declared.fields_at(level) if each.name in read or (each.of and each.name in tested)]


def table_signals(rows: pa.Table, patterns: Sequence[str]) -> SignalSet:
    """The chosen numeric fields of any table, as they are."""
    offered = [name for name in rows.column_names if not name.startswith(_NEVER_MATCHED) and name not in _DESCRIBING]
    chosen: set[str] = set()
    for pattern in patterns:
        matched = [name for name in offered if name == pattern or fnmatchcase(name, pattern)]
        if len(matched) > MAX_TABLE_FIELDS:
            raise InputError(f"{pattern} matches {len(matched):,} fields; choose at most {MAX_TABLE_FIELDS:,}.")
        if not (numeric := [name for name in matched if np.isfinite(numbers(rows, name)).any()]):
            raise InputError(f"No numeric field matches {pattern}; choose among {', '.join(offered[:30])}.")
        chosen.update(numeric)
    return of_columns(sorted(chosen))


def of_columns(names: Sequence[str]) -> SignalSet:
    return SignalSet("table", [Signal(name, "column", family=name, scale="value") for name in names], (), {})


def check_signals(declared: Declarations) -> None:
    """Refuses by name whatever is unknown or ill-formed, whether or not any rows would feed it."""
    for kind, table in declared.activities.items():
        check_table("activity", kind, table, activities.KEYS)
    for name, table in declared.techniques.items():
        check_table("technique", name, table, {"name": str})
    for level in LEVELS:
        for name, table in _expanded(level, declared, declared.fields).items():
            _check(name, table, level, declared)


def _check(name: str, table: Table, level: str, declared: Declarations) -> None:
    for key, choices in _CHOICES.items():
        if key in table and table[key] not in choices:
            raise fault("signal", name, f"cannot have {key} = {table[key]!r} (it may be {', '.join(choices)})")
    operator = OPERATORS.get(table.get("operator", ""))
    check_table("signal", name, table, {**_OWN_KEYS, **_CATALOGUE_KEYS, **(operator.settings if operator else {})})
    if not operator:
        is_of_activity = name in PUBLISHED["window"] or re.search(r"_(count|bytes|attachments|links|recipients)$", name)
        if not is_of_activity and not any(
            name in _expanded(each, declared, declared.fields, templates_only=True) for each in LEVELS
        ):
            raise fault("signal", name, "has no operator")
    elif level in table.get("levels", LEVELS):
        if not re.fullmatch(r"(?!ueba_)[a-z]\w{0,99}", name) or name in (*declared.texts, *_DESCRIBING, *AMOUNTS):
            raise fault("signal", name, "needs a name of its own, in letters, digits and underscores")
        if missing := [key for key in operator.required if key not in table]:
            raise fault("signal", name, f"lacks `{missing[0]}`, which the operator {table['operator']} needs")
        signal = _signal(name, table, level, declared)
        if signal.field and level not in declared.fields[signal.field].levels:
            raise fault("signal", name, f"needs `levels`, since {level} rows do not keep the field {signal.field}")
        if slots := unknown_slots(signal.reason):
            raise fault("signal", name, f"has a reason with the unknown slot {{{slots[0]}}}")
        if problem := operator.problem(signal, level):
            raise fault("signal", name, problem)


def _of_activities(level: str, declared: Declarations, supply: Supply) -> Iterator[Signal]:
    always = (kind for kind, described in declared.activities.items() if described.get("always"))
    for kind in sorted({*supply.kinds, *always}) if level == "window" else ():
        yield activities.count_signal(kind, declared.activities)
        for amount in AMOUNTS:
            if amount_column(kind, amount) in supply.amounts:
                yield activities.amount_signal(kind, amount, declared.activities)


def _expanded(
    level: str, declared: Declarations, fields: Collection[str], *, templates_only: bool = False
) -> dict[str, Table]:
    """Each template once for each of these fields, and then the other tables, laid over any of the same name."""
    tables: dict[str, Table] = {}
    for name, table in declared.signals.items():
        if "for_each" in table:
            for field in declared.fields_at(level):
                wanted = field.name in table.get("only", [field.name]) and field.name not in table.get("except", ())
                if wanted and field.profiled and field.name in fields:
                    words = {"field": field.name}
                    own = {
                        key: with_words(each, words) if isinstance(each, str) else each for key, each in table.items()
                    }
                    tables[with_words(name, words)] = {**own, **words}
    for name, table in () if templates_only else declared.signals.items():
        if "for_each" not in table and (name in declared.own_signals or _is_fed(name, declared, fields)):
            tables[name] = {**tables.get(name, {}), **table}
    return tables


def _is_fed(name: str, declared: Declarations, fields: Collection[str]) -> bool:
    """An audit log may show any dangerous operation one day, though training has none of it."""
    field = declared.fields.get(declared.signals[name].get("field", ""))
    if field and field.levels and field.name not in fields:
        return False
    own = declared.served.get(name, {}).values()
    is_plain = all(set(each.sources) <= {*BUILT_IN, *fields} for each in own)
    return is_plain or "operation" in fields or any(each.name in fields for each in own)


def _signal(name: str, table: Table, level: str, declared: Declarations) -> Signal:
    field = declared.fields.get(table.get("field", "")) or Field("")
    served = {key: each.name for key, each in declared.served.get(name, {}).items()}
    # Such a field has taken the signal's choice of events upon itself.
    dropped = ("where",) if served.keys() & {"field", "with"} else ()
    family = table.get("family", name if served else field.name or name)
    table = {key: value for key, value in {**table, **served}.items() if key not in dropped}
    words = {"noun": field.noun, "nouns": plural(field.noun)}
    reason = table.get("reason") or OPERATORS[table["operator"]].reason.replace("{name}", name.replace("_", " "))
    own: dict[str, Any] = {key: value for key, value in table.items() if key in _OWN_KEYS}
    own["trend"] = own.get("trend", False) and level == "window"  # Events come at no steady pace.
    own.update(reason=with_words(reason, words), family=family)
    settings = {key: value for key, value in table.items() if key not in {**_OWN_KEYS, **_CATALOGUE_KEYS}}
    return Signal(name, **own, settings=settings)
