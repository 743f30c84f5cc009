"""What a site knows that its events do not say, kept where a cluster shares it and an upgrade leaves it."""

from __future__ import annotations

import base64
import time
import zlib
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ueba.errors import InputError
from ueba.events.options import SITE_OPTIONS
from ueba.options import Option, one_of
from ueba.splunk.command import Buffered, table_of
from ueba.splunk.search import MANAGE, Search, is_demo_model

if TYPE_CHECKING:
    import pyarrow as pa

    from ueba.events.declarations import Declarations
    from ueba.events.site import Site

TABLES = ("people", "networks", "sensitivity", "threats", "mappings")
SETTINGS = tuple(
    replace(each, default=None)
    for each in SITE_OPTIONS
    if each.name in ("domains", "dates", "entities", "tz", "source_tz", "signals")
)
NAMES = (*TABLES, *(setting.name for setting in SETTINGS))

Saved = Mapping[str, Mapping[str, Any]]


def load_site(search: Search, signals: str | None = None, **settings: str | None) -> Site:
    """The path `signals` and any other settings take the place of what is saved."""
    given = {
        **{name: {"value": value} for name, value in settings.items() if value},
        **({"signals": _read_signals(search, signals)} if signals else {}),
    }
    if search.is_demo:
        from ueba.splunk.demo import demo_people

        return _build(given, people=demo_people(search))
    return _build({**search.store.records("settings").all(), **given})


def load_declarations(search: Search) -> Declarations:
    """The site's fields and signals alone."""
    from ueba.events.declarations import Declarations

    return Declarations((search.store.records("settings").get("signals") or {}).get("toml", ()))


def name_in_rows(search: Search, typed: str, data: str = "live") -> str:
    """From a real name, an alias or a pseudonym."""
    from ueba.events.names import spell
    from ueba.events.pseudonyms import is_masked
    from ueba.privacy import row_name

    if is_demo_model(data) or is_masked(spell(typed)):
        return spell(typed)
    return row_name(search.store, typed, load_site(search))


def _read_signals(search: Search, path: str) -> dict[str, Any]:
    from ueba.events.declarations import read_declarations

    search.require(MANAGE, "read a file of the search head")
    return {"value": path, "toml": read_declarations(path)}


def _build(saved: Saved, **tables: pa.Table) -> Site:
    from ueba.events.site import Site
    from ueba.splunk.chunks import decode

    values = {
        name: decode(zlib.decompress(base64.b64decode(record["csv"])))
        if name in TABLES
        else record.get("toml", record["value"])
        for name, record in saved.items()
        if name in NAMES
    }
    mappings = [values.pop("mappings")] if "mappings" in values else []
    site = Site(mappings=mappings, **values, **tables)
    if "signals" in saved:
        from ueba.signals.choice import check_signals

        check_signals(site.declared)
    return site


class SiteTables(Buffered):
    """Shows and changes what the app knows of your people, networks, systems, threats and sources.

    With table=, it saves the search's rows as that table, once they have passed its checks. With neither that nor
    learn=, it starts the search. Every change needs the role ueba_admin.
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
    )
    EXAMPLE = "| inputlookup identity_lookup_expanded | uebasite table=people domains=CORP,corp.example"

    @property
    def generates(self) -> bool:
        return not (self.options["table"] or self.options["learn"])

    def start(self) -> None:
        if any(self.options.values()):
            self.search.require(MANAGE, "change the site's settings")

    def generate(self) -> pa.Table:
        return self._save({})

    def process(self, rows: pa.Table) -> pa.Table:
        from ueba.splunk.chunks import encode

        if self.options["learn"]:
            return self._learn_domains(rows) if self.options["learn"] == "domains" else self._learn_merging(rows)
        packed = base64.b64encode(zlib.compress(encode(rows))).decode()
        return self._save({self.options["table"]: {"value": f"{len(rows):,} rows", "csv": packed}})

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
        normaliser = Normaliser(_build(saved), Notes())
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
            changes["signals"] = _read_signals(self.search, self.options["signals"])
        saved = {name: record for name, record in {**records.all(), **changes}.items() if name != self.options["clear"]}
        if changes:
            for note in _build(saved).notes:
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
        return table_of({"setting": name, **{key: saved.get(name, {}).get(key) for key in shown}} for name in NAMES)
