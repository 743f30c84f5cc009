"""A simulated company: its people, their events, and the truth about what was planted among them."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from datetime import date, datetime, time, timezone
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from ueba.events.clock import utc_offsets
from ueba.events.site import Site
from ueba.options import DAY
from ueba.simulate.attacks import ATTACKS
from ueba.simulate.changes import CHANGES
from ueba.simulate.journal import Columns, Journal, Names, select, to_table
from ueba.simulate.lookalikes import LOOKALIKES
from ueba.simulate.routine import Catalogue, Workday
from ueba.simulate.scene import Scene, Story
from ueba.simulate.staff import Diary, Staff
from ueba.simulate.world import ROLE_INDEX

TRUTH = pa.schema(
    {
        **dict.fromkeys(("user", "day", "incident", "kind", "level"), pa.string()),
        **dict.fromkeys(("attack", "recurring"), pa.bool_()),
        **dict.fromkeys(("_time", "first_time", "last_time"), pa.float64()),
    }
)
PEOPLE_PER_STORY = 1000


def labels_of(truth: pa.Table) -> pa.Table:
    """The attacks, as the labels that `ueba evaluate` reads."""
    attacks = truth.filter(truth["attack"]).select(["user", "day", "incident", "kind"])
    return attacks.append_column("label", pa.repeat("malicious", len(attacks)))


class Company:
    """The same arguments give the same company. A person makes about 40 events in a working day.

    `attacks` and `lookalikes` are True, False or names from ATTACKS and LOOKALIKES. Look-alikes follow attacks
    unless given, so `attacks=False` is a quiet company. Each kind is planted once per 1,000 people (at least
    once, if anybody suitable is free) after the `train_days`, which default to two thirds of the days.
    `early_attacks` also plants attacks, on other people, in the training period. With `overlap`, the person of
    each recurring look-alike later has their account stolen, which no verdict on the look-alike should hide.

    The other switches take day numbers from 0. On `busy_days` everybody does three times as much, on `holidays`
    only the rota and service accounts work, and on `silent_days` (UTC) no `silent_activities` are logged.
    `changes` has the day on which each of the CHANGES begins, and `attack_day` fixes that of the attacks.

    `truth` has a row per incident, user and local day: `user`, `day` (ISO), `_time` (that date), `incident`, `kind`,
    `level`, `attack` (false for a look-alike), `recurring`, and the `first_time` and `last_time` of what was planted.
    """

    def __init__(
        self,
        people: int = 200,
        days: int = 90,
        seed: int = 0,
        start: str = "2026-01-05",
        attacks: bool | Collection[str] = True,
        *,
        lookalikes: bool | Collection[str] | None = None,
        train_days: int | None = None,
        early_attacks: bool = False,
        overlap: bool = False,
        busy_days: Collection[int] = (),
        holidays: Collection[int] = (),
        changes: Mapping[str, int] | None = None,
        attack_day: int | None = None,
        silent_days: Collection[int] = (),
        silent_activities: Collection[str] = ("email_sent", "email_received"),
    ) -> None:
        self.days, self._seed, self._changes = days, seed, changes or {}
        train_days = days * 2 // 3 if train_days is None else train_days
        first_date = date.fromisoformat(start)
        self.start = datetime.combine(first_date, time(), timezone.utc).timestamp()
        self.train_until = self.start + train_days * DAY  # epoch seconds, like `start`

        self._names = Names()
        self._staff = staff = Staff(people, days, self._names, self._rng(0))
        self._things = Catalogue(self._names)
        self._diary = Diary(staff, first_date, days, self._rng(1))
        self._diary.effort[list(busy_days)] *= 3
        self._diary.works[list(holidays)] &= staff.on_rota | staff.is_service
        self._silent_days, self._silent_activities = silent_days, self._names(silent_activities)
        self.people = staff.table(self._diary.dates)

        self._planted = Journal(self._names)
        self._truth: list[dict[str, Any]] = []
        self._free = (staff.first_day == 0) & (staff.end_day == days)
        # Local days overhang UTC days, so stories keep a day clear of each border.
        later = range(train_days + 1, days - 1)
        self._plant(ATTACKS, attacks, later, self._rng(2), attack_day)
        self._plant(LOOKALIKES, bool(attacks) if lookalikes is None else lookalikes, later, self._rng(3))
        self._plant(ATTACKS, early_attacks and (attacks or True), range(train_days // 3, train_days - 2), self._rng(4))
        if overlap:
            self._free = np.isin(staff.accounts, [row["user"] for row in self._truth if row["recurring"]])
            self._plant(ATTACKS, ["stolen_account"] * 3, later[len(later) // 2 :], self._rng(6))
        self.truth = pa.Table.from_pylist(self._truth, TRUTH)

    @property
    def labels(self) -> pa.Table:
        return labels_of(self.truth)

    def events(self) -> pa.Table:
        """Every canonical event, in order of time. For a large company use `batches`."""
        return to_table([block for blocks in self._utc_days() for block in blocks], self._names)

    def batches(self) -> Iterator[pa.Table]:
        """The same events, as one table per UTC day."""
        return (to_table(blocks, self._names) for blocks in self._utc_days())

    def search(self, start: float, end: float) -> Iterator[pa.Table]:
        """The events of a period, as a platform would find them."""
        times = self._events["_time"].to_numpy()
        yield self._events[slice(*times.searchsorted([start, end]).tolist())]

    def site(self, **options: Any) -> Site:
        return Site(people=self.people, **options)

    @cached_property
    def _events(self) -> pa.Table:
        return self.events()

    def _rng(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, *stream])

    def _workday(self, day: int) -> list[Columns]:
        journal = Journal(self._names)
        if day < self.days:
            Workday(self._diary, self._things, day, journal, self._rng(5, day)).draw()
        blocks = journal.blocks
        for change in (CHANGES[name] for name, first in self._changes.items() if day >= first):
            blocks = [changed for block in blocks for changed in change(block, self._staff, self._names)]
        return blocks

    def _utc_days(self) -> Iterator[list[Columns]]:
        blocks = [*self._planted.blocks, *self._workday(0)]
        for day in range(self.days):
            # In the east, the next local day begins before this UTC day ends.
            blocks += self._workday(day + 1)
            begin, end = self.start + day * DAY, self.start + (day + 1) * DAY
            today = [select(block, (block["_time"] >= begin) & (block["_time"] < end)) for block in blocks]
            if day in self._silent_days:
                today = [select(block, ~np.isin(block["activity"], self._silent_activities)) for block in today]
            yield today
            blocks = [block for block in blocks if block["_time"].max(initial=0) >= end]

    def _plant(
        self,
        stories: dict[str, Story],
        chosen: bool | Collection[str],
        days: range,
        rng: np.random.Generator,
        on: int | None = None,
    ) -> None:
        kinds = (stories if chosen else ()) if isinstance(chosen, bool) else chosen
        for kind in list(kinds) * max(1, self._staff.size // PEOPLE_PER_STORY):
            story = stories[kind]
            # Stories begin early enough to unfold, and recurring ones early enough to recur.
            openings = np.array(days[: 5 if story.recurring else max(1, len(days) * 3 // 4)], int)
            suitable = self._free & np.isin(self._staff.role, [ROLE_INDEX[role] for role in story.roles])
            for day in rng.permutation(openings) if on is None else [on]:
                present = np.flatnonzero(suitable & self._diary.works[day])
                if not len(present):
                    continue
                person = rng.choice(present)
                self._free[person] = False
                scene = Scene(self._diary, self._things, self._planted, person, range(day, days.stop), rng)
                story.play(scene)
                self._record(scene, kind, story)
                break

    def _record(self, scene: Scene, kind: str, story: Story) -> None:
        people, times = (np.concatenate(part) for part in zip(*scene.marks))
        zones = self.people["tz"].take(people)
        days = ((times + utc_offsets(times, zones) - self.start) // DAY).astype(int)
        for person, day in sorted({key for key in zip(people, days) if 0 <= key[1] < self.days}):
            planted = times[(people == person) & (days == day)]
            self._truth.append(
                {
                    "user": self._staff.accounts[person],
                    "day": str(self._diary.dates[day]),
                    "incident": f"{kind}-{self._staff.accounts[scene.person]}",
                    "kind": kind,
                    "level": story.level,
                    "attack": kind in ATTACKS,
                    "recurring": story.recurring,
                    "_time": self.start + day * DAY,
                    "first_time": planted.min(),
                    "last_time": planted.max(),
                }
            )
