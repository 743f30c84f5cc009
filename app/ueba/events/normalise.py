"""Raw batches from any source in, canonical batches out."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Callable

import numpy as np
import pyarrow as pa

from ueba.arrays.columns import as_array
from ueba.errors import InputError
from ueba.events.context import Context
from ueba.events.conversion import ACTIONS, SUCCESS, Columns, Converter
from ueba.events.declarations import AMOUNTS
from ueba.events.distinct import encode
from ueba.events.extraction import ENVELOPES, Piece, describe_row, extract, nearest_mapping
from ueba.events.identities import Identities
from ueba.events.ledger import BAD_COUNT, BAD_TIME, NO_USER, UNKNOWN_SOURCE, Ledger, Reason
from ueba.events.mappings import NUMBERS, TIMES
from ueba.events.scopes import field_key
from ueba.events.site import Site
from ueba.files.columns import as_text, is_valid, listed
from ueba.notes import Notes

Faults = list[tuple[Reason, np.ndarray]]  # Each with a mask of the rows that have it.

_CODED = pa.dictionary(pa.int32(), pa.string())
_EMPTY = pa.schema({"_time": pa.float64(), "user": _CODED, "activity": _CODED})


class Normaliser:
    """Call it with each raw batch, typed or all text, and then call `finish`.

    A canonical batch keeps the input's order. It always has `_time` (float64 epoch seconds), `user` and `activity`,
    without nulls, and the other canonical columns only if they have values. Numbers are float64. Text is
    dictionary-encoded, and a dictionary may hold unused values. `action` is success, failure or blocked. Things are
    in lower case, but for `country` (an ISO code) and `city`; several domains are joined by `;`. The site's
    context adds `sensitivity`, `threat` and `vpn`.
    """

    def __init__(self, site: Site, notes: Notes, *, note_lost_rows: bool = True) -> None:
        self.ledger = Ledger(notes if note_lost_rows else Notes())
        self._mappings, self._texts = site.mappings, site.declared.texts
        self._converter = Converter(site.dates, site.declared.fields.values(), notes)
        self._identities = Identities(site.directory, site.hosts, notes)
        self._context = Context(site)
        self._fields_seen: dict[str, None] = {}
        notes.extend(site.notes)

    def __call__(self, raw: pa.Table) -> pa.Table:
        raw = raw.combine_chunks()
        if not self.ledger.recognised:
            filled = (name for name, column in zip(raw.column_names, raw.columns) if column.null_count < len(column))
            self._fields_seen.update(dict.fromkeys(filled))
        pieces = [piece for piece in extract(raw, self._mappings, self.ledger) if len(piece.rows)]
        if not pieces:
            return _EMPTY.empty_table()
        sizes = [len(piece.rows) for piece in pieces]
        columns = _join([self._read(piece) for piece in pieces], sizes, self._texts)
        self._converter.tidy(columns)
        mail = np.repeat([piece.rule.mail for piece in pieces], sizes)
        columns["user"], no_entity = self._identities.resolve(columns["user"], columns.get("dest"), mail)

        kept = self._account(raw, pieces, [(BAD_TIME, ~is_valid(columns["_time"])), *no_entity, *_bad_counts(columns)])
        rows = np.concatenate([piece.rows for piece in pieces])
        if len(pieces) > 1 or not kept.all():
            order = np.argsort(rows, kind="stable")
            order = order[kept[order]]
            columns = {name: column.take(order) for name, column in columns.items()}
            mail, rows = mail[order], rows[order]

        self._identities.observe(columns["user"], _failed(columns), mail, rows)
        self._context.add_to(columns)
        return pa.table(columns)

    def finish(self) -> dict[str, str | None]:
        """Returns new names for users that only the whole input explains; None means not one of ours.

        Without the site's domains, `corp\\ann` becomes `ann` here, as does a SID that another event names.
        Raises InputError if there were rows and none could be understood.
        """
        lost = self.ledger.lost
        if lost and not self.ledger.recognised and not any(reason.expected for _, reason in lost):
            raise InputError(self._why_nothing())
        return self._identities.renames()

    @property
    def domains(self) -> list[str]:
        """The site's own domains: those given and, after `finish`, those learned. Small runs should be given them."""
        return sorted(self._identities.domains)

    def _read(self, piece: Piece) -> Columns:
        """The piece's fields, with one account's name, parsed times and numbers, and the three that every event has."""
        columns, nothing = dict(piece.columns), pa.nulls(len(piece.rows), pa.string())
        user = self._identities.account(columns)
        columns = {"_time": nothing, "activity": nothing, **columns, "user": nothing if user is None else user}
        self._converter.parse(columns)
        return columns

    def _account(self, raw: pa.Table, pieces: list[Piece], faults: Faults) -> np.ndarray:
        """Enters each row in the ledger, under its first fault if it has any, and returns a mask of the sound ones."""
        sound, start = [], 0
        for piece in pieces:
            kept, end = np.ones(len(piece.rows), bool), start + len(piece.rows)
            for reason, rows in faults:
                if len(faulty := np.flatnonzero(rows[start:end] & kept)):
                    example = partial(_example, raw, piece, reason, faulty[0])
                    self.ledger.lose(piece.mapping.title, reason, len(faulty), example)
                    kept[faulty] = False
            self.ledger.recognise(piece.mapping.title, np.count_nonzero(kept))
            sound.append(kept)
            start = end
        return np.concatenate(sound)

    def _why_nothing(self) -> str:
        seen = list(self._fields_seen)
        source, reason, example = self.ledger.main_loss()
        if source != UNKNOWN_SOURCE:
            return (
                f"No event is usable, since {reason.text} ({example}): they were read as {source}, and the fields "
                f"seen are {listed(seen)}; give each a _time and a user, or add a mapping."
            )
        return (
            f"No event was recognised ({example}): the fields seen are {listed(seen)}, and the nearest mapping is "
            f"{nearest_mapping(seen, self._mappings).title}; give each a _time, a user and an activity, "
            "or add a mapping."
        )


def _join(parts: Sequence[Columns], sizes: Sequence[int], texts: Sequence[str]) -> Columns:
    joined = {}
    for name in (*TIMES, *texts, *NUMBERS):
        if any(name in part for part in parts):
            arrays = [part[name] if name in part else pa.nulls(size, pa.float64()) for part, size in zip(parts, sizes)]
            joined[name] = as_array(pa.chunked_array(list(map(encode, arrays)) if name in texts else arrays))
    return joined


def _bad_counts(columns: Columns) -> Faults:
    if "count" not in columns:
        return []
    counts = columns["count"].fill_null(1).to_numpy()
    return [(BAD_COUNT, ~((counts >= 1) & (counts < 2**40) & (counts == np.floor(counts))))]


def _failed(columns: Columns) -> np.ndarray:
    if "action" not in columns:
        return np.zeros(len(columns["user"]), bool)
    return columns["action"].indices.to_numpy() != ACTIONS.index(SUCCESS)


def _example(raw: pa.Table, piece: Piece, reason: Reason, row: int) -> str:
    """The value at fault as it was written or, if there is none, the whole row."""
    cells = (
        None if reason == NO_USER else piece.columns.get({BAD_TIME: "_time", BAD_COUNT: "count"}.get(reason, "user"))
    )
    return (cells is not None and as_text(cells[row : row + 1])[0].as_py()) or describe_row(raw, piece.rows[row])


def source_fields(site: Site, *, wildcards: bool = False) -> list[str]:
    """Returns every raw field that a mapping reads. With `wildcards`, `prefix*` stands for those under a prefix."""
    names = dict.fromkeys(ENVELOPES)
    for mapping in site.mappings:
        fields = mapping.raw_fields()
        for prefix in mapping.prefixes:
            names.update(
                dict.fromkeys([f"{prefix}*"] if prefix and wildcards else [prefix + field for field in fields])
            )
    return list(names)


def amount_fields(site: Site) -> list[str]:
    """Returns the raw fields that hold amounts, which a search that reduces rows must sum and not group by."""
    pairs = ((mapping, mapping.raw_fields(AMOUNTS)) for mapping in site.mappings)
    return list(
        dict.fromkeys(prefix + field for mapping, fields in pairs for prefix in mapping.prefixes for field in fields)
    )


def reads_field(site: Site) -> Callable[[str], bool]:
    """Returns a test of whether any mapping reads a field, however its name was flattened or prefixed."""
    keys = set(map(field_key, source_fields(site)))
    return lambda name: field_key(name) in keys
