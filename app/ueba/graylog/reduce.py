"""Lets the search cluster count like events, a quarter of an hour at a time, where that gives the same features.

Each day, one quarter is read both ways. If the window rows agree, the day's other quarters are counted. Whatever a
count could misrepresent is read message by message: no user field, a field not in the trial, several values in one.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from ueba.errors import InputError
from ueba.events.mappings import NUMBERS, QUALIFIERS
from ueba.events.normalise import amount_fields
from ueba.events.scopes import field_key
from ueba.events.site import Site
from ueba.features.builder import FeatureBuilder
from ueba.graylog.client import Refused
from ueba.graylog.messages import HOUR_MS, MISSING, OWN_MARK, TIMESTAMP, Messages, text_column
from ueba.notes import Notes

QUARTER_MS, DAY_MS = HOUR_MS // 4, 24 * HOUR_MS
EMPTY = "(Empty Value)"
MOST_GROUPS = 10_000
# No window feature reads these, and most differ from event to event.
_UNUSED = {"event_id", "command", "city", "lat", "lon"}
_SPLIT_INTO_WORDS = "source"  # as `message` is, so the cluster cannot group by it


class Reducer:
    def __init__(self, messages: Messages, site: Site, notes: Notes) -> None:
        self._messages, self._site, self._notes = messages, site, notes
        self._amount_keys = set(map(field_key, amount_fields(site)))
        used = {*site.declared.texts, *NUMBERS, *QUALIFIERS} - _UNUSED
        used.update(field for *_, selector in site.declared.selectors("window") for field in selector.fields)
        for mapping in site.mappings:
            used.update(mapping.when, *(rule.when for rule in mapping.rules))
        self._needed = set(messages.fields.feeding(site, sorted(used))) - {_SPLIT_INTO_WORDS}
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
        countable = f"({_any_of(named)} AND NOT {_any_of([OWN_MARK, *others, *self._reduced_already])})"
        counted = self._counted(self._messages.where(countable), start, end, fields) if named else None
        if counted is None:
            notes.count("Quarter hours read message by message, as counts did not add up", 1, warning=False)
            yield from self._messages.events(start, end)
            return
        notes.count("Rows into which Graylog counted like events", len(counted), warning=False)
        yield counted
        yield from self._messages.where(f"NOT {countable}").events(start, end)

    def _counted(self, messages: Messages, start: int, end: int, fields: list[str]) -> pa.Table | None:
        amounts = [name for name in fields if field_key(name) in self._amount_keys]
        groups = [name for name in fields if name not in amounts]
        metrics = [("count", None), ("min", TIMESTAMP), ("max", TIMESTAMP)]
        metrics += [(function, name) for name in amounts for function in ("sum", "count")]
        try:
            rows = _aggregate(messages, start, end, groups, metrics)
            total = sum(row[1] for row in _aggregate(messages, start, end, [OWN_MARK], metrics[:1]))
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


def _any_of(fields: list[str]) -> str:
    return f"({' OR '.join(f'_exists_:{field}' for field in fields)})"


def _aggregate(
    messages: Messages, start: int, end: int, groups: list[str], metrics: list[tuple[str, str | None]]
) -> list[list[Any]]:
    request = {
        **messages.scope(start, end, messages.query),
        "group_by": [{"field": field, "limit": MOST_GROUPS} for field in groups],
        "metrics": [{"function": function, **({"field": field} if field else {})} for function, field in metrics],
    }
    return messages.graylog.search("search/aggregate", request)
