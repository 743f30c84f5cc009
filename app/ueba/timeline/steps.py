"""Folds a user's events into sessions and steps."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from ueba.options import HOUR
from ueba.signals.activities import Activities
from ueba.timeline.events import Events
from ueba.timeline.marks import Mark
from ueba.timeline.words import words_for

SESSION_GAP = 2 * HOUR
SCHEMA = pa.schema(
    {
        "user": pa.string(),
        "session": pa.int64(),
        **dict.fromkeys(("time", "end"), pa.float64()),
        "count": pa.int64(),
        **dict.fromkeys(("words", "signal", "reason", "usual", "check"), pa.string()),
        "score": pa.float64(),
    }
)


class Step(NamedTuple):
    """`count` events from `time` to `end`. Its `marks` say what is unusual, the most telling first.

    One with no events of its own sums up a window, and follows its last event.
    """

    user: str
    session: int
    time: float
    end: float
    count: int  # type: ignore[assignment]
    words: str
    marks: Sequence[Mark]

    @property
    def told(self) -> list[Mark]:
        return [mark for mark in self.marks if not mark.repeats] or list(self.marks[:1])


@dataclass
class Timeline:
    """The `steps` from `start` until `end`, in epoch seconds. `zones` has each user's own."""

    zones: Mapping[str, ZoneInfo]
    start: float
    end: float
    steps: list[Step]

    def table(self) -> pa.Table:
        """One flat row for each step. Those from `signal` on are null for a routine one."""
        return pa.Table.from_pylist([{**step._asdict(), **_unusual(step)} for step in self.steps], SCHEMA)


def _unusual(step: Step) -> dict[str, object]:
    if not step.marks:
        return {}
    return {
        "signal": ", ".join(mark.signal for mark in step.marks),
        "reason": " ".join(f"{mark.reason}." for mark in step.told),
        "usual": " ".join(f"{mark.usual[0].upper()}{mark.usual[1:]}." for mark in step.told if mark.usual) or None,
        "check": " ".join(dict.fromkeys(mark.check for mark in step.told if mark.check)) or None,
        "score": max(mark.score for mark in step.marks),
    }


@dataclass
class Folder:
    """Within a session, unusual events of one kind and source are one step, and so is the routine between steps."""

    user: str
    events: Events
    activities: Activities

    def steps(self, shown: np.ndarray, marks: Sequence[Mark], signal: str | None, fold: bool) -> Iterator[Step]:
        """Of the events at the places `shown`. With a `signal`, only of those behind it."""
        session = np.zeros(self.events.size, int)
        session[shown] = np.cumsum(np.diff(self.events.time[shown], prepend=-np.inf) > SESSION_GAP)
        marks = sorted((each for each in marks if signal in (None, each.signal)), key=lambda each: each.observed)
        stands_out = np.zeros(self.events.size, bool)
        latest: dict[str, np.ndarray] = {}
        for place, mark in enumerate(marks):
            if signal or not mark.diffuse:
                stands_out[mark.events] = stands_out[mark.led_up] = True
                # A count that grows from event to event is told at its largest.
                latest.setdefault(mark.signal, np.full(self.events.size, -1))[mark.events] = place
        shown = shown[stands_out[shown]] if signal else shown
        for group in self._groups(shown, session, stands_out, marks, latest) if fold else shown[:, None]:
            own = [marks[place] for places in latest.values() if (place := places[group].max()) >= 0]
            time, words = self.events.time[group], words_for(self.events, group, self.activities)
            count = int(self.events.count[group].sum())
            yield Step(self.user, int(session[group[0]]), time[0], time[-1], count, words, _ranked(own))
        yield from self._summaries([mark for mark in marks if mark.diffuse and not signal], session)

    def _groups(
        self,
        shown: np.ndarray,
        session: np.ndarray,
        stands_out: np.ndarray,
        marks: Sequence[Mark],
        latest: Mapping[str, np.ndarray],
    ) -> list[np.ndarray]:
        # A window's contributors pick events out of their like. An event's come and go as its counts grow.
        of_window = np.array([*(mark.of_window for mark in marks), False])
        keys = [session, self.events.kind, self.events.column("src")[0], *(of_window[each] for each in latest.values())]
        groups: dict[object, list[int]] = {}
        begun = 0
        for place, is_unusual, key in zip(shown.tolist(), stands_out[shown], np.column_stack(keys)[shown].tolist()):
            begun += is_unusual and tuple(key) not in groups
            groups.setdefault(tuple(key) if is_unusual else (key[0], begun), []).append(place)
        return list(map(np.array, groups.values()))

    def _summaries(self, marks: Sequence[Mark], session: np.ndarray) -> Iterator[Step]:
        by_last: dict[int, list[Mark]] = {}
        for mark in marks:
            if len(shown := mark.events[session[mark.events] > 0]):
                by_last.setdefault(shown[-1], []).append(mark)
        for last, own in by_last.items():
            time = self.events.time[last]
            yield Step(self.user, int(session[last]), time, time, 0, "Taken together", _ranked(own))


def _ranked(marks: list[Mark]) -> list[Mark]:
    return sorted(marks, key=lambda mark: mark.rank, reverse=True)
