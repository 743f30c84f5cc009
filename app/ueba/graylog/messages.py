"""Reads messages a page at a time: by a search while that costs Graylog little, and otherwise by an export.

The search API has no cursor, no total and a window of 10,000 hits. An export has no order that all versions share.
Times are epoch milliseconds, and ranges are half-open, as Graylog's are.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.arrays.columns import with_columns
from ueba.errors import ServiceError
from ueba.graylog.cells import Columns, exported_columns, searched_columns
from ueba.graylog.client import Graylog, Refused
from ueba.graylog.fields import Fields
from ueba.graylog.search import HOUR_MS, ID, OWN_MARK, TIMESTAMP, Search, any_of, epoch_milliseconds, iso, may_be_capped

SEARCH_ROWS = 2500  # so that a single result is a small part of Graylog's heap, even with long messages
EXPORT_FROM = 0.05  # of the heap's budget


@dataclass(frozen=True)
class Page:
    """Every message of a range, oldest first: `timestamp` in milliseconds, and text for each field that occurs."""

    start: int
    end: int
    messages: pa.Table


class Messages(Search):
    def __init__(
        self,
        graylog: Graylog,
        fields: Fields,
        streams: Sequence[str] = (),
        query: str = "*",
        page_size: int = 10_000,
    ) -> None:
        super().__init__(graylog, streams, query, page_size)
        self.fields, self._longest_allowed = fields, float("inf")

    def where(self, condition: str) -> Messages:
        return Messages(self.graylog, self.fields, self.streams, self._narrowed(condition), self.page_size)

    def pages(self, start: int, end: int) -> Iterator[Page]:
        """Covers the range with pages, none of which splits a millisecond."""
        reach = 24 * HOUR_MS
        while start < end:
            stop = int(min(end, start + min(reach, self._longest_allowed)))
            try:
                page = self._page(start, stop)
            except Refused as refusal:
                if not may_be_capped(refusal, start, stop):
                    raise
                self._longest_allowed = max((stop - start) // 4, HOUR_MS)
                continue
            if page.end == stop:
                reach *= 2
            start = page.end
            yield page

    def events(self, start: int, end: int) -> Iterator[pa.Table]:
        return (as_events(page.messages) for page in self.pages(start, end))

    def _page(self, start: int, stop: int) -> Page:
        exporting = self.graylog.offers_export and self.graylog.heap.used >= EXPORT_FROM
        page = (exporting and self._exported(start, stop)) or self._searched(start, stop)
        found = [name for names in self.fields.unseen(page.messages) for name in self._held(page, names)]
        self.fields.names += found
        return self._page(start, stop) if found else page

    def _searched(self, start: int, stop: int) -> Page:
        names, size = self._names(), min(self.page_size, SEARCH_ROWS)

        def read(stop: int, query: str) -> pa.Table:
            return _table(searched_columns(names, self._search(start, stop, query, names, 0, size)), start)

        messages = read(stop, self.query)
        if messages.num_rows < size:
            return Page(start, stop, messages)
        times = messages[TIMESTAMP].to_numpy()
        last = int(times[-1])
        if last > start:  # the last millisecond may go on, so it starts the next page
            return Page(start, last, messages.slice(0, int(np.searchsorted(times, last))))
        parts = [messages]
        while parts[-1].num_rows == size:
            after = _escaped(parts[-1][ID][-1].as_py())
            parts.append(read(start + 1, self._narrowed(f"{ID}:{{{after} TO *]")))
        return Page(start, start + 1, pa.concat_tables(parts, promote_options="default"))

    def _exported(self, start: int, stop: int) -> Page | None:
        """None if this page needs a search. An export that fails still answers 200, so a search checks its count."""
        end = next(iter(self._times(start, stop, self.page_size - 1, 1)), stop)
        if end == start:
            return None
        names, request = self._names(), self._scope(start, end, self.query)
        request["query_string"] = {"type": "elasticsearch", "query_string": request.pop("query")}
        text = self.graylog.export({**request, "fields_in_order": names, "limit": self.page_size, "time_zone": "UTC"})
        if text is None or (columns := exported_columns(names, text)) is None:
            return None
        messages = _table(columns, start)
        count = messages.num_rows
        if count >= self.page_size or len(self._times(start, end, max(count - 1, 0), 2)) != min(count, 1):
            return None
        return Page(start, end, messages.sort_by([(TIMESTAMP, "ascending"), (ID, "ascending")]))

    def _held(self, page: Page, names: list[str]) -> list[str]:
        """Those of these fields that a message of the page has."""
        if not names:
            return []
        try:
            rows = self._search(page.start, page.end, self._narrowed(any_of(names)), names, 0, min(self.page_size, 50))
        except Refused as refusal:
            if refusal.status == 400:  # such as a lower limit on clauses
                return names
            raise
        if found := list(searched_columns(names, rows)):
            return found + self._held(page, [name for name in names if name not in found])
        if rows and len(names) > 1:  # a value that is a dash looks like none
            return self._held(page, names[::2]) + self._held(page, names[1::2])
        return names if rows else []

    def _names(self) -> list[str]:
        return list(dict.fromkeys([TIMESTAMP, ID, OWN_MARK, *self.fields.names]))


def as_events(messages: pa.Table) -> pa.Table:
    """Raw events for the source mappings: timed by Graylog, each id once, and without our own findings."""
    ids = messages[ID].combine_chunks()
    if len(distinct := ids.unique()) < len(ids):  # a forwarder keeps a message's id when it sends it again
        messages = messages.take(pc.index_in(distinct, ids))
    if OWN_MARK in messages.column_names:
        messages = messages.filter(pc.is_null(messages[OWN_MARK]))
    return with_columns(messages, {"_time": messages[TIMESTAMP].to_numpy() / 1000}).drop_columns([TIMESTAMP])


def _table(columns: Columns, start: int) -> pa.Table:
    empty = pa.array([], pa.string())
    times = epoch_milliseconds(columns.pop(TIMESTAMP, empty))
    if columns.setdefault(ID, pa.nulls(len(times), pa.string())).null_count:
        raise ServiceError(f"Some messages after {iso(start)} have no {ID}; leave them out with the query setting.")
    return pa.table({TIMESTAMP: times, **columns})


def _escaped(term: str) -> str:
    return term if re.fullmatch(r"[\w-]+", term) else json.dumps(term, ensure_ascii=False)
