"""Raw batches from any source in, canonical batches out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Callable

import numpy as np
import pyarrow as pa

from ueba.errors import InputError
from ueba.events.context import Context
from ueba.events.conversion import ACTIONS, SUCCESS, Columns, Converter
from ueba.events.copies import Copies
from ueba.events.declarations import AMOUNTS
from ueba.events.distinct import encode
from ueba.events.envelopes import ENVELOPES
from ueba.events.extraction import Piece, extract, nearest_mapping
from ueba.events.holders import ASSIGNED, Holders, has_place
from ueba.events.identities import Accounts, Identities
from ueba.events.ledger import BAD_COUNT, BAD_TIME, COPY, FURTHER_LINE, NO_HOLDER, UNKNOWN_SOURCE, Ledger
from ueba.events.measurements import read_measurements
from ueba.events.parsed import Faults, Parsed
from ueba.events.records import RANK, RECORD, joined_lines
from ueba.events.scopes import field_key
from ueba.events.site import Site
from ueba.files.columns import is_valid, listed
from ueba.notes import Notes

_CODED = pa.dictionary(pa.int32(), pa.string())
_EMPTY = pa.schema({"_time": pa.float64(), "user": _CODED, "activity": _CODED})

Findings = tuple[Ledger, Accounts, Counter[str], dict[str, None]]


class Normaliser:
    """Call it with each raw batch, typed or all text. Then call `finish`, and `held_back` for the last events.

    A canonical batch keeps the input's order. It always has `_time` (float64 epoch seconds), `user` and `activity`,
    without nulls, and the other canonical columns only if they have values. Numbers are float64. Text is
    dictionary-encoded, and a dictionary may hold unused values. `action` is success, failure or blocked. Each field
    has its declared spelling; several domains are joined by `;`. The site's context adds `sensitivity`, `threat`,
    `vpn` and `outside`.
    """

    def __init__(self, site: Site, notes: Notes, *, note_lost_rows: bool = True) -> None:
        notes.masked |= site.masks
        self.ledger = Ledger(notes if note_lost_rows else Notes(), keeps_examples=not site.masks)
        self._site, self._notes = site, notes
        self._converter, self._context = Converter(site, notes), Context(site)
        self._identities = Identities(site.directory, site.hosts, notes)
        self._copies, self.holders = Copies(), Holders()
        self._lines: list[Parsed] = []  # of records that may go on
        self._userless: list[Parsed] = []
        self._last: list[pa.Table] = []
        self._fields_seen: dict[str, None] = {}
        notes.extend(site.notes)

    def __call__(self, raw: pa.Table) -> pa.Table:
        return self.admit(parsed) if (parsed := self.parse(raw)) else _EMPTY.empty_table()

    def parse(self, raw: pa.Table) -> Parsed | None:
        """The first half of a call, which looks at each row alone."""
        raw = raw.combine_chunks()
        if not self.ledger.recognised:
            filled = (name for name, column in zip(raw.column_names, raw.columns) if column.null_count < len(column))
            self._fields_seen.update(dict.fromkeys(filled))
        pieces = [piece for piece in extract(raw, self._site.mappings, self.ledger) if len(piece.rows)]
        if not pieces:
            return None
        parsed = Parsed.of(raw, pieces, [self._read(piece) for piece in pieces], self._site.declared)
        columns = parsed.columns
        self._converter.tidy(columns)
        columns |= read_measurements(raw, parsed.rows, self._site.declared.own_fields, self._notes)
        if "target_user" in columns:
            columns["outside"] = self._identities.outsiders(columns["target_user"], columns["user"])
        columns["user"] = self._identities.resolve(columns["user"], columns.get("dest"))

        parsed.lose(self.ledger, [(BAD_TIME, ~is_valid(columns["_time"])), *_bad_counts(columns)])
        return parsed

    def admit(self, parsed: Parsed) -> pa.Table:
        """The second half. The copies of a record, its lines, and the parties to a mail must come to one normaliser."""
        columns = parsed.columns
        parsed.lose(self.ledger, [(COPY, self._copies.among(columns, parsed.left))])
        if RECORD in columns:
            self._lines += parsed.set_aside(is_valid(columns[RECORD]))
        return self._events(parsed)

    def finish(self) -> dict[str, str | None]:
        """Returns new names for users that only the whole input explains; None means not one of ours.

        Without the site's domains, `corp\\ann` becomes `ann` here, as does a SID that another event names.
        Raises InputError if there were rows and none could be understood.
        """
        self.join_lines()
        renames = self._identities.renames()
        if userless := self.userless():
            self._last.append(self.attributed(userless, self.holders, renames))
        lost = self.ledger.lost
        if lost and not self.ledger.recognised and not any(reason.expected for _, reason in lost):
            raise InputError(self._why_nothing())
        self._converter.report_zones()
        return renames

    def join_lines(self) -> None:
        if self._lines:
            parsed, self._lines = Parsed.joined(self._lines), []
            parsed.columns, lesser = joined_lines(parsed.columns)
            parsed.lose(self.ledger, [(FURTHER_LINE, lesser)])
            self._last.append(self._events(parsed))

    def userless(self) -> Parsed | None:
        """Hands over the events that wait for the holder of their address or host."""
        waiting, self._userless = self._userless, []
        return Parsed.joined(waiting) if waiting else None

    def attributed(self, userless: Parsed, holders: Holders, renames: Mapping[str, str | None]) -> pa.Table:
        userless.columns["user"] = users = encode(holders.of(userless.columns, renames))
        userless.lose(self.ledger, [(NO_HOLDER, ~is_valid(users))])
        return self._with_context(userless.recognised(self.ledger).columns)

    def findings(self) -> Findings:
        """What `finish` needs of this one's input, for another normaliser to `absorb`."""
        return self.ledger, self._identities.accounts, self._converter.times, self._fields_seen

    def absorb(self, findings: Findings) -> None:
        ledger, accounts, times, fields_seen = findings
        self.ledger.absorb(ledger)
        self._identities.accounts.absorb(accounts)
        self._converter.times.update(times)
        self._fields_seen.update(fields_seen)

    def held_back(self) -> list[pa.Table]:
        """The events that had to wait for the whole input: those written on several lines, or without a user."""
        last, self._last = self._last, []
        return list(filter(len, last))

    @property
    def domains(self) -> list[str]:
        """The site's own domains: those given and, after `finish`, those learned. Small runs should be given them."""
        return sorted(self._identities.domains)

    def _read(self, piece: Piece) -> Columns:
        """The piece's fields, with one account's name, parsed times and numbers, and the three that every event has."""
        columns, nothing = dict(piece.columns), pa.nulls(len(piece.rows), pa.string())
        user = self._identities.account(columns)
        columns = {"_time": nothing, "activity": nothing, **columns, "user": nothing if user is None else user}
        self._converter.parse(columns, piece.mapping)
        return columns

    def _events(self, parsed: Parsed) -> pa.Table:
        """The rows that have an entity. Those that may yet get one are set aside."""
        columns = parsed.columns
        if columns["user"].null_count:
            userless = ~is_valid(columns["user"]) & ~parsed.mail
            if ASSIGNED in columns:
                for leases in parsed.set_aside(userless & is_valid(columns[ASSIGNED])):
                    self.holders.observe_leases(leases.recognised(self.ledger).columns)
            self._userless += parsed.set_aside(userless & has_place(columns))
        parsed.lose(self.ledger, self._identities.faults(columns["user"], parsed.mail))
        kept = parsed.recognised(self.ledger)
        failed = _failed(kept.columns)
        self._identities.observe(kept.columns["user"], failed, kept.mail, kept.rows)
        self.holders.observe(kept.columns, ~failed)
        return self._with_context(kept.columns)

    def _with_context(self, columns: Columns) -> pa.Table:
        columns = {name: column for name, column in columns.items() if name not in (RECORD, RANK, ASSIGNED)}
        self._context.add_to(columns)
        return pa.table(columns)

    def _why_nothing(self) -> str:
        seen = list(self._fields_seen)
        shown = "withheld" if self._site.masks else listed(seen)  # A file without a header has values for names.
        source, reason, example = self.ledger.main_loss()
        if source != UNKNOWN_SOURCE:
            return (
                f"No event is usable, since {reason.text} ({example}): they were read as {source}, and the fields "
                f"seen are {shown}; give each a _time and a user, or add a mapping."
            )
        return (
            f"No event was recognised ({example}): the fields seen are {shown}, and the nearest mapping is "
            f"{nearest_mapping(seen, self._site.mappings).title}; give each a _time, a user and an activity, "
            "or add a mapping."
        )


def _bad_counts(columns: Columns) -> Faults:
    if "count" not in columns:
        return []
    counts = columns["count"].fill_null(1).to_numpy()
    return [(BAD_COUNT, ~((counts >= 1) & (counts < 2**40) & (counts == np.floor(counts))))]


def _failed(columns: Columns) -> np.ndarray:
    if "action" not in columns:
        return np.zeros(len(columns["user"]), bool)
    return columns["action"].indices.to_numpy() != ACTIONS.index(SUCCESS)


def source_fields(site: Site, *, wildcards: bool = False) -> list[str]:
    """Returns every raw field that a mapping reads. With `wildcards`, `prefix*` stands for those under a prefix."""
    names = dict.fromkeys([*ENVELOPES, *(_measured(site) if wildcards else ())])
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
    return lambda name: field_key(name) in keys or any(fnmatchcase(name, pattern) for pattern in _measured(site))


def _measured(site: Site) -> list[str]:
    return [pattern for field in site.declared.own_fields for pattern in field.measurements]
