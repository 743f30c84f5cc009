"""Groups the rows that pass 0.70 into cases, and says which of them alert."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timezone
from itertools import groupby
from operator import attrgetter
from time import time as now
from typing import Any, Callable, NamedTuple

from ueba.alerts.case import OPENED, Case
from ueba.alerts.causes import Crowds, Passing
from ueba.alerts.risk import EPISODE_GAP
from ueba.arrays.hashing import hashed
from ueba.options import DAY
from ueba.signals.sentences import listed
from ueba.store.base import Store

__all__ = ["FILE", "OPENED", "Cases", "Company", "Placed", "removed_in", "saved_in"]

FILE = "cases"
_REMEMBERED = EPISODE_GAP + 8 * DAY  # a row may be resent for a week
_MOST_CASES = 20_000
_NAMED_MEMBERS = 5

Verdicts = Mapping[str, Sequence[Mapping[str, Any]]]


class Placed(NamedTuple):
    """A row's `case`; for an alert, the `change` that it tells of and the case's `story`; and whether it adds risk."""

    case: str
    change: str | None
    story: str
    adds_risk: bool


@dataclass
class Company:
    """What the stories and the bar for a crowd need: its `users`, its `budget`, and what each field is called."""

    users: int
    budget: float
    nouns: Mapping[str, str]


class Cases:
    """The recent cases of one checkpoint, and the user-days that each rule has `removed`."""

    def __init__(self, stored: bytes | None = None) -> None:
        kept = json.loads(stored) if stored else {}
        self.cases = {each["id"]: Case(**each) for each in kept.get("cases", ())}
        self.removed: dict[str, list[str]] = kept.get("removed", {})
        self.latest: float = kept.get("latest", 0)
        self._seen: dict[str, list[list]] = kept.get("seen", {})

    def pack(self) -> bytes:
        cases = sorted(self.cases.values(), key=attrgetter("last"))[-_MOST_CASES:]
        recent = [vars(case) for case in cases if case.last >= self.latest - _REMEMBERED]
        return json.dumps(
            {"cases": recent, "seen": self._seen, "removed": self.removed, "latest": self.latest}
        ).encode()

    def absorb(self, other: Cases) -> None:
        for case in other.cases.values():
            self.cases.setdefault(case.id, Case(case.id, case.lead, case.opened, case.last)).absorb(case)

    def advance(self, times: Iterable[float]) -> None:
        """Moves the clock by which cases close. A row dated 2099 does not."""
        self.latest = max([self.latest, *(time for time in times if time <= now() + DAY)])

    def place(
        self,
        rows: Sequence[Passing],
        company: Company,
        verdicts: Verdicts,
        passes: Callable[[list[Passing]], list[bool]],
    ) -> dict[int, Placed]:
        """By row id. `passes` says whether rows would pass on what they have `kept`."""
        crowds, placed = Crowds(self._seen, company.budget, company.users), {}
        times = [list(group) for _, group in groupby(sorted(rows, key=_order), attrgetter("time"))]
        joined = self._keys_by_member()
        for group in times:
            crowds.sort_out(group, joined)
            for row in group:
                if row.kept[0] <= 0.5:
                    joined[row.user].update(row.common)
        doubtful = [row for row in rows if row.may_be_swept]
        for row, alone in zip(doubtful, passes(doubtful)):
            row.swept = not alone
        index = _Index(self.cases)
        for group in times:
            placed.update(_place_together(group, index, company, verdicts))
        crowds.forget(self.latest - _REMEMBERED)
        self._seen = crowds.seen
        return placed

    def _keys_by_member(self) -> dict[str, set[str]]:
        joined = defaultdict(set)
        for case in self.cases.values():
            for user in case.members if case.keys and case.is_open_at(self.latest) else ():
                joined[user].update(case.keys)
        return joined


def saved_in(store: Store) -> list[Cases]:
    """Those of every checkpoint."""
    saved = (store.checkpoint(model, name) for model in store.models() for name in store.checkpoints(model))
    return [Cases(each.read(FILE)) for each in saved if each and FILE in each]


def removed_in(store: Store) -> dict[str, int]:
    """How many user-days each rule has kept under 0.70, in runs that saved a checkpoint."""
    days = defaultdict(set)
    for known in saved_in(store):
        for rule, removed in known.removed.items():
            days[rule].update(removed)
    return {rule: len(removed) for rule, removed in days.items()}


class _Index:
    """Finds the case of a row."""

    def __init__(self, cases: dict[str, Case]) -> None:
        self._cases = cases
        self._by: dict[tuple[str, str], dict[str, Case]] = defaultdict(dict)
        for case in cases.values():
            self.enter(case, case.members)

    def enter(self, case: Case, users: Iterable[str]) -> None:
        sorts = {"user": users, "key": [case.lead, *case.keys], "host": case.hosts, "row": case.alerts}
        for sort, names in sorts.items():
            for name in names:
                self._by[sort, name][case.id] = case

    def case_of(self, row: Passing) -> Case:
        def among(sort: str, names: Iterable[str]) -> list[Case]:
            found = {case.id: case for name in names for case in self._by.get((sort, name), {}).values()}
            return sorted(
                (case for case in found.values() if case.is_open_at(row.time)), key=attrgetter("opened", "id")
            )

        found = among("row", [f"{row.id:016x}"])
        if row.swept:
            sharing = among("key", row.leading_keys)
            found += [case for case in sharing if row.user in case.members] + sharing
        else:
            # A row that alerted for a crowd may since have gained evidence of its own.
            found = [case for case in (*found, *among("user", [row.user])) if case.is_episode_of(row.user, row.time)]
            sources = [value for cause in row.own_causes if cause.field == "src" for value in cause.values]
            for case in among("host", sources):
                found += [case] * any(0 <= row.time - case.hosts.get(host, row.time + 1) <= DAY for host in sources)
        return found[0] if found else self._open(row)

    def _open(self, row: Passing) -> Case:
        cause = row.own_causes[0]
        keys = row.leading_keys if row.swept else [key for key in cause.value_keys if key not in row.common]
        lead = keys[0] if keys else f"({row.user})"
        # The id does not depend on who came first, so that a day scored in parts gives the same cases.
        names = (f"{lead} {row.time // DAY} {turn}" for turn in range(len(self._cases) + 1))
        case_id = next(each for each in (f"c{hashed([name])[0]:016x}" for name in names) if each not in self._cases)
        case = self._cases[case_id] = Case(case_id, lead, row.time, row.time)
        return case


def _place_together(rows: list[Passing], index: _Index, company: Company, verdicts: Verdicts) -> dict[int, Placed]:
    """Rows of one time, such as a day's windows, all join their cases before any case is judged."""
    by_case: dict[str, tuple[Case, list[Passing]]] = {}
    newcomers: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        case = index.case_of(row)
        by_case.setdefault(case.id, (case, []))[1].append(row)
        if case.add(row):
            newcomers[case.id].add(row.user)
        index.enter(case, [row.user])
    placed = {}
    for case, own in by_case.values():
        case.mark_swept(row.user for row in own if row.swept and row.user in newcomers[case.id])
        if change := case.change(own, newcomers[case.id], verdicts.get(case.id, ())):
            case.tell(*change, _story(case, change[0], company), verdicts.get(case.id, ()))
            index.enter(case, ())
        for row in own:
            told, story = case.alerts.get(f"{row.id:016x}", (None, ""))
            placed[row.id] = Placed(case.id, told, story, not (row.swept and case.members[row.user][2]))
    return placed


def _story(case: Case, row: Passing, company: Company) -> str:
    """What a case of several users is as a whole, to go before one row's reasons."""
    others = sorted(case.people(row) - {row.user})
    if not others:
        return ""
    first, last = (
        f"{datetime.fromtimestamp(time + row.to_local, timezone.utc):%Y-%m-%d}" for time in (case.opened, row.time)
    )
    when = f"on {first}" if first == last else f"since {first}"
    if not row.swept:
        return f"This case also has {listed(others[:_NAMED_MEMBERS], len(others))}, {when}. For {row.user}:"
    field, _, value = (case.lead if case.lead in row.common else row.leading_keys[0]).partition("=")
    is_rare = any(value in cause.values for cause in row.causes if cause.signal.startswith("unheard_of_"))
    what = (
        f"The {company.nouns.get(field, field)} {value}{', rare in the company until now,' * is_rare}"
        if value
        else "The same thing"
    )
    people = f"{len(others) + 1:,} of {max(company.users, len(others) + 1):,} people"
    named = listed([row.user, *others][:_NAMED_MEMBERS], len(others) + 1)
    return f"{what} was unusual for {people} {when} ({named}). For {row.user}:"


def _order(row: Passing) -> tuple[float, float, int]:
    return row.time, -row.score, row.id
