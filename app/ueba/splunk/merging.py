"""Which kinds of event the indexers may merge.

An event keeps all its fields and its text, unless a trial has shown that a few fields of its *kind* give the same
event. The macro ueba_kind names the kind, by sourcetype, tags and Windows code.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.arrays.columns import texts
from ueba.events.declarations import AMOUNTS
from ueba.events.extraction import Piece, extract
from ueba.events.ledger import Ledger
from ueba.events.mappings import DASH, QUALIFIERS, Mapping, Rule
from ueba.events.scopes import Batch, Scope, field_key
from ueba.events.site import Site
from ueba.files.columns import as_text
from ueba.notes import Notes
from ueba.splunk.reduced import SUMMED

FEWEST_EVENTS = 20
_ADDED, _SUMMED = ("count", *AMOUNTS), {"count", *SUMMED}  # canonical fields, and raw ones
_PLAIN_NAME = re.compile(r"[A-Za-z]\w*", re.ASCII)


class Verdict(NamedTuple):
    """With no `fields`, no rule takes the kind. Events that are `listed` have ids, and are merged but not summed."""

    fields: tuple[str, ...]
    listed: bool = False


def learn_macros(sample: pa.Table, site: Site) -> dict[str, str]:
    """The definitions, by name, that the shipped searches merge by. `sample` has some events of each `ueba_kind`."""
    kinds, verdicts = texts(sample, "ueba_kind"), {}
    for kind in sorted(kinds.unique().drop_null().to_pylist()):
        events = sample.filter(pc.equal(kinds, kind)).combine_chunks()
        events = events.select([name for name in events.column_names if events[name].null_count < len(events)])
        if len(events) >= FEWEST_EVENTS and re.fullmatch(r"[\w:]+", kind) and (verdict := _trial(events, site)):
            verdicts[kind] = verdict
    by_fields = defaultdict(list)
    for kind, verdict in verdicts.items():
        by_fields[verdict.fields].append(kind)
    unmodelled = by_fields.pop((), [])
    cases = [f"in(ueba_kind, {_quoted(own)}), {_as_json(fields)}" for fields, own in by_fields.items()]
    return {
        "ueba_unmodelled_kinds": _quoted(unmodelled),
        "ueba_listed_kinds": _quoted(kind for kind, verdict in verdicts.items() if verdict.listed),
        "ueba_merged_fields": f"case({', '.join(cases)})" if cases else "null()",
    }


def _trial(events: pa.Table, site: Site) -> Verdict | None:
    """None unless the kind can be merged."""
    scope, mapping = _claiming(events, site.mappings)
    names, wanted = events.column_names, site.declared.read_at("window")
    is_windows = "EventCode" in names and mapping and "EventCode" in mapping.raw_fields()
    # Only these are alike enough, within a kind, for a sample to speak for the rest.
    if not (mapping and (is_windows or mapping.name == "canonical" or (mapping.name == "cim" and "tag" in names))):
        return None
    if is_windows and not any(_may_apply(rule, scope) for rule in mapping.rules):
        return Verdict(())
    pieces, variables = _pieces(events, site), [*wanted, *_ADDED, *(name for name in QUALIFIERS if name != "event")]
    expected, listed = _readings(pieces, variables), _share(pieces, "event_id") == 1
    # An event without a user needs its exact time, to go to whoever then held its address.
    can_sum = not _share(pieces, "event_id") and _share(pieces, "user") == 1
    if _share(pieces, "record") or not (listed or can_sum) or not set(wanted) <= set(site.declared.texts):
        return None
    amounts = _named(names, mapping, mapping.raw_fields(_ADDED))
    if not listed and not all(name in _SUMMED and _are_digits(texts(events, name)) for name in amounts):
        return None

    def agrees(fields: Iterable[str]) -> bool:
        kept = events.select([name for name in names if name in {"_time", *fields}])
        return _readings(_pieces(kept, site), variables) == expected

    read = mapping.raw_fields([*variables, *mapping.when, *(name for rule in mapping.rules for name in rule.when)])
    fields = set(filter(_PLAIN_NAME.fullmatch, [*read, *_named(names, mapping, read)]))
    if not agrees(fields):
        return None
    for name in sorted(fields):
        if _is_free_text(texts(events, name)) and agrees(fields - {name}):
            fields.remove(name)
    return Verdict(tuple(sorted(fields if listed else fields - _SUMMED)), listed)


def _claiming(events: pa.Table, mappings: Sequence[Mapping]) -> tuple[Scope, Mapping | None]:
    """The mapping that takes all of the events, if one does."""
    batch = Batch(events)
    for mapping in mappings:
        scope = Scope(batch, np.arange(len(events)), mapping, mapping.fields)
        if (claimed := scope.holds(mapping.when)).any():
            return scope, mapping if claimed.all() else None
    return scope, None


def _may_apply(rule: Rule, scope: Scope) -> bool:
    """A rule that names the code may take a rarer event than the sample has."""
    conditions = {"event": rule.when["event"]} if "event" in rule.when else rule.when
    return not rule.ignore and bool(scope.holds(conditions).any())


def _pieces(events: pa.Table, site: Site) -> list[Piece]:
    return extract(events, site.mappings, Ledger(Notes()))


def _readings(pieces: list[Piece], variables: Sequence[str]) -> list[Any]:
    """What each rule made of which rows."""
    return [(id(each.rule), each.rows.tolist(), [_cells(each, name) for name in variables]) for each in pieces]


def _cells(piece: Piece, name: str) -> list[str | None]:
    cells = as_text(piece.columns[name]).to_pylist() if name in piece.columns else [None] * len(piece.rows)
    return [None if cell in ("", DASH) else cell for cell in cells]


def _share(pieces: list[Piece], name: str) -> float:
    """Of the events that have a value."""
    given = [cell is not None for piece in pieces for cell in _cells(piece, name)]
    return sum(given) / max(len(given), 1)


def _named(names: Sequence[str], mapping: Mapping, fields: Iterable[str]) -> list[str]:
    keys = {field_key(prefix + field) for field in fields for prefix in mapping.prefixes}
    return [name for name in names if field_key(name) in keys]


def _are_digits(cells: pa.Array) -> bool:
    return pc.all(pc.ascii_is_decimal(cells)).as_py()


def _is_free_text(cells: pa.Array) -> bool:
    """Such as a message, a command line or a URL, which would keep most events apart."""
    return 2 * pc.match_substring_regex(cells.unique(), r"[\s/]").true_count > len(cells)


def _quoted(kinds: Iterable[str]) -> str:
    return ", ".join(f'"{kind}"' for kind in kinds) or '"-"'


def _as_json(fields: Iterable[str]) -> str:
    """mvjoin keeps a multivalue's order, and keeps text that looks like a number as text."""
    members = (f"\"{name}\", mvjoin('{name}', ueba_break)" for name in fields)
    return f"json_object({', '.join(members)})"
