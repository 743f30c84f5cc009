"""Which fields to ask for. A search returns only those named exactly, and each costs a cell in every row."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa

from ueba.events.envelopes import ENVELOPES
from ueba.events.mappings import NUMBERS, Mapping
from ueba.events.normalise import reads_field
from ueba.events.scopes import field_key
from ueba.events.site import Site
from ueba.files.columns import is_valid
from ueba.graylog.client import Graylog, Refused


class Fields:
    """`names` is what to ask for. `fallback` replaces it once a message turns out not to be canonical."""

    def __init__(self, names: Sequence[str], fallback: Sequence[str] = ()) -> None:
        self.names, self._fallback = list(names), list(fallback)

    @classmethod
    def of(cls, graylog: Graylog, site: Site) -> Fields:
        """The fields that Graylog holds and a mapping reads, or all that it might hold if it will not list them."""
        try:
            listing = graylog.call("GET", "views/fields", retry=True)
        except Refused as refusal:
            if refusal.status in (401, 429) or (refusal.status >= 500 and refusal.status != 501):
                raise
            listing = None
        if isinstance(listing, list):
            held = filter(reads_field(site), sorted(field["name"] for field in listing))
            return cls([*held, *site.declared.texts, *NUMBERS])  # the listing is some seconds behind
        canonical = [mapping.name for mapping in site.mappings].index("canonical")
        tried_first = [*site.declared.texts, *NUMBERS, *_usual_names(site.mappings[: canonical + 1])]
        return cls(tried_first, [*tried_first, *_usual_names(site.mappings), *ENVELOPES])

    def widen(self, events: pa.Table) -> bool:
        """Whether these events must be read again, with more fields."""
        if not self._fallback or not events.num_rows:
            return False
        if all(name in events.column_names and np.all(is_valid(events[name])) for name in ("user", "activity")):
            return False
        self.names, self._fallback = self._fallback, []
        return True

    def feeding(self, site: Site, variables: Sequence[str]) -> list[str]:
        """Those from which a mapping takes these canonical fields, apart from a message's free text."""
        keys = {
            field_key(prefix + field)
            for mapping in site.mappings
            for field in mapping.raw_fields(variables)
            for prefix in mapping.prefixes
        }
        keys -= set(map(field_key, ENVELOPES))
        return [name for name in dict.fromkeys(self.names) if field_key(name) in keys]


def _usual_names(mappings: Iterable[Mapping]) -> list[str]:
    names = []
    for mapping in mappings:
        fields = mapping.raw_fields()
        if "winlog.event_data." in mapping.prefixes:
            fields += [f"winlog.event_data.{field}" for field in fields if "." not in field]
            fields += [f"winlogbeat_{field}" for field in fields if "." in field]
        names += [re.sub(r"[^\w@-]", "_", field.replace("{}", "")) for field in fields]  # Graylog stores dots so
    return names
