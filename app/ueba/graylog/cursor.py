"""Gives each message once, however late it arrives.

Graylog has no order of arrival to follow: ids carry the event's time, and receive times, where they exist, precede
a journal that can hold a message for hours. So the cursor remembers the recent past as *stretches* of time, each with
the ids that it held. One request for a single row tells whether a stretch has grown, and only then is it read again.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ueba.graylog.client import Refused
from ueba.graylog.messages import Messages, Page, as_events
from ueba.graylog.search import HOUR_MS, ID
from ueba.graylog.state import State

# The newest stretches are checked at every poll, as many more at every second one, and so on.
STRETCHES_PER_TIER = 16
SETTLED_DAYS = 30


class Stretch(NamedTuple):
    start: int
    end: int
    held: int

    @property
    def file(self) -> str:
        return f"seen-{self.start}"


class Cursor:
    """Times are epoch milliseconds. After each table of raw events that it yields, `state` is fit to commit."""

    def __init__(self, state: State, messages: Messages, start: int, late: int) -> None:
        self._state, self._messages, self._late = state, messages, late
        self._facts = state.facts.setdefault("cursor", {"position": start, "newest": start, "stretches": []})
        self._stretches = self._facts["stretches"] = [Stretch(*each) for each in self._facts["stretches"]]
        # What has been forgotten, a day at a time, without its ids.
        self._settled = self._facts["settled"] = [Stretch(*each) for each in self._facts.get("settled", ())]
        self.reached = self.horizon  # how far this poll has come, among late messages or new ones
        scope = [messages.query, *sorted(messages.streams)]
        if self._facts.get("scope") != scope:  # another search has other counts
            self._stretches[:] = [stretch._replace(held=0) for stretch in self._stretches]
            self._settled.clear()
            self._facts["scope"] = scope

    @property
    def position(self) -> int:
        """Everything earlier has been read."""
        return self._facts["position"]

    @property
    def horizon(self) -> int:
        """Nothing earlier will be given any more."""
        return self._stretches[0].start if self._stretches else self.position

    def late(self, poll: int) -> Iterator[pa.Table]:
        """Messages that have appeared behind the position. Poll 0 checks every stretch."""
        stretches = list(self._stretches)  # reading one again may split it
        for place, stretch in enumerate(stretches):
            age = len(stretches) - 1 - place
            if poll % (1 + age // STRETCHES_PER_TIER) == 0 and self._messages.exceed(*stretch):
                yield from self._again(stretch)

    def onward(self, until: int) -> Iterator[pa.Table]:
        self.reached = self.position
        for page in self._messages.pages(self.position, until):
            self._extend(page)
            self._facts["position"] = page.end
            yield self._unseen(page, None)

    def forget(self) -> None:
        """Drops stretches that ended long before the newest event. A silent source keeps its place."""
        settled = min(self._facts["newest"] - self._late, self.reached)
        while self._stretches and self._stretches[0].end <= settled:
            stretch = self._stretches.pop(0)
            self._state.put(stretch.file, None)
            if self._settled and stretch.end - self._settled[-1].start <= 24 * HOUR_MS:
                last = self._settled.pop()
                stretch = Stretch(last.start, stretch.end, last.held + stretch.held)
            self._settled.append(stretch)
        del self._settled[:-SETTLED_DAYS]

    def too_late(self) -> int:
        """How many messages have appeared behind the horizon since it was last asked. They will not be given."""
        missed = 0
        for place, stretch in enumerate(self._settled):
            try:
                held = self._messages.count(stretch.start, stretch.end)
            except Refused as refusal:
                if refusal.is_lasting:
                    break
                raise
            missed += max(held - stretch.held, 0)
            self._settled[place] = stretch._replace(held=held)
        return missed

    def _extend(self, page: Page) -> None:
        stretch = Stretch(page.start, page.end, page.messages.num_rows)
        if self._stretches:
            last = self._stretches[-1]
            joined = Stretch(last.start, page.end, last.held + stretch.held)
            if joined.end - joined.start <= HOUR_MS and joined.held < self._messages.page_size // 2:
                self._stretches.pop()
                stretch = joined
        self._stretches.append(stretch)
        if page.messages.num_rows:
            self._state.append(stretch.file, page.messages.select([ID]))

    def _again(self, stretch: Stretch) -> Iterator[pa.Table]:
        seen = self._state.get(stretch.file)
        for page in self._messages.pages(stretch.start, stretch.end):
            parts = [Stretch(page.start, page.end, page.messages.num_rows)]
            self._state.put(stretch.file, page.messages.select([ID]))
            if page.end < stretch.end:  # holding none, the rest looks grown to a poll that takes over from here
                parts.append(Stretch(page.end, stretch.end, 0))
                self._state.put(parts[-1].file, seen)
            place = self._stretches.index(stretch)
            self._stretches[place : place + 1] = parts
            stretch = parts[-1]
            yield self._unseen(page, seen)

    def _unseen(self, page: Page, seen: pa.Table | None) -> pa.Table:
        events, self.reached = as_events(page.messages), page.end
        if seen is not None:
            events = events.filter(pc.invert(pc.is_in(events[ID], seen[ID].combine_chunks())))
        if events.num_rows:
            self._facts["newest"] = max(self._facts["newest"], round(pc.max(events["_time"]).as_py() * 1000))
        return events
