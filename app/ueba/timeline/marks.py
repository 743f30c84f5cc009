"""Traces each contributor of a scored row back to the events behind it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from ueba.events.clock import STEP, utc_offsets
from ueba.explain.rows import without_repeats
from ueba.features.columns import activity_and_action, count_column, kind_of
from ueba.options import DAY, HOUR, seconds_in
from ueba.signals.signal import Signal, SignalSet
from ueba.timeline.events import Events

Record = Mapping[str, Any]

_KEPT_VALUES, _KEPT_LETTERS = 20, 200  # of a contributor's values, in evidence
_USUAL_VALUES = 3
_IN_WORDS = ("moved", "chain")  # operators whose values are phrases, such as "pc1 to pc2"
_NONE = np.zeros(0, int)


@dataclass(frozen=True, eq=False)
class Mark:
    """A contributor, and the places of its `events`. Those that `led_up` to them are a sequence's first steps.

    One that is `diffuse` is of its window as a whole, as the number of different hosts is. One that `repeats` says
    nothing that another has not.
    """

    signal: str
    reason: str
    usual: str
    check: str
    score: float
    rank: tuple[bool, float]
    observed: float
    events: np.ndarray
    led_up: np.ndarray
    diffuse: bool
    repeats: bool
    of_window: bool


class Tracer:
    def __init__(self, events: Events, signals: SignalSet, zone: ZoneInfo) -> None:
        self._events, self._signals, self._zone = events, signals, zone
        self._values, self._selected = cache(events.values), cache(events.selected)
        self._succeeded = self._of_kinds(lambda kind: activity_and_action(kind)["action"] == "success")

    def marks(self, row: Record, evidence: Record) -> Iterator[Mark]:
        """`row` has `_time` and `ueba_score` as numbers."""
        time, span, told = row["_time"], evidence["span"], without_repeats(evidence["contributors"])
        own = self._events.between(time, time + span) if span else self._event_of(row)
        for each in evidence["contributors"] if len(own) else ():
            signal = self._signal(each)
            events, led_up = self._in_window(signal, each, own) if span else self._at_event(signal, own)
            diffuse = events is None or not len(events)
            happened, _, compared = each["reason"].rstrip(".").rpartition("; ")
            if signal.scale in ("level", "value") or not happened:
                happened, compared = each["reason"].rstrip("."), ""
            usual = "; ".join(filter(None, [compared, self._usual_values(signal, each, own[0])]))
            yield Mark(
                each["feature"],
                happened,
                usual,
                each.get("check", ""),
                row["ueba_score"],
                ("specific" in each, each["share"]),
                each["observed"],
                self._having(signal, own) if events is None or diffuse else events,
                led_up,
                diffuse or signal.operator == "busiest",
                each["reason"] not in told,
                bool(span),
            )

    def _signal(self, contributor: Record) -> Signal:
        """Another model may have scored the row, and an unfamiliar activity is told by a signal of its own."""
        name = contributor["feature"]
        if name in self._signals.column:
            return self._signals[self._signals.column[name]]
        kind = next((kind for kind in self._events.kinds if count_column(kind) == name), "")
        return Signal(name, contributor["operator"], field=contributor.get("field", ""), kind=kind)

    def _event_of(self, row: Record) -> np.ndarray:
        events, kind = self._events, kind_of(row.get("activity"), row.get("action"))
        places = events.between(row["_time"] - 0.001, row["_time"] + 0.001)
        return places[[events.kinds[code] == kind for code in events.kind[places]]] if len(places) else places

    def _at_event(self, signal: Signal, own: np.ndarray) -> tuple[np.ndarray | None, np.ndarray]:
        """A count over the last hour is of those events too."""
        time, within = self._events.time[own[0]], seconds_in(signal.settings.get("within", "0s"))
        before = np.arange(self._events.time.searchsorted(time - within, "right"), own[0])
        if signal.operator == "count" and "where" in signal.selectors:
            return np.append(before[self._selected(signal.selectors["where"])[before]], own), _NONE
        return own, before[self._selected(signal.selectors["first"])[before]] if "first" in signal.selectors else _NONE

    def _in_window(self, signal: Signal, contributor: Record, own: np.ndarray) -> tuple[np.ndarray | None, np.ndarray]:
        if "then" in signal.selectors:
            return self._sequence(signal, own)
        tests = []
        if signal.kind:
            tests.append(self._of_kinds(signal.kind.__eq__)[own])
        if signal.operator == "unfamiliar":
            tests.append(self._of_kinds(lambda kind: count_column(kind) not in self._signals.column)[own])
        if signal.operator == "off_hours":
            tests.append(self._in_hours(contributor["reason"], own))
        if "where" in signal.selectors:
            tests.append(self._selected(signal.selectors["where"])[own])
        if signal.field and contributor.get("values"):
            tests.append(self._with_values(signal, contributor["values"], own))
        return own[np.logical_and.reduce(tests)] if tests else None, _NONE

    def _sequence(self, signal: Signal, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The last steps that came soon after enough first ones, and those first ones."""
        time, first = self._events.time, signal.selectors["first"]
        firsts, thens = np.flatnonzero(self._selected(first)), own[self._selected(signal.selectors["then"])[own]]
        since = time[firsts].searchsorted((time[thens] - seconds_in(signal.settings["within"])) // STEP * STEP)
        until, totals = firsts.searchsorted(thens), np.append(0, self._events.count[firsts].cumsum())
        completes = totals[until] - totals[since] >= first.at_least
        if not completes.any():  # Its first step is a signal, which has no time.
            return thens, _NONE
        thens, firsts = thens[completes], firsts[since[completes][0] : until[completes][-1]]
        # The owner may log on while someone else guesses.
        source = self._events.column("src")[0]
        alike = np.isin(source[thens], source[firsts])
        return thens[alike] if alike.any() else thens, firsts

    def _with_values(self, signal: Signal, wanted: list[str], own: np.ndarray) -> np.ndarray:
        codes, values = self._values(signal.field)
        if signal.operator in _IN_WORDS:
            wanted = [
                part
                for phrase in wanted
                for part in re.split(", after | to ", phrase)[signal.operator == "chain" :][:1]
            ]
        holds = np.array([*(any(value[:_KEPT_LETTERS] in wanted for value in each) for each in values), False])
        is_cut_short = signal.operator == "first_seen" and len(wanted) >= _KEPT_VALUES
        return holds[codes[own]] | (is_cut_short & ~np.isin(codes[own], [-1, *np.unique(codes[: own[0]])]))

    def _in_hours(self, reason: str, own: np.ndarray) -> np.ndarray:
        """Evidence has the unusual hours only in words, such as "Sunday 01:00-03:00"."""
        time = self._events.time[own]
        second = (time + utc_offsets(time, pa.repeat(self._zone.key, len(own)))) % DAY
        inside = np.zeros(len(own), bool)
        for stretch in re.findall(r"(\d\d):(\d\d)-(\d\d):(\d\d)", reason):
            start, end = (int(hour) * HOUR + int(minute) * 60 for hour, minute in (stretch[:2], stretch[2:]))
            inside |= (second - start) % DAY < ((end - start) % DAY or DAY)
        return inside & self._of_kinds(lambda kind: not self._signals.activities.get(kind, {}).get("passive"))[own]

    def _having(self, signal: Signal, own: np.ndarray) -> np.ndarray:
        chosen = own[self._values(signal.field)[0][own] >= 0] if signal.field else own
        return chosen if len(chosen) else own

    def _of_kinds(self, wanted: Any) -> np.ndarray:
        return np.array(list(map(wanted, self._events.kinds)), bool)[self._events.kind]

    def _usual_values(self, signal: Signal, contributor: Record, until: int) -> str:
        """What the user had in the field before, as far as the events given show."""
        if not signal.field or signal.operator in ("distinct", "busiest"):
            return ""
        codes, values = self._values(signal.field)
        earlier = codes[:until][self._succeeded[:until] & (codes[:until] >= 0)]
        ranked = (value for code, _ in Counter(earlier.tolist()).most_common() for value in values[code])
        usual = [value for value in dict.fromkeys(ranked) if value not in contributor.get("values", ())]
        return f"before, mostly {', '.join(usual[:_USUAL_VALUES])}" if usual else ""
