"""Chooses a mapping and a rule for each raw row, and pulls out the canonical fields as the source wrote them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial, reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.events.distinct import encode, last_value
from ueba.events.envelopes import ENVELOPES, open_envelopes
from ueba.events.ledger import NOT_MODELLED, UNKNOWN_SOURCE, UNRECOGNISED, Ledger, Reason
from ueba.events.mappings import NUMBERS, QUALIFIERS, TIMES, Mapping, Rule
from ueba.events.scopes import Batch, Scope
from ueba.files.columns import as_text, name_key

_MOST_ENVELOPES = 2
# These go by names such as `user` and `url`, which any product may use as keys beside an outcome that they do not read.
_NOT_FOR_PAIRS = ("cim", "sparse")


@dataclass
class Piece:
    """The rows of a batch that one rule took."""

    mapping: Mapping
    rule: Rule
    rows: np.ndarray
    columns: dict[str, pa.Array]


def extract(batch: pa.Table, mappings: Sequence[Mapping], ledger: Ledger) -> list[Piece]:
    pieces, left = _claim(batch, mappings, ledger, from_pairs=np.zeros(len(batch), bool))
    if len(left):
        inner, unclaimed = _claim_contents(batch.take(left), mappings, ledger)
        pieces += [replace(piece, rows=left[piece.rows]) for piece in inner]
        left = left[unclaimed]
    ledger.lose(UNKNOWN_SOURCE, UNRECOGNISED, len(left), lambda: describe_row(batch, left[0]))
    return pieces


def _claim_contents(table: pa.Table, mappings: Sequence[Mapping], ledger: Ledger) -> tuple[list[Piece], np.ndarray]:
    """Like `_claim`, with the fields inside each row's envelope ahead of its own. One envelope may hold another."""
    pieces: list[Piece] = []
    contents, places = table, np.arange(len(table))
    left = places
    for _ in range(_MOST_ENVELOPES):
        contents, rows, is_json = open_envelopes(contents, lambda key: name_key(key) in _keys_read(tuple(mappings)))
        if not len(rows):
            break
        own, places = table.take(rows), places[rows]
        table = pa.table(contents.columns + own.columns, contents.column_names + own.column_names)
        inner, unclaimed = _claim(table, mappings, ledger, from_pairs=~is_json)
        pieces += [replace(piece, rows=places[piece.rows]) for piece in inner]
        left = np.setdiff1d(left, np.delete(places, unclaimed), assume_unique=True)
        table, contents, places = table.take(unclaimed), contents.take(unclaimed), places[unclaimed]
    return pieces, left


def _claim(
    table: pa.Table, mappings: Sequence[Mapping], ledger: Ledger, from_pairs: np.ndarray
) -> tuple[list[Piece], np.ndarray]:
    """Returns the pieces, and the numbers of the rows that no mapping recognises."""
    batch = Batch(table)
    pieces: list[Piece] = []
    unclaimed = np.ones(len(table), bool)
    for mapping in mappings:
        rows = _candidates(batch, mapping, unclaimed & ~from_pairs if mapping.name in _NOT_FOR_PAIRS else unclaimed)
        if len(rows):
            scope = Scope(batch, rows, mapping, mapping.fields)
            claimed = scope.holds(mapping.when)
            if claimed.any():
                scope = scope.narrow(claimed)
                pieces += _apply_rules(scope, mapping, ledger)
                if len(scope.rows) == len(table):
                    return pieces, rows[:0]
                unclaimed[scope.rows] = False
    return pieces, np.flatnonzero(unclaimed)


def _candidates(batch: Batch, mapping: Mapping, unclaimed: np.ndarray) -> np.ndarray:
    """Rules out the rows that lack the mapping's fields, which takes no look at any text."""
    for fields in mapping.needs:
        indexes = {index for field in fields for index in batch.find(field, mapping.prefixes)}
        if not indexes:
            return np.zeros(0, int)
        unclaimed = unclaimed & reduce(np.logical_or, map(batch.filled, indexes))
    return np.flatnonzero(unclaimed)


def _apply_rules(scope: Scope, mapping: Mapping, ledger: Ledger) -> Iterator[Piece]:
    open_rows = np.ones(len(scope.rows), bool)
    used = ~open_rows
    for rule in mapping.rules:
        taken = open_rows & scope.holds(rule.when)
        if not taken.any():
            continue
        if rule.ignore:
            reason = Reason("dropped", rule.ignore, expected=True)
            ledger.lose(mapping.title, reason, taken.sum(), partial(_event_name, scope, taken))
        else:
            yield _piece(scope.narrow(taken, rule), mapping, rule)
        used |= taken
        if not rule.mail:
            open_rows &= ~taken
            if not open_rows.any():
                break
    ledger.lose(mapping.title, NOT_MODELLED, (~used).sum(), partial(_event_name, scope, ~used))


def _piece(scope: Scope, mapping: Mapping, rule: Rule) -> Piece:
    values = {name: scope.value(name) for name in ("user", *QUALIFIERS) if name != "event"}
    values.update({name: scope.output(name) for name in (*TIMES, *mapping.texts, *NUMBERS) if name not in values})
    columns = {name: value for name, value in values.items() if value is not None}
    if not rule.mail or "user" not in columns:
        return Piece(mapping, rule, scope.rows, columns)
    # A message is an event for each of its recipients.
    parties = pc.split_pattern_regex(pc.utf8_trim(as_text(columns["user"]), " ;,\n"), r"\s*[;,\n][;,\s]*")
    owners = pc.list_parent_indices(parties).to_numpy()
    columns = {name: column.take(owners) for name, column in columns.items()}
    columns["user"] = pc.replace_substring_regex(parties.flatten(), r"^.*<|>$", "")
    return Piece(mapping, rule, scope.rows[owners], columns)


def _event_name(scope: Scope, rows: np.ndarray) -> str | None:
    names = scope.value("event")
    if names is None:
        return None
    return ", ".join(last_value(encode(as_text(names).filter(rows)).dictionary[:5]).drop_null().to_pylist())


@lru_cache(maxsize=4)
def _keys_read(mappings: tuple[Mapping, ...]) -> frozenset[str]:
    fields = ((mapping.prefixes, mapping.raw_fields()) for mapping in mappings)
    keys = (name_key(prefix + name) for prefixes, names in fields for prefix in prefixes for name in names)
    return frozenset(keys).union(map(name_key, ENVELOPES))


def describe_row(batch: pa.Table, row: int) -> str:
    cells = ((name, column[int(row)]) for name, column in zip(batch.column_names, batch.columns))
    return " ".join(f"{name}={str(cell)[:120]}" for name, cell in cells if cell.is_valid and str(cell))[:300]


def nearest_mapping(names: Sequence[str], mappings: Sequence[Mapping]) -> Mapping:
    """Returns the mapping that reads most of these fields, counting a field that few others read for more."""
    keys = set(map(name_key, names))
    shared = [
        {name_key(prefix + field) for prefix in mapping.prefixes for field in mapping.raw_fields()} & keys
        for mapping in mappings
    ]
    weights = [sum(1 / sum(key in other for other in shared) for key in sorted(own)) for own in shared]
    if len(shared[weights.index(max(weights))]) < 2 or max(weights) < 1:  # One name in common is chance.
        return next(mapping for mapping in mappings if mapping.name == "canonical")
    return mappings[weights.index(max(weights))]
