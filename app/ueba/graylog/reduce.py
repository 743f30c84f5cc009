"""Lets the search cluster count like events, a quarter of an hour at a time, where that gives the same features.

Each day, one quarter is read both ways. If the window rows agree, the day's other quarters are counted. Whatever a
count could misrepresent is read message by message: no user field, a field not in the trial, several values in one.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import pyarrow as pa

from ueba.errors import InputError
from ueba.events.declarations import AMOUNTS
from ueba.events.mappings import NUMBERS, QUALIFIERS
from ueba.events.scopes import field_key
from ueba.events.site import Site
from ueba.features.builder import FeatureBuilder
from ueba.graylog.cells import text_column
from ueba.graylog.client import MISSING, Refused
from ueba.graylog.messages import Messages
from ueba.graylog.search import HOUR_MS, ID, OWN_MARK, TIMESTAMP, any_of
from ueba.notes import Notes

QUARTER_MS, DAY_MS = HOUR_MS // 4, 24 * HOUR_MS
EMPTY = "(Empty Value)"
# No window feature reads these, and most differ from event to event.
_UNUSED = {"event_id", "command", "city", "lat", "lon"}
# Graylog's own: every message has them. `source` is split into words, as `message` is.
_UNGROUPABLE = {ID, TIMESTAMP, "source"}


class Reducer:
    def __init__(self, messages: Messages, site: Site, notes: Notes) -> None:
        self._messages, self._site, self._notes = messages, site, notes
        used = {*site.declared.texts, *NUMBERS, *QUALIFIERS} - _UNUSED
        used.update(field for *_, selector in site.declared.selectors("window") for field in selector.fields)
        for mapping in site.mappings:
            used.update(mapping.when, *(rule.when for rule in mapping.rules))
        self._needed = {
            name for name in messages.fields.feeding(site, sorted(used)) if field_key(name) not in _UNGROUPABLE
        }
        # Not a text that an amount merely depends on, such as a kind of event.
        self._summed = self._needed.difference(messages.fields.feeding(site, sorted(used.difference(AMOUNTS))))
        self._naming = set(messages.fields.feeding(site, ["user"]))
        self._reduced_already = messages.fields.feeding(site, ["count", "first_time", "last_time"])

    def events(self, start: int, end: int) -> Iterator[pa.Table]:
        """Raw events, some of which stand for `count` like ones."""
        for day in range(start, end, DAY_MS):
            day_end = min(day + DAY_MS, end)
            quarters = [(at, min(at + QUARTER_MS, day_end)) for at in range(day, day_end, QUARTER_MS)]
            trial = quarters.pop(len(quarters) // 2)
            sample = list(self._messages.events(*trial))
            yield from sample
            fields = sorted(self._needed.intersection(name for events in sample for name in events.column_names))
            if self._agree(sample, self._quarter(*trial, fields, Notes())):
                for quarter in quarters:
                    yield from self._quarter(*quarter, fields, self._notes)
            else:
                self._notes.count("Days read message by message, as their trial did not agree", 1, warning=False)
                yield from self._messages.events(day, trial[0])
                yield from self._messages.events(trial[1], day_end)

    def _quarter(self, start: int, end: int, fields: list[str], notes: Notes) -> Iterator[pa.Table]:
        named, others = sorted(self._naming.intersection(fields)), sorted(self._needed.difference(fields))
        countable = f"({any_of(named)} AND NOT {any_of([OWN_MARK, *others, *self._reduced_already])})"
        counted = self._counted(self._messages.where(countable), start, end, fields) if named else None
        if counted is None:
            notes.count("Quarter hours read message by message, as counts did not add up", 1, warning=False)
            yield from self._messages.events(start, end)
            return
        notes.count("Rows into which Graylog counted like events", len(counted), warning=False)
        yield counted
        yield from self._messages.where(f"NOT {countable}").events(start, end)

    def _counted(self, messages: Messages, start: int, end: int, fields: list[str]) -> pa.Table | None:
        amounts = [name for name in fields if name in self._summed]
        groups = [name for name in fields if name not in amounts]
        metrics = [("count", None), ("min", TIMESTAMP), ("max", TIMESTAMP)]
        metrics += [(function, name) for name in amounts for function in ("sum", "count")]
        try:
            rows = messages.aggregate(start, end, groups, metrics)
            total = messages.count(start, end)
        except Refused as refusal:
            if refusal.status not in (400, 404):  # too many buckets, or a sum of text
                raise
            return None
        columns = list(zip(*rows)) or [()] * (len(groups) + len(metrics))
        counts, firsts, lasts, *sums = columns[len(groups) :]
        if sum(counts) != total or not all(isinstance(time, (int, float)) for time in firsts):
            return None
        keys = ([MISSING if key == EMPTY else key for key in column] for column in columns)
        table = dict(zip(groups, map(text_column, keys)))
        for name, totals, given in zip(amounts, sums[::2], sums[1::2]):
            table[name] = pa.array([total if some else None for total, some in zip(totals, given)], pa.float64())
        first, last = (pa.array([time / 1000 for time in times], pa.float64()) for times in (firsts, lasts))
        return pa.table({**table, "_time": first, "first_time": first, "last_time": last, "count": text_column(counts)})

    def _agree(self, read: Iterable[pa.Table], counted: Iterable[pa.Table]) -> bool:
        """A trial without events shows nothing, and so does not agree."""
        expected = self._features(read)
        found = self._features(counted) if expected else None
        return found is not None and found.equals(expected)

    def _features(self, raw: Iterable[pa.Table]) -> pa.Table | None:
        builder = FeatureBuilder(self._site, Notes())
        for events in raw:
            builder.add(events)
        try:
            rows = builder.finish()
        except InputError:
            return None
        return rows.select(sorted(rows.column_names))
