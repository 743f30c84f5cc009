"""Timelines, and the search terms that find their events.

`ueba_events` [| uebascope user=U at=DAY | require] | uebatimeline model=M user=U at=DAY
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from ueba.errors import OptionError
from ueba.options import DAY
from ueba.splunk.command import Command, Generating, table_of
from ueba.splunk.schedule import WINDOW_MODEL
from ueba.splunk.search import DEMO_MODEL, JUDGE, is_demo_model
from ueba.splunk.site import load_site
from ueba.timeline.options import DAYS, TIMELINE

if TYPE_CHECKING:
    import pyarrow as pa

    from ueba.events.site import Site

_OPTIONS = tuple(
    replace(each, default=WINDOW_MODEL, required=False) if each.name == "model" else each for each in TIMELINE
)


class _OfUserOrCase(Command):
    def start(self) -> None:
        self._user, self._case, self._at, self._days = (self.options[name] for name in ("user", "case", "at", "days"))
        if bool(self._user) == bool(self._case):
            raise OptionError("A timeline is of one user or one case; give either user= or case=.")
        if self._case and (self._at or self._days):
            raise OptionError("A case's days are in its scored rows; leave out at= and days=.")
        self.search.require(JUDGE, "look at someone's events")
        self._data = DEMO_MODEL if is_demo_model(self.options["model"]) else "live"
        self._site: Site = load_site(self.search)

    def _audit(self, action: str) -> None:
        from ueba.privacy import Audit
        from ueba.timeline.scope import person, shown_as

        subject = self._case or shown_as(self._site, person(self._site, self._user))
        store = self.search.store_for(DEMO_MODEL) if self.search.is_demo else self.search.store
        Audit(store).record(self.search.caller, action, subject, self.options["why"])


class Scope(_OfUserOrCase, Generating):
    """Gives the search terms for a user's or a case's events, under every alias. Use it in a subsearch.

    With at, days or case, they hold the time range too. Under masking they show real names, so it then needs the role
    ueba_investigator and why, and is audited.
    """

    OPTIONS = tuple(option for option in _OPTIONS if option.name not in ("signal", "fold"))
    EXAMPLE = '`ueba_events` [| uebascope user=ann at=2026-03-31 why="Case review" | require]'

    def generate(self) -> pa.Table:
        from ueba.events.names import spell
        from ueba.explain.spl import name_terms
        from ueba.splunk.index import rows_of_case
        from ueba.timeline import names_of, period_of, scope_of

        if self._site.masks:
            if not (self.options["why"] or "").strip():
                raise OptionError("Under masking, searching by a person's names reveals them; give a reason in why=.")
            self._audit("search")
        users, period = [self._user], None
        if self._case:
            scope = scope_of(rows_of_case(self.search, self._data, self._case), self._case)
            users, period = scope.users, (scope.start, scope.end)
        elif self._at or self._days:
            period = period_of(self._site, self._user, self._at or self.search.now, self._days or 1)
        times = "earliest={:.0f} latest={:.0f} ".format(*period) if period else ""
        if not (names := [name for user in filter(spell, users) for name in names_of(self._site, user)]):
            raise OptionError("That is no user's name; give a name, an alias or a pseudonym.")
        return table_of([{"search": times + name_terms(names)}])


class Timeline(_OfUserOrCase):
    """Turns raw events into a user's or a case's steps, in order, and marks the unusual ones with what is usual.

    The marks that scheduled scoring gave are read from the index. It needs the role ueba_analyst, or under masking
    ueba_investigator. It writes nothing but an entry in the audit trail.
    """

    OPTIONS = _OPTIONS
    EXAMPLE = "`ueba_events` [| uebascope user=ann days=7 | require] | uebatimeline user=ann"

    def start(self) -> None:
        super().start()
        self._events: list[pa.Table] = []
        self.search.store.open(self.options["model"])
        self._audit("timeline")

    def add(self, rows: pa.Table) -> None:
        self._events.append(rows)

    def finish(self) -> pa.Table:
        from ueba.splunk.index import rows_of_case
        from ueba.timeline import case_timeline, period_of, timeline

        given = self.engine, self.options["model"], self._events, self._site
        view = {"signal": self.options["signal"], "fold": self.options["fold"] == "runs"}
        if self._case:
            found = case_timeline(*given, rows_of_case(self.search, self._data, self._case), self._case, **view)
        else:
            start, end = period_of(self._site, self._user, self._at, self._days or 1) if self._at else (None, None)
            found = timeline(
                *given, self._user, start, end, days=self._days or DAYS, scored=self._scored(start), **view
            )
        if not found.steps:
            self.notes.say(f"The search gave no such events of {', '.join(found.zones)}; widen its time range")
        steps = found.table()
        return steps.add_column(0, "_time", steps["time"]).drop_columns(["time"])

    def _scored(self, start: float | None) -> pa.Table | None:
        from ueba.splunk.index import rows_of_user
        from ueba.timeline.scope import person, shown_as

        if not self.search.has_splunkd:
            return None
        user = shown_as(self._site, person(self._site, self._user))
        return rows_of_user(self.search, self._data, self.options["model"], user, start - DAY if start else 0) or None
