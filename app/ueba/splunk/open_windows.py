"""Keeps the events of the windows that can still change, so that each is read from the indexers only once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa

from ueba.arrays.columns import as_array, texts, with_columns
from ueba.arrays.grouping import renamed
from ueba.arrays.hashing import combined, hashed_cells
from ueba.events.distinct import plain
from ueba.events.site import Site
from ueba.features.builder import FeatureBuilder
from ueba.features.protection import without_excluded
from ueba.features.windows import WindowRows
from ueba.notes import Notes
from ueba.options import DAY, HOUR
from ueba.splunk.memory import Memory, periods
from ueba.splunk.resumed import ResumedBuilder, ResumedCopies
from ueba.splunk.schedule import CLOSING_SECONDS, WINDOW_MODEL, due_windows, last_run, settled_until, training_end
from ueba.splunk.search import Search

_LONGEST_DAY = DAY + HOUR


class OpenWindows:
    """The file `events/D/R` has the canonical events of the UTC day D that the run at R read."""

    def __init__(self, search: Search, site: Site, notes: Notes) -> None:
        self._search, self._site, self._notes = search, site, notes
        self._memory = Memory(search, WINDOW_MODEL, masks=site.masks)
        self._scored = last_run(search, WINDOW_MODEL).get("until", 0)

    def reader(self, *, again: bool) -> FeatureBuilder:
        """Takes this run's raw events. Those that are read `again`, by their own time, replace their days' others."""
        if again and (due := due_windows(self._search, by_index_time=False)):
            self._memory.forget("events", due["earliest"], np.inf)
        return _Reader(self._site, self._notes, self._memory)

    def changed_rows(self) -> pa.Table | None:
        """The whole rows of the windows that had not closed when they were last scored, or have gained events since.

        In a scheduled run, it first saves what was read. Scoring that fails is then made good without reading again.
        """
        search, memory = self._search, self._memory
        info = {**(memory.info or {"first": search.now, "earliest": due_windows(search)["earliest"]})}
        if search.is_scheduled and search.now > info.get("until", 0):
            memory.forget("events", -np.inf, min(self._unstored_from(), settled_until(self._scored)))
            memory.forget("digests", -np.inf, settled_until(search.now))
            memory.save(**{**info, "until": search.now})

        earliest = max(info["earliest"], settled_until(self._scored))
        if info["first"] > self._scored:  # All of the first reading is new, but the model has judged its older days.
            earliest = max(earliest, training_end(search, WINDOW_MODEL))
        closed_until = self._scored - DAY - CLOSING_SECONDS
        days, late = {day for _, day in memory.files("events") if day + DAY > closed_until}, [np.zeros(0, np.uint64)]
        for name, _ in memory.files("events"):
            if int(name.rpartition("/")[2]) > self._scored:
                events, starts = self._load(name)
                late.append(np.unique(_keys(events, starts)))
                days.update(np.unique([starts // DAY * DAY, (starts + _LONGEST_DAY) // DAY * DAY]).tolist())
        gained = np.concatenate(late)

        def changed() -> Iterator[pa.Table]:
            for events, starts in (self._load(name) for name, day in memory.files("events") if day in days):
                is_due = (starts > closed_until) | np.isin(_keys(events, starts), gained)
                yield events.filter(is_due & (starts >= earliest) & (starts <= search.now))

        return self._rows(changed())

    def settled_rows(self) -> pa.Table | None:
        """Those that are not stored yet. It keeps behind scoring, so that no day is trained on before it is judged."""
        start = max(self._unstored_from(), self._memory.info.get("earliest", 0))
        end = settled_until(min(self._search.now, self._scored))
        loaded = (self._load(name) for name, day in self._memory.files("events") if start <= day < end + _LONGEST_DAY)
        return self._rows(events.filter((starts >= start) & (starts < end)) for events, starts in loaded)

    def _unstored_from(self) -> float:
        newest = last_run(self._search, "features").get("newest")
        return (newest // DAY + 1) * DAY if newest else training_end(self._search, WINDOW_MODEL)

    def _load(self, name: str) -> tuple[pa.Table, np.ndarray]:
        """A file's events, and the start of each one's window."""
        events = self._memory.get(name)
        assert events is not None
        return events, self._site.window_starts(events["_time"].to_numpy(), events["user"], DAY)

    def _rows(self, batches: Iterator[pa.Table]) -> pa.Table | None:
        rows, is_empty = WindowRows(self._site, self._notes, DAY), True
        for events in filter(len, batches):
            rows.add(events)
            is_empty = False
        return None if is_empty else rows.finish({})


def _keys(events: pa.Table, starts: np.ndarray) -> np.ndarray:
    return combined(hashed_cells(texts(events, "user")), starts + 0.0)


class _Reader(ResumedBuilder):
    def __init__(self, site: Site, notes: Notes, memory: Memory) -> None:
        super().__init__(site, notes, "window", memory)
        self._rows = _Keeper(site, notes, memory)


class _Keeper(WindowRows):
    """Files events in place of making their rows."""

    def __init__(self, site: Site, notes: Notes, memory: Memory) -> None:
        super().__init__(site, notes, DAY)
        self._memory, self._unused = memory, {*site.declared.texts, "lat", "lon"} - {*site.declared.read_at("window")}
        self._days: dict[int, list[pa.Table]] = defaultdict(list)
        self._copies: dict[int, ResumedCopies] = {}

    def add(self, events: pa.Table) -> None:
        if "event_id" in events.column_names:
            events = pa.concat_tables(self._without_copies(*hour) for hour in periods(events, HOUR))
        for day, own in periods(events.drop_columns(self._unused.intersection(events.column_names)), DAY):
            self._days[day].append(plain(own))

    def finish(self, renames: Mapping[str, str | None]) -> pa.Table:
        for copies in self._copies.values():
            copies.remember()
        while self._days:
            day, parts = self._days.popitem()
            events = pa.concat_tables(parts, promote_options="permissive")
            users = renamed(events["user"], renames)
            events = with_columns(events, {"user": users}).filter(users.is_valid())
            if self._site.privacy:
                events = without_excluded(events, self._site.privacy.store, self._notes, self._site.declared.fields)
            if events:
                self._memory.put(f"events/{day}/{self._memory.now:.0f}", events)
        return pa.table({})

    def _without_copies(self, hour: int, events: pa.Table) -> pa.Table:
        if hour not in self._copies:
            self._copies[hour] = ResumedCopies(self._memory, hour)
        columns = {name: as_array(events[name]) for name in events.column_names}
        copies = self._copies[hour].among(columns, np.ones(len(events), bool))
        self._notes.count("Records that an earlier run had read", copies.sum(), warning=False)
        return events.filter(~copies)
