"""From raw events to a timeline. It scores as an ad-hoc search does, and writes nothing."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ueba.alerts.stored import read_evidence
from ueba.arrays.columns import numbers, texts
from ueba.engine import Engine
from ueba.errors import InputError, ModelError
from ueba.events.site import Site
from ueba.events.times import epoch_seconds
from ueba.explain.format1 import upgraded
from ueba.scoring.calibration import MEDIUM
from ueba.timeline.events import Events
from ueba.timeline.gather import Gathered, gather
from ueba.timeline.marks import Mark, Tracer
from ueba.timeline.options import DAYS
from ueba.timeline.scope import is_known, period_of, person, scope_of
from ueba.timeline.steps import Folder, Step, Timeline

UNUSUAL_RATE = 20  # in 1,000 ordinary days; a row that is as rare is marked, though it does not alert


def timeline(
    engine: Engine,
    model: str,
    events: Iterable[pa.Table],
    site: Site,
    user: str,
    start: float | None = None,
    end: float | None = None,
    *,
    days: int = DAYS,
    scored: pa.Table | None = None,
    signal: str | None = None,
    fold: bool = True,
) -> Timeline:
    """A user's steps from `start` until `end`, or in the last `days` of their events.

    Earlier `events` are history, and other people's show what they share, such as a sprayer's address. `scored` rows
    keep the marks that they had, which a model that has since been trained on them would not give again.
    """
    return _Request(engine, model, site, scored, signal, fold).of([user], events, start, end, days)


def case_timeline(
    engine: Engine,
    model: str,
    events: Iterable[pa.Table],
    site: Site,
    scored: pa.Table,
    case: str,
    *,
    signal: str | None = None,
    fold: bool = True,
) -> Timeline:
    """The steps of a case's members, in one order of time."""
    users, start, end, members = scope_of(scored, case)
    if members > len(users):
        engine.notes.say(f"The case has {members:,} members, and these are the {len(users)} who scored highest")
    return _Request(engine, model, site, scored, signal, fold).of(users, events, start, end)


@dataclass
class _Request:
    engine: Engine
    model: str
    site: Site
    stored: pa.Table | None
    signal: str | None
    fold: bool

    def of(
        self, users: Sequence[str], raw: Iterable[pa.Table], start: float | None, end: float | None, days: int = DAYS
    ) -> Timeline:
        model = self.engine.model(self.model)
        if model.level == "table":
            raise ModelError(f"The model {self.model} knows no events; give a model of window rows or event rows.")
        users = [person(self.site, user) for user in users]
        found = gather(raw, self.site, model, users, self.engine.notes)
        zones, first = found.zones, next(iter(found.zones))
        if not len(found.events):
            if not (is_known(self.engine, first, self.model) or self.site.directory.lists(users[0])):
                raise InputError(f"Neither the events nor the model know the user {first!r}; check the name.")
            return Timeline(zones, start or 0, end or 0, [])
        last = numbers(found.events, "_time").max() if end is None else end - 1
        latest = period_of(self.site, users[0], float(last), days)
        start, end = latest[0] if start is None else start, latest[1] if end is None else end
        scored, signals = self._scored(found, end), model.observer.signals
        steps: list[Step] = []
        for user, zone in zones.items():
            events = Events(_of([user], found.events), {**self.site.declared.fields, **signals.fields})
            marks = list(self._marks(Tracer(events, signals, zone), user, scored, start, end))
            shown = events.between(start, end)
            steps += Folder(user, events, signals.activities).steps(shown, marks, self.signal, self.fold)
        if self.stored is None and any(step.time <= model.report["last_time"] for step in steps):
            self.engine.notes.say(
                "The model was trained on some of these days, so what was new then is not marked as new; "
                "give the scored rows to see the marks that they had"
            )
        return Timeline(zones, start, end, sorted(steps, key=lambda step: step.time))

    def _scored(self, found: Gathered, end: float) -> list[pa.Table]:
        rows = found.rows.filter(numbers(found.rows, "_time") < end)
        own = _of(list(found.zones), rows)
        others = self.engine.summarise(rows, self.model) if 0 < len(own) < len(rows) else None
        fresh = self.engine.score(own, self.model, population=others).rows
        return [fresh] if self.stored is None else [self.stored, fresh]

    def _marks(self, tracer: Tracer, user: str, scored: list[pa.Table], start: float, end: float) -> Iterator[Mark]:
        """The first table that has a row speaks for it."""
        seen: set[str] = set()
        for rows in filter(len, (_of([user], table) for table in scored)):
            ids = texts(rows, "ueba_id").to_pylist()
            time, score = epoch_seconds(rows["_time"]), numbers(rows, "ueba_score")
            chosen = (score >= MEDIUM) | (numbers(rows, "ueba_rate") <= UNUSUAL_RATE)
            chosen &= (time + np.nan_to_num(numbers(rows, "span")) >= start) & (time < end)
            cells = {name: texts(rows, name) for name in ("ueba_evidence", "activity", "action")}
            for place in np.flatnonzero(chosen).tolist():
                row = {name: column[place].as_py() for name, column in cells.items()}
                if ids[place] not in seen and (evidence := read_evidence(row["ueba_evidence"])):
                    row.update(_time=time[place], ueba_score=score[place])
                    with suppress(AttributeError, KeyError, TypeError, ValueError):  # It has been through other hands.
                        yield from tracer.marks(row, upgraded(evidence))
                        seen.update(filter(None, [ids[place]]))


def _of(users: Sequence[str], table: pa.Table) -> pa.Table:
    names = pc.utf8_lower(texts(table, "user"))
    return table.filter(pc.is_in(names, pa.array(users, names.type))) if len(table) else table
