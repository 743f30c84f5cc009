"""Reads messages through the search API, which has no cursor, no total and a window of 10,000 hits.

Times are epoch milliseconds, and ranges are half-open, as Graylog's are.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.arrays.columns import with_columns
from ueba.errors import ServiceError
from ueba.graylog.client import Graylog, Refused
from ueba.graylog.fields import Fields

HOUR_MS = 3_600_000
ID, TIMESTAMP = "gl2_message_id", "timestamp"
OWN_MARK = "ueba_score"
MISSING = "-"


@dataclass(frozen=True)
class Page:
    """Every message of a range, oldest first: `timestamp` in milliseconds, and text for each field that occurs."""

    start: int
    end: int
    messages: pa.Table


class Messages:
    def __init__(
        self,
        graylog: Graylog,
        fields: Fields,
        streams: Sequence[str] = (),
        query: str = "*",
        page_size: int = 10_000,
    ) -> None:
        self.graylog, self.fields, self.streams, self.query, self.page_size = graylog, fields, streams, query, page_size
        self._longest_allowed = float("inf")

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
                if refusal.status != 400 or "range" not in refusal.detail.lower() or stop - start <= HOUR_MS:
                    raise
                self._longest_allowed = max((stop - start) // 4, HOUR_MS)  # an admin has capped time ranges
                continue
            if page.end == stop:
                reach *= 2
            start = page.end
            yield page

    def events(self, start: int, end: int) -> Iterator[pa.Table]:
        return (as_events(page.messages) for page in self.pages(start, end))

    def exceed(self, start: int, end: int, count: int) -> bool:
        """Whether the range may hold more than `count` messages, found by asking for the one after them."""
        return count >= self.page_size or bool(self._search(start, end, self.query, [TIMESTAMP], count, 1))

    def scope(self, start: int, end: int, query: str) -> dict[str, Any]:
        timerange = {"type": "absolute", "from": iso(start), "to": iso(end)}
        return {"query": query, "streams": list(self.streams), "timerange": timerange}

    def _page(self, start: int, stop: int) -> Page:
        messages = self._table(start, stop, self.query)
        if messages.num_rows < self.page_size:
            return Page(start, stop, messages)
        times = messages[TIMESTAMP].to_numpy()
        last = int(times[-1])
        if last > start:  # the last millisecond may go on, so it starts the next page
            return Page(start, last, messages.slice(0, int(np.searchsorted(times, last))))
        parts = [messages]
        while parts[-1].num_rows == self.page_size:
            after = _escaped(parts[-1][ID][-1].as_py())
            parts.append(self._table(start, start + 1, self._narrowed(f"{ID}:{{{after} TO *]")))
        return Page(start, start + 1, pa.concat_tables(parts, promote_options="default"))

    def _table(self, start: int, stop: int, query: str) -> pa.Table:
        names = list(dict.fromkeys([TIMESTAMP, ID, OWN_MARK, *self.fields.names]))
        rows = self._search(start, stop, query, names, 0, self.page_size)
        columns = {
            name: text_column(cells)
            for name, cells in zip(names, zip(*rows))
            if name == ID or cells.count(MISSING) < len(cells)
        }
        empty = pa.array([], pa.string())
        times = columns.pop(TIMESTAMP, empty).cast(pa.timestamp("ms", "UTC")).cast(pa.int64())
        if columns.setdefault(ID, empty).null_count:
            raise ServiceError(f"Some messages after {iso(start)} have no {ID}; leave them out with the query setting.")
        messages = pa.table({TIMESTAMP: times, **columns})
        return self._table(start, stop, query) if self.fields.widen(as_events(messages)) else messages

    def _search(self, start: int, end: int, query: str, fields: list[str], skip: int, size: int) -> list[list[Any]]:
        paging = {"sort": TIMESTAMP, "sort_order": "asc", "from": skip, "size": size}
        try:
            return self.graylog.search("search/messages", {**self.scope(start, end, query), "fields": fields, **paging})
        except Refused as refusal:
            if "Result window is too large" in refusal.detail:
                raise ServiceError(
                    f"Graylog gives fewer than {self.page_size:,} hits a search; "
                    "set page_size to the indices' max_result_window."
                ) from None
            raise

    def _narrowed(self, condition: str) -> str:
        return condition if self.query == "*" else f"({self.query}) AND {condition}"


def as_events(messages: pa.Table) -> pa.Table:
    """Raw events for the source mappings: timed by Graylog, each id once, and without our own findings."""
    ids = messages[ID].combine_chunks()
    if len(distinct := ids.unique()) < len(ids):  # a forwarder keeps a message's id when it sends it again
        messages = messages.take(pc.index_in(distinct, ids))
    if OWN_MARK in messages.column_names:
        messages = messages.filter(pc.is_null(messages[OWN_MARK]))
    return with_columns(messages, {"_time": messages[TIMESTAMP].to_numpy() / 1000}).drop_columns([TIMESTAMP])


def text_column(cells: Sequence[Any]) -> pa.Array:
    """One field's JSON values as text, with several values on several lines."""
    try:
        text = pa.array(cells, pa.string())
    except (pa.ArrowException, UnicodeError):
        text = pa.array([_text(cell) for cell in cells], pa.string())
    return pc.if_else(pc.equal(text, MISSING), pa.scalar(None, pa.string()), text)


def iso(milliseconds: int) -> str:
    return (datetime(1970, 1, 1) + timedelta(milliseconds=milliseconds)).isoformat(timespec="milliseconds") + "Z"


def _text(cell: Any) -> bytes | str | None:
    if type(cell) is str:
        return cell.encode(errors="replace")  # JSON can carry half of a surrogate pair
    if type(cell) in (int, float):
        return repr(cell)
    if type(cell) is list:
        return "\n".join(map(str, cell)).encode(errors="replace")
    return None if cell is None else json.dumps(cell)


def _escaped(term: str) -> str:
    return term if re.fullmatch(r"[\w-]+", term) else json.dumps(term, ensure_ascii=False)
