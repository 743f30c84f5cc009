"""Says what was understood of some events, and what was not. The CLI and Splunk show the same table."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator
from typing import Optional

import pyarrow as pa

from ueba.errors import InputError
from ueba.events.coverage import NAMED, Offer, catalogued, lacking, offers_of
from ueba.events.declarations import AMOUNTS
from ueba.events.ledger import UNKNOWN_SOURCE
from ueba.events.normalise import Normaliser
from ueba.events.site import Site
from ueba.features import columns
from ueba.features.protection import protected
from ueba.files.columns import as_text
from ueba.notes import Notes

Row = tuple[str, str, Optional[int], str, Optional[str]]

_SCHEMA = pa.schema(
    {"source": pa.string(), "outcome": pa.string(), "rows": pa.int64(), "reason": pa.string(), "example": pa.string()}
)
# What the features of access events need: a canonical column or an activity.
_NEEDS = {
    "src": ("known_ip", "no event has a source address"),
    "country": ("ip_country_score", "no event has a country (see the option geoip)"),
    "lat": ("impossible_travel", "no event has a location (see the options geoip and networks)"),
    "dest": ("WorkstationName, new_target_system", "no event names a system"),
    "sensitivity": ("target_system_sensitivity_score", "no system has a sensitivity (see the option sensitivity)"),
    "bytes": ("bytes_transferred, deviation_from_mean_volume", "no event has bytes"),
    "command": ("command_novelty", "no event has a command"),
    "password_reset": ("recent_password_reset", "there is no password_reset event"),
    "privilege": ("privilege_escalation_attempt", "there is no privilege event"),
}
_OF_RARE_OPERATIONS = ("object", "target_user", "outside", "reason")


class Inspection:
    def __init__(self, site: Site, notes: Notes) -> None:
        # Lost rows are the table's subject, so they are not repeated in the notes.
        self._normaliser = Normaliser(site, notes, note_lost_rows=False)
        self._site = site
        self._values: dict[str, Collection[str]] = dict.fromkeys(NAMED, ())
        self._kinds: Counter[str] = Counter()
        self._users: dict[str, str] = {}
        self._filled: set[str] = set()

    def add(self, raw: pa.Table) -> None:
        self._count(self._normaliser(raw))

    def _count(self, events: pa.Table) -> None:
        self._filled.update(name for name in events.column_names if events[name].null_count < len(events))
        for name in set(NAMED).intersection(events.column_names):
            self._values[name] = {*self._values[name], *events[name].unique().drop_null().to_pylist()}
        amounts = [name for name in AMOUNTS if name in events.column_names]
        action = as_text(events["action"]) if "action" in events.column_names else pa.nulls(len(events), pa.string())
        texts = {"activity": as_text(events["activity"]), "action": action, "user": as_text(events["user"])}
        plain = pa.table({**texts, **{name: events[name] for name in amounts}})
        groups = plain.group_by(["activity", "action"], use_threads=False)
        measures = [("user", "first"), *((name, "count") for name in ("user", *amounts))]
        for group in groups.aggregate(measures).to_pylist():
            kind = columns.kind_of(group["activity"], group["action"])
            self._kinds[kind] += group["user_count"]
            self._users.setdefault(kind, group["user_first"])
            self._filled.update([group["activity"], kind, columns.count_column(kind)])
            self._filled.update(columns.amount_column(kind, name) for name in amounts if group[f"{name}_count"])

    def finish(self) -> pa.Table:
        """Returns rows of source, outcome, rows, reason and example. Raises InputError if nothing was recognised.

        Each source's outcomes are recognised, unattributed and dropped. Then come the activities found, the
        signals that are fed and those that are not, and the features that have no data.
        """
        renames = self._normaliser.finish()
        for events in self._normaliser.held_back():
            self._count(events)
        ledger = self._normaliser.ledger
        if not ledger.recognised and not ledger.lost:
            raise InputError("There are no events; widen the search or check the files.")
        rows: list[Row] = []
        for source in sorted({*ledger.recognised, *(source for source, _ in ledger.lost)}):
            if source != UNKNOWN_SOURCE:
                rows.append((source, "recognised", ledger.recognised[source], "", None))
            rows += [
                (source, reason.outcome, count, reason.text, ledger.examples[source, reason])
                for (name, reason), count in ledger.lost.most_common()
                if name == source
            ]
        users = pa.array([renames.get(user, user) for user in self._users.values()], pa.string())
        shown = protected(pa.table({"activity": list(self._users), "user": users}), self._site, Notes())
        examples = dict(zip(*shown.to_pydict().values()))
        rows += [("Activities", "found", count, kind, examples.get(kind)) for kind, count in self._kinds.most_common()]
        rows += self._signals()
        rows += [("Features", "no data", None, why, names) for names, why in self._without_data()]
        return pa.Table.from_pylist([dict(zip(_SCHEMA.names, row)) for row in rows], _SCHEMA)

    def _signals(self) -> Iterator[Row]:
        """A rare operation need not have happened yet, if a source that is here would tell of it."""
        recognised, declared = self._normaliser.ledger.recognised, self._site.declared
        filled = self._filled | ({"end_date"} if self._site.has_leavers else set())
        offers = [Offer(filled, self._values)]
        for mapping in (mapping for mapping in self._site.mappings if mapping.title in recognised):
            for offer in offers_of(mapping):
                seen = [name for name in offer.fields if name in filled or name in _OF_RARE_OPERATIONS]
                offers.append(offer._replace(fields=seen))
        by_need: dict[str, list[str]] = {}
        for name in catalogued(declared):
            need = ", ".join(lacking(name, declared, offers))
            by_need.setdefault("a source that logs such operations" if "effect=" in need else need, []).append(name)
        if fed := by_need.pop("", None):
            yield "Signals", "fed", len(fed), "", ", ".join(fed)
        yield from (
            ("Signals", "not fed", len(names), need, ", ".join(names)) for need, names in sorted(by_need.items())
        )

    def _without_data(self) -> Iterator[tuple[str, str]]:
        filled = self._filled | {gap for kind, gap in columns.GAP_COLUMNS.items() if kind in self._kinds}
        if self._kinds.keys() & columns.INCIDENT_KINDS:
            filled.add(columns.INCIDENT_EMAILS)
        if empty := [name for name in columns.PUBLISHED_NUMERIC if name not in filled]:
            yield ", ".join(empty), "no event feeds them"
        yield from (need for name, need in _NEEDS.items() if name not in filled)
