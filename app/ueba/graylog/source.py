"""A Graylog as a source of events, with what the site says about them."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from types import SimpleNamespace

import pyarrow as pa

from ueba.arrays.columns import texts, with_columns
from ueba.arrays.grouping import renamed
from ueba.errors import InputError
from ueba.events.holders import NOTED
from ueba.events.normalise import Normaliser
from ueba.events.site import SITE_OPTIONS, Site
from ueba.features.protection import without_excluded
from ueba.graylog.client import Graylog
from ueba.graylog.fields import Fields
from ueba.graylog.heap import Heap
from ueba.graylog.messages import Messages
from ueba.graylog.settings import token
from ueba.notes import Notes
from ueba.options import HOUR
from ueba.store.base import Store

DOMAINS = "learned domains"
ENOUGH_TO_LEARN_DOMAINS = 200


class Source:
    def __init__(self, settings: SimpleNamespace, store: Store, pause: Callable[[float], None] = time.sleep) -> None:
        """`pause` waits while Graylog's heap has no room for a search."""
        self.graylog = Graylog(
            settings.url, token(), ca_file=settings.ca_file, heap=Heap(settings.search_memory, pause)
        )
        self._fields: Fields | None = None
        self._settings, self._store, self._records = settings, store, store.records("settings")
        self._holders = NOTED.empty_table()  # A logon tells whose the events of later polls are.
        self._site, self._loaded = self._read_site(), time.monotonic()

    @property
    def site(self) -> Site:
        """Its files and feeds are read again every hour."""
        if time.monotonic() - self._loaded > HOUR:
            self._site, self._loaded = self._read_site(), time.monotonic()
        learned = None if self._settings.domains else self._records.get(DOMAINS)
        return self._site.with_domains(learned["domains"]) if learned else self._site

    def messages(self) -> Messages:
        chosen = self._settings
        self._fields = Fields.of(self.graylog, self._site, self._fields)
        return Messages(self.graylog, self._fields, chosen.streams or (), chosen.query, chosen.page_size)

    def canonical(self, raw: Iterable[pa.Table], notes: Notes) -> pa.Table | None:
        """The events that are understood, if any. The own domain is learned once, since a few events would mislead."""
        normaliser = Normaliser(self.site, notes)
        known = normaliser.domains
        normaliser.holders.absorb(self._holders)
        parts = [_undictionaried(part) for part in map(normaliser, filter(len, raw)) if len(part)]
        try:
            renames = normaliser.finish()
        except InputError:  # a quiet minute may hold only other logs, which the notes have counted
            return None
        finally:
            self._holders = normaliser.holders.recent()
        parts += map(_undictionaried, normaliser.held_back())
        if not parts:
            return None
        events = pa.concat_tables(parts, promote_options="permissive")
        if normaliser.domains != known and len(events) >= ENOUGH_TO_LEARN_DOMAINS:
            self._records.insert(DOMAINS, {"domains": normaliser.domains})
        if renames:
            users = renamed(texts(events, "user").cast(pa.string()), renames)
            events = with_columns(events, {"user": users}).filter(users.is_valid())
        return without_excluded(events, self._store, notes, self._site.declared.fields) or None

    def _read_site(self) -> Site:
        return Site.from_files(**{option.name: getattr(self._settings, option.name) for option in SITE_OPTIONS})


def _undictionaried(events: pa.Table) -> pa.Table:
    fields = [field.with_type(getattr(field.type, "value_type", field.type)) for field in events.schema]
    return events.cast(pa.schema(fields))
