"""Fetches a timeline from the platform, records who looked, and lays it out by day."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from itertools import groupby
from typing import Any, Callable, NamedTuple

import pyarrow as pa
from flask import request

from ueba.alerts.listing import Listed
from ueba.console.history import of_users
from ueba.console.visit import values_of, visit
from ueba.engine import Engine
from ueba.errors import OptionError, UebaError
from ueba.notes import Notes
from ueba.options import DAY
from ueba.privacy import Audit, real_name
from ueba.timeline import Timeline, case_timeline, period_of, scope_of, timeline
from ueba.timeline.marks import Mark
from ueba.timeline.options import DAYS, TIMELINE
from ueba.timeline.steps import Step

MOST_STEPS = 3000
HISTORY_DAYS = 14  # read before a case, to say what is usual
VIEW = [option for option in TIMELINE if option.name in ("at", "days", "signal", "fold", "why")]


class Line(NamedTuple):
    """A reason is spelled out once in a session: `fresh` are the marks that have not been, and `again` the rest."""

    step: Step
    start: str
    end: str
    opens_session: bool
    fresh: list[Mark]
    again: list[Mark]


@dataclass
class Shown:
    """Where the platform failed there is only a `problem`, so that the rest of the page can still be used."""

    days: list[tuple[date, list[Line]]] = field(default_factory=list)
    zone: str = ""
    is_shared: bool = False
    notes: list[str] = field(default_factory=list)
    problem: str | None = None


def user_days(user: str) -> Shown:
    def fetch(engine: Engine, view: dict[str, Any]) -> Timeline:
        site, days = visit.desk.site(), view["days"] or (1 if view["at"] else DAYS)
        start, end = period_of(site, real_name(visit.store, user), view["at"] or visit.desk.now(visit.loaded), days)
        scored = of_users(visit.loaded.rows, [user])
        events = _events([user], min(start, end - HISTORY_DAYS * DAY), end)
        return timeline(engine, _model(), events, site, user, start, end, scored=scored, **_folding(view))

    return _shown(fetch, [user], "")


def case_days(case: Listed) -> Shown:
    rows = visit.queue.rows.take(case.rows)
    timed = rows.filter(rows["_time"].is_valid())  # A service keeps only the names of those who did not alert.
    timed = timed.drop_columns("ueba_case" if "ueba_case" in timed.column_names else [])
    timed = timed.append_column("ueba_case", pa.repeat(case.id, len(timed)))
    users, start, end, _ = scope_of(timed, case.id)

    def fetch(engine: Engine, view: dict[str, Any]) -> Timeline:
        events = _events(users, start - HISTORY_DAYS * DAY, end)
        return case_timeline(engine, _model(), events, visit.desk.site(), timed, case.id, **_folding(view))

    return _shown(fetch, users, f"case {case.id}")


def _shown(fetch: Callable[[Engine, dict[str, Any]], Timeline], users: Sequence[str], why: str) -> Shown:
    engine = visit.desk.engine(Notes())
    try:
        view = values_of(VIEW, request.args)
        _model()
        for user in users:
            Audit(visit.store).record(visit.analyst, "timeline", user, view["why"] or why)
        found = fetch(engine, view)
    except UebaError as error:
        return Shown(problem=visit.loaded.masking.text(str(error)))
    notes = [visit.loaded.masking.text(str(note)) for note in engine.notes]
    if len(found.steps) > MOST_STEPS:
        notes.append(
            f"These are the last {MOST_STEPS:,} of {len(found.steps):,} steps; choose fewer days to see the rest."
        )
    zone = next(iter(found.zones.values()))
    by_day = groupby(_lines(found), lambda line: datetime.fromtimestamp(line.step.time, zone).date())
    return Shown([(day, list(lines)) for day, lines in by_day], zone.key, len(found.zones) > 1, notes)


def _lines(found: Timeline) -> Iterator[Line]:
    zone, told, session = next(iter(found.zones.values())), set[tuple[str, int, str]](), None
    for step in found.steps[-MOST_STEPS:]:
        start, end = (f"{datetime.fromtimestamp(time, zone):%H:%M}" for time in (step.time, step.end))
        fresh = [mark for mark in step.told if (step.user, step.session, mark.reason) not in told]
        told.update((step.user, step.session, mark.reason) for mark in fresh)
        opens = len(found.zones) == 1 and session != (session := step.session)
        yield Line(step, start, end, opens, fresh, [mark for mark in step.told if mark not in fresh])


def _model() -> str:
    if not visit.desk.platform:
        raise OptionError("A timeline needs the events; start the console with --events and --model.")
    return visit.desk.platform.model


def _events(users: Sequence[str], start: float, end: float) -> Iterator[pa.Table]:
    assert visit.desk.platform
    yield from visit.desk.platform.events([real_name(visit.store, user) for user in users], start, end)


def _folding(view: dict[str, Any]) -> dict[str, Any]:
    return {"signal": view["signal"], "fold": view["fold"] == "runs"}
