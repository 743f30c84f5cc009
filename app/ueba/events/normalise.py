"""Raw batches from any source in, canonical batches out."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.errors import InputError
from ueba.events.context import Context
from ueba.events.distinct import encode, last_value, recode, rows_per_value, spread
from ueba.events.extraction import ENVELOPES, Piece, describe_row, extract, nearest_mapping
from ueba.events.identities import Identities
from ueba.events.ledger import BAD_COUNT, BAD_TIME, NO_USER, UNKNOWN_SOURCE, Ledger, Reason
from ueba.events.mappings import AMOUNTS, NUMBERS, TEXTS, TIMES
from ueba.events.numbers import read_numbers
from ueba.events.scopes import field_key
from ueba.events.site import Site
from ueba.events.tidy import OUTCOMES, TIDIERS
from ueba.events.times import epoch_seconds
from ueba.files.columns import as_array, as_text, is_valid, listed, mask, name_key
from ueba.notes import Notes

Columns = dict[str, pa.Array]

_RANGES = {**dict.fromkeys(AMOUNTS, (0, 2**53)), "lat": (-90, 90), "lon": (-180, 180)}
_EMPTY = pa.schema([("_time", pa.float64()), *((name, pa.dictionary(pa.int32(), pa.string())) for name in TEXTS[:2])])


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
        self._site, self._notes = site, notes
        self._identities = Identities(site.directory, site.hosts, notes)
        self._context = Context(site)
        self._fields_seen: dict[str, None] = {}
        for note in site.notes:
            if note.count:
                notes.count(note.cause, note.count, note.example, warning=note.warning)
            else:
                notes.say(note.cause, warning=note.warning)

    def __call__(self, raw: pa.Table) -> pa.Table:
        raw = raw.combine_chunks()
        if not self.ledger.recognised:
            filled = (name for name, column in zip(raw.column_names, raw.columns) if column.null_count < len(column))
            self._fields_seen.update(dict.fromkeys(filled))
        pieces = [piece for piece in extract(raw, self._site.mappings, self.ledger) if len(piece.rows)]
        if not pieces:
            return _EMPTY.empty_table()
        sizes = [len(piece.rows) for piece in pieces]
        written = [{name: piece.columns.get(name) for name in ("_time", "count", "user")} for piece in pieces]
        columns = _join([self._read(piece) for piece in pieces], sizes)
        self._tidy(columns)
        mail = np.repeat([piece.rule.mail for piece in pieces], sizes)
        columns["user"], no_entity = self._identities.resolve(columns["user"], columns.get("dest"), mail)

        lost = [(BAD_TIME, ~is_valid(columns["_time"])), *no_entity]
        if "count" in columns:
            counts = columns["count"].fill_null(1).to_numpy()
            lost.append((BAD_COUNT, ~((counts >= 1) & (counts < 2**40) & (counts == np.floor(counts)))))
        kept = self._account(raw, pieces, written, lost)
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
        """Parses times and numbers rule by rule, since one source keeps to one way of writing them."""
        columns = dict(piece.columns)
        user = self._identities.account(columns)
        columns["user"] = pa.nulls(len(piece.rows), pa.string()) if user is None else user
        columns.setdefault("activity", pa.nulls(len(piece.rows), pa.string()))
        columns.setdefault("_time", pa.nulls(len(piece.rows), pa.float64()))
        for name in sorted(columns.keys() - TEXTS):
            columns[name] = (
                self._read_times(name, columns[name]) if name in TIMES else self._read_numbers(name, columns[name])
            )
        return columns

    def _read_times(self, name: str, written: pa.Array) -> pa.Array:
        seconds = epoch_seconds(written, self._site.dates, self._notes)
        unread = np.isnan(seconds)
        if name != "_time":  # Without that one the row is lost, which the ledger tells.
            self._report_unread(name, written, unread)
        return pa.array(seconds, mask=unread if unread.any() else None)

    def _read_numbers(self, name: str, written: pa.Array) -> pa.Array:
        numbers = read_numbers(written, whole=name not in ("lat", "lon"))
        if name not in _RANGES:
            return numbers
        low, high = _RANGES[name]
        values = np.frombuffer(numbers.buffers()[1], np.float64, len(numbers), 8 * numbers.offset)
        unread = is_valid(numbers) & ~((values >= low) & (values <= high))
        if not unread.any():
            return numbers
        self._report_unread(name, written, unread)
        return pc.if_else(unread, None, numbers)

    def _report_unread(self, name: str, written: pa.Array, unread: np.ndarray) -> None:
        cells = as_text(last_value(as_text(written.filter(unread)))).drop_null()
        if len(cells):
            self._notes.count(f"Values of {name} left out as unreadable or out of range", len(cells), cells[0].as_py())

    def _tidy(self, columns: Columns) -> None:
        for name in columns.keys() & TIDIERS.keys():
            columns[name] = recode(columns[name], TIDIERS[name](columns[name].dictionary))
        if columns["activity"].null_count:
            columns["activity"] = encode(as_text(columns["activity"]).fill_null("event"))
        if "action" in columns:
            columns["action"] = self._outcomes(columns["action"], columns["activity"])
        if "lat" in columns or "lon" in columns:
            lat, lon = (columns.get(name, pa.nulls(len(columns["user"]), pa.float64())) for name in ("lat", "lon"))
            # Many sources write an unknown place as 0, 0.
            known = pc.or_(pc.not_equal(lat, 0), pc.not_equal(lon, 0))
            columns["lat"], columns["lon"] = pc.if_else(known, lat, None), pc.if_else(known, lon, None)

    def _outcomes(self, action: pa.DictionaryArray, activity: pa.DictionaryArray) -> pa.DictionaryArray:
        names = ["success", "failure", "blocked"]
        words = action.dictionary.to_pylist()
        outcomes = [OUTCOMES.get(name_key(word)) for word in words]
        if None in outcomes:
            for word, outcome, rows in zip(words, outcomes, rows_per_value(action)):
                self._notes.count("Rows whose action is an unknown word, taken as success", rows * (not outcome), word)
        places = spread(action, [names.index(outcome or "success") for outcome in outcomes], np.int32(0))
        if "blocked" in outcomes:  # A logon that was blocked has failed.
            places[(places == 2) & spread(activity, mask(pc.equal(activity.dictionary, "logon")), False)] = 1
        return pa.DictionaryArray.from_arrays(places, names, safe=False)

    def _account(
        self, raw: pa.Table, pieces: list[Piece], written: list[Columns], lost: list[tuple[Reason, np.ndarray]]
    ) -> np.ndarray:
        """Enters each row in the ledger, under its first fault if it has any, and returns a mask of the sound ones."""
        kept = np.ones(len(lost[0][1]), bool)
        end = 0
        for piece, cells in zip(pieces, written):
            span = slice(end, end := end + len(piece.rows))
            for reason, rows in lost:
                faulty = np.flatnonzero(rows[span] & kept[span])
                if len(faulty):
                    shown = cells[{BAD_TIME: "_time", BAD_COUNT: "count"}.get(reason, "user")]
                    example = partial(_example, raw, piece, None if reason == NO_USER else shown, faulty[0])
                    self.ledger.lose(piece.mapping.title, reason, len(faulty), example)
                    kept[span][faulty] = False
            self.ledger.recognised += {piece.mapping.title: int(np.count_nonzero(kept[span]))}
        return kept

    def _why_nothing(self) -> str:
        seen = list(self._fields_seen)
        fields = listed(seen)
        (source, reason), _ = self.ledger.lost.most_common(1)[0]
        example = f"(such as {str(self.ledger.examples[source, reason])[:120]!r})"
        if source != UNKNOWN_SOURCE:
            return (
                f"No event is usable, since in these rows of {source} {reason.text} {example}, and the fields seen "
                f"are {fields}; give each a _time and a user, or add a mapping."
            )
        nearest = nearest_mapping(seen, self._site.mappings)
        return (
            f"No event was recognised {example}: the fields seen are {fields}, and the nearest mapping is "
            f"{nearest.title}; give each a _time, a user and an activity, or add a mapping."
        )


def _join(parts: Sequence[Columns], sizes: Sequence[int]) -> Columns:
    joined = {}
    for name in (*TIMES, *TEXTS, *NUMBERS):
        if any(name in part for part in parts):
            arrays = [part[name] if name in part else pa.nulls(size, pa.float64()) for part, size in zip(parts, sizes)]
            joined[name] = as_array(pa.chunked_array(list(map(encode, arrays)) if name in TEXTS else arrays))
    return joined


def _failed(columns: Columns) -> np.ndarray:
    action = columns.get("action")
    return np.zeros(len(columns["user"]), bool) if action is None else action.indices.to_numpy() > 0


def _example(raw: pa.Table, piece: Piece, cells: pa.Array | None, row: int) -> str:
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
