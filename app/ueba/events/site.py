"""What a site knows that its events do not say: people, networks, sensitive systems, threats and its own sources."""

from __future__ import annotations

import os
from collections.abc import Sequence
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.arrays.columns import Column, as_array
from ueba.errors import InputError
from ueba.events.assets import Assets
from ueba.events.clock import window_starts
from ueba.events.declarations import Declarations, read_declarations
from ueba.events.options import LOOKUPS, SITE_OPTIONS
from ueba.events.own_mappings import Written, with_own_mappings
from ueba.events.people import read_people, with_stems
from ueba.events.places import GeoDatabase, read_networks
from ueba.events.policy import Privacy
from ueba.events.threats import Threats, listed_threats
from ueba.files.columns import as_text
from ueba.notes import Notes
from ueba.options import DAY

__all__ = ["SITE_OPTIONS", "Site"]


class Site:
    """`Site()` is empty. What was amiss in its tables is in `notes`, which every Normaliser passes on."""

    def __init__(
        self,
        *,
        people: pa.Table | None = None,
        networks: pa.Table | None = None,
        sensitivity: pa.Table | None = None,
        threats: pa.Table | None = None,
        feed: Sequence[str] = (),
        mappings: Sequence[Written] = (),
        domains: Sequence[str] | None = None,
        geoip: str | None = None,
        dates: str | None = None,
        entities: str | None = None,
        tz: str | None = None,
        source_tz: str | None = None,
        signals: Sequence[str] = (),
        privacy: Privacy | None = None,
        notes: Notes | None = None,
    ) -> None:
        """`mappings` holds TOML texts and tables, `signals` TOML texts, and `feed` what `misp.fetch_threats` gives.

        The rest are the SITE_OPTIONS, with tables in place of files. A table without rows counts as absent.
        `privacy` stands for `mask`. Without it, nobody is masked or excluded.
        """
        self.notes, self.privacy, self.masks = notes or Notes(), privacy, bool(privacy and privacy.masks)
        self.dates, self.source_tz, self.hosts = dates, source_tz, entities == "all"
        self.tz, self.domains, self.declared = tz, tuple(domains or ()), Declarations(signals)
        self.mappings = with_own_mappings([item for item in mappings if len(item)], self.declared)
        self.directory, self._details = read_people(people or None, domains or (), dates, self.notes)
        self.networks = read_networks(networks, self.notes) if networks else None
        self.assets = Assets(sensitivity, self.notes) if sensitivity else None
        indicators = [*feed, *(listed_threats(threats) if threats else ())]
        self.threats = Threats(indicators, self.notes) if indicators else None
        self.geo = GeoDatabase(geoip) if geoip else None

    @classmethod
    def from_files(
        cls, *, misp: str | None = None, mappings: str | None = None, mask: bool | None = None, **options: Any
    ) -> Site:
        """Takes the values of SITE_OPTIONS. A table may stand in for its file."""
        from ueba.files.streams import find_files
        from ueba.store.locations import default_store

        notes = Notes()
        for name in LOOKUPS:
            if options.get(name) and not isinstance(options[name], pa.Table):
                options[name] = _read_lookup(options[name], notes)
        options["signals"] = read_declarations(options["signals"]) if options.get("signals") else ()
        if misp:
            from ueba.events.misp import fetch_threats

            options["feed"] = fetch_threats(
                misp, os.environ.get("MISP_KEY", ""), default_store().records("feeds"), notes
            )
        written = [_read_mappings(path, notes) for path in find_files([mappings] if mappings else [])]
        return cls(mappings=written, privacy=Privacy(default_store(), mask=bool(mask)), notes=notes, **options)

    def with_domains(self, domains: Sequence[str]) -> Site:
        site = copy(self)
        site.directory = self.directory.with_domains(with_stems(domains))
        return site

    @property
    def has_leavers(self) -> bool:
        return self._details["end_date"].null_count < len(self._details)

    @cached_property
    def zones(self) -> list[str]:
        """Every time zone that a user's day may follow."""
        return sorted({self.tz or "UTC", *self._details["tz"].unique().drop_null().to_pylist()})

    def window_starts(self, times: np.ndarray, users: Column, span: int) -> np.ndarray:
        """The start of the window in which each resolved user's time lies."""
        if self.zones == ["UTC"] or span < DAY:
            return window_starts(times, None, span)
        encoded = as_array(users).dictionary_encode()
        zones = as_array(self.describe(encoded.dictionary)["tz"]).dictionary_encode()
        return window_starts(times, zones.take(encoded.indices), span)

    def earliest_start(self, time: float, span: int) -> int:
        """The start of the oldest window, in any of the zones, that is open at this time."""
        return int(window_starts(np.full(len(self.zones), time), pa.array(self.zones), span).min())

    def describe(self, users: Column | Sequence[str]) -> pa.Table:
        """Returns group, tz, type, priority, start_date and end_date for each resolved user, null where unknown.

        Dates are epoch seconds of the date as written, so `end_date` is the start of the last day.
        """
        names = as_text(users if isinstance(users, (pa.Array, pa.ChunkedArray)) else pa.array(users, pa.string()))
        details = self._details.take(pc.index_in(names, self._details["user"])).drop_columns(["user"])
        if self.tz:
            details = details.set_column(details.column_names.index("tz"), "tz", details["tz"].fill_null(self.tz))
        if self.hosts:
            for name, value in (("group", "Hosts"), ("type", "host")):
                filled = pc.coalesce(details[name], pc.if_else(pc.ends_with(names, "$"), value, None))
                details = details.set_column(details.column_names.index(name), name, filled)
        return details


def _read_lookup(path: str, notes: Notes) -> pa.Table:
    from ueba.files.reading import read_table

    table = read_table(path, notes)
    if not table.num_columns:
        raise InputError(f"{path} is empty; give a table with a header, or leave the option out.")
    if not table.num_rows:
        notes.say(f"{path} has a header and no rows", warning=True)
    return table


def _read_mappings(path: str, notes: Notes) -> Written:
    if not path.lower().endswith(".toml"):
        return _read_lookup(path, notes)
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError):
        raise InputError(f"Cannot read {path}; check that it is readable UTF-8 text.") from None
