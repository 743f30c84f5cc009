"""Searches Graylog for a few users' events, for a timeline."""

from __future__ import annotations

import json
import threading
from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Callable

import pyarrow as pa

from ueba.errors import ServiceError
from ueba.events.names import split
from ueba.events.site import Site
from ueba.graylog.client import Graylog, Refused
from ueba.graylog.fields import Fields
from ueba.graylog.heap import Heap
from ueba.graylog.messages import Messages
from ueba.graylog.settings import token
from ueba.timeline import names_of

PATIENCE_SECONDS = 20
MOST_MESSAGES = 500_000
_HEAP_SHARE = 4  # timelines may add a quarter to what the service's searches hold
_LONGEST_NAMES = 900  # characters; a regular expression may have 1,000


class UserEvents:
    """One search at a time, so that analysts cannot together fill Graylog's heap."""

    def __init__(self, settings: SimpleNamespace, site: Callable[[], Site]) -> None:
        heap = Heap(max(settings.search_memory // _HEAP_SHARE, 1), _give_up)
        self._graylog = Graylog(settings.url, token(), ca_file=settings.ca_file, heap=heap, patience=PATIENCE_SECONDS)
        self._settings, self._site, self._lock = settings, site, threading.Lock()

    def __call__(self, users: Sequence[str], start: float, end: float) -> list[pa.Table]:
        if not self._lock.acquire(timeout=PATIENCE_SECONDS):
            raise ServiceError("Graylog is still searching for another timeline; try again in a minute.")
        try:
            return list(self._events(users, round(start * 1000), round(end * 1000)))
        except Refused as refusal:
            if not self._site().masks:
                raise
            raise Refused(refusal.status, "search", "its words are left out, as they may hold a name") from None
        finally:
            self._lock.release()

    def _events(self, users: Sequence[str], start: int, end: int) -> Iterator[pa.Table]:
        site, chosen, count = self._site(), self._settings, 0
        fields = Fields.of(self._graylog, site)
        names = [name for user in users for name in names_of(site, user)]
        listing = self._graylog.if_offered("views/fields")
        # A pattern on a field of numbers would fail the whole search.
        others = {each["name"] for each in listing or () if each["type"]["type"] != "string"}
        user_fields = [name for name in fields.feeding(site, ["user"]) if name not in others]
        messages = Messages(self._graylog, fields, chosen.streams or (), chosen.query, chosen.page_size)
        for events in messages.where(naming(names, user_fields)).events(max(start, 0), end):
            if (count := count + len(events)) > MOST_MESSAGES:
                raise ServiceError(f"That is over {MOST_MESSAGES:,} messages; search for them in Graylog itself.")
            yield events


def naming(names: Sequence[str], fields: Sequence[str]) -> str:
    """Messages with one of the names in their text, or in one of these fields with any domain.

    Graylog compares a field exactly, so a pattern has to allow each letter in either case.
    """
    bare = list(dict.fromkeys(split(name)[0] for name in names))
    groups = [""]
    for pattern in ("".join(map(_either_case, name)) for name in bare):
        if groups[-1] and len(groups[-1]) + len(pattern) > _LONGEST_NAMES:
            groups.append("")
        groups[-1] += "|" * bool(groups[-1]) + pattern
    in_fields = (rf"{field}:/(.*[\\\/:])?({group})(\@.*)?/" for field in fields for group in groups)
    return f"({' OR '.join([*(json.dumps(name, ensure_ascii=False) for name in bare), *in_fields])})"


def _either_case(character: str) -> str:
    if character != (upper := character.upper()) and len(upper) == 1:
        return f"[{character}{upper}]"
    return character if character.isalnum() else f"\\{character}"


def _give_up(seconds: float) -> None:
    raise ServiceError(f"Timelines have used their share of Graylog's memory; try again in {seconds:.0f} seconds.")
