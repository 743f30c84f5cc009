"""Which fields to ask for. A search returns only those named exactly, and each costs a cell in every row."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

import pyarrow as pa

from ueba.events.envelopes import ENVELOPES
from ueba.events.mappings import NUMBERS, UNREAD, Mapping
from ueba.events.normalise import reads_field
from ueba.events.scopes import field_key
from ueba.events.site import Site
from ueba.graylog.client import Graylog

NAMES_PER_QUERY = 500  # a query may have 1,024 clauses

_reads_field = lru_cache(maxsize=1)(reads_field)  # It takes longer than the rest of a quiet poll.


class Fields:
    """`names` is what to ask for. Any of `possible` joins them once a message is found to have it."""

    def __init__(self, names: Sequence[str], possible: Sequence[str] = ()) -> None:
        self.names, self._possible = list(names), possible

    @classmethod
    def of(cls, graylog: Graylog, site: Site, earlier: Fields | None = None) -> Fields:
        """The fields that Graylog holds and a mapping reads. If it will not list them, those seen `earlier`."""
        listing = graylog.if_offered("views/fields")
        if isinstance(listing, list):
            held = filter(_reads_field(site), sorted(field["name"] for field in listing))
            return cls([*held, *site.declared.texts, *NUMBERS])  # the listing is some seconds behind
        canonical = [mapping.name for mapping in site.mappings].index("canonical")
        tried_first = [*site.declared.texts, *NUMBERS, *_stored_names(site.mappings[: canonical + 1])]
        names = dict.fromkeys([*tried_first, *(earlier.names if earlier else ())])
        return cls(list(names), _usual_names(tuple(site.mappings)))

    def unseen(self, messages: pa.Table) -> list[list[str]]:
        """What else a mapping might want of these messages, in groups that each fit a query."""
        canonical = all(
            name in messages.column_names and not messages[name].null_count for name in ("user", "activity")
        )
        if canonical or not messages.num_rows:
            return []
        asked = set(self.names)
        names = [name for name in self._possible if name not in asked]
        return [names[first : first + NAMES_PER_QUERY] for first in range(0, len(names), NAMES_PER_QUERY)]

    def feeding(self, site: Site, variables: Sequence[str]) -> list[str]:
        """Those from which a mapping takes these canonical fields, apart from a message's free text."""
        keys = {
            field_key(prefix + field)
            for mapping in site.mappings
            for field in mapping.raw_fields(variables)
            for prefix in mapping.prefixes
        }
        keys -= set(map(field_key, ENVELOPES))
        return [name for name in dict.fromkeys([*self.names, *self._possible]) if field_key(name) in keys]


def _stored_names(mappings: Iterable[Mapping]) -> list[str]:
    names = (prefix + field for mapping in mappings for field in mapping.raw_fields() for prefix in mapping.prefixes)
    return [_stored(name) for name in names if name != UNREAD]


def _stored(name: str) -> str:
    return re.sub(r"[^\w@-]", "_", name.replace("{}", ""), flags=re.ASCII)


@lru_cache(maxsize=1)
def _usual_names(mappings: tuple[Mapping, ...]) -> list[str]:
    """As the mappings spell them, and as a Beats input stores Winlogbeat's and the paths that Filebeat sends."""
    windows = [mapping for mapping in mappings if "winlog.event_data." in mapping.prefixes]
    paths = [field for mapping in mappings for field in mapping.raw_fields() if "." in field]
    names = [*map(_stored, ENVELOPES), *_stored_names(mappings)]
    names += [f"winlogbeat_{name}" for name in _stored_names(windows)]
    names += [f"filebeat_{_stored(path)}" for path in paths]
    return list(dict.fromkeys(names))
