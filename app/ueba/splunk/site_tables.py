"""The site's tables and settings, from the search bar."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from ueba.errors import InputError
from ueba.events.options import MASK
from ueba.options import Option, one_of
from ueba.splunk.command import Buffered, table_of
from ueba.splunk.privacy import set_policy
from ueba.splunk.search import MANAGE
from ueba.splunk.site import NAMES, SETTINGS, TABLES, Saved, build_site, is_masking, load_site, read_signals

if TYPE_CHECKING:
    import pyarrow as pa


class SiteTables(Buffered):
    """Shows and changes what the app knows of your people, networks, systems, threats and sources.

    With table=, it saves the search's rows as that table, once they have passed its checks. With neither that nor
    learn=, it starts the search. Every change needs the role ueba_admin, and mask a Splunk admin.
    """

    OPTIONS = (
        Option("table", one_of(*TABLES), "The table to replace with the search's rows."),
        Option(
            "learn",
            one_of("domains", "merging"),
            "What to work out from the search's events. Domains that are set stay.",
        ),
        Option("clear", one_of(*NAMES), "A table or setting to remove."),
        *SETTINGS,
        MASK,
    )
    EXAMPLE = "| inputlookup identity_lookup_expanded | uebasite table=people domains=CORP,corp.example"

    @property
    def generates(self) -> bool:
        return not (self.options["table"] or self.options["learn"])

    def start(self) -> None:
        if any(self.options.values()):
            self.search.require(MANAGE, "change the site's settings")
        if (mask := self.options["mask"]) is not None:
            set_policy(self.search, {"masking": "on" if mask else "off"})

    def generate(self) -> pa.Table:
        return self._save({})

    def process(self, rows: pa.Table) -> pa.Table:
        from ueba.privacy import tables
        from ueba.splunk.chunks import encode

        if self.options["learn"]:
            return self._learn_domains(rows) if self.options["learn"] == "domains" else self._learn_merging(rows)
        store, name = self.search.store, self.options["table"]
        data = encode(rows) if name == tables.OF_NOBODY else tables.without_erased(store, encode(rows))
        return self._save({name: {"value": f"{len(rows):,} rows", "csv": tables.packed(store, data)}})

    def process_nothing(self) -> pa.Table:
        if self.options["learn"] == "merging":
            return self._learn_merging(table_of([]))
        if table := self.options["table"]:
            raise InputError(f"The search gave no rows, so the table {table} is kept; to remove it, use clear={table}.")
        raise InputError('The search gave no events; say where they are with | uebasetup sources="index=...".')

    def _learn_domains(self, events: pa.Table) -> pa.Table:
        from ueba.events.normalise import Normaliser
        from ueba.notes import Notes

        saved = self.search.store.records("settings").all()
        normaliser = Normaliser(build_site(self.search, saved), Notes())
        normaliser(events)
        normaliser.finish()
        is_news = normaliser.domains and "domains" not in saved
        return self._save({"domains": {"value": normaliser.domains}} if is_news else {})

    def _learn_merging(self, sample: pa.Table) -> pa.Table:
        from ueba.splunk.merging import learn_macros

        macros = learn_macros(sample, load_site(self.search))
        for name, definition in macros.items():
            self.search.rest.post("configs", "conf-macros", name, definition=definition)
        return table_of({"macro": name, "definition": definition} for name, definition in macros.items())

    def _save(self, from_rows: Saved) -> pa.Table:
        records = self.search.store.records("settings")
        changes = {
            **from_rows,
            **{each.name: {"value": self.options[each.name]} for each in SETTINGS if self.options[each.name]},
        }
        if self.options["signals"]:
            changes["signals"] = read_signals(self.search, self.options["signals"])
        saved = {name: record for name, record in {**records.all(), **changes}.items() if name != self.options["clear"]}
        if changes:
            for note in build_site(self.search, saved).notes:
                self.notes.say(str(note).rstrip("."), warning=note.warning)
        if {"mappings", "signals"} & {*changes, self.options["clear"]}:
            self.notes.say(
                "Run | uebasetup action=start again, so that the schedule reads what this needs", warning=True
            )
        for name, record in changes.items():
            saved[name] = {**record, "who": self.search.caller, "when": int(time.time())}
            records.put(name, saved[name])
        if self.options["clear"]:
            records.delete(self.options["clear"])
        shown = ("value", "who", "when")
        rows = ({"setting": name, **{key: saved.get(name, {}).get(key) for key in shown}} for name in NAMES)
        return table_of([*rows, {"setting": MASK.name, "value": str(is_masking(self.search)).lower()}])
