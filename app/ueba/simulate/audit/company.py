"""A company's sign-in, directory, mail, file and cloud logs, with an attack and a look-alike for every signal."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from datetime import date, datetime, time, timezone
from io import BufferedReader, BytesIO
from random import Random
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ueba.events.site import Site
from ueba.files.columns import stack
from ueba.files.nested import read_json
from ueba.files.streams import Text
from ueba.notes import Notes
from ueba.options import DAY, HOUR
from ueba.simulate.audit.records import Table, declared, defaults_of, written
from ueba.simulate.company import TRUTH, labels_of
from ueba.simulate.journal import Names
from ueba.simulate.scene import PEOPLE
from ueba.simulate.staff import Diary, Staff
from ueba.simulate.world import ABROAD, CITIES, DOMAIN, ROLE_INDEX, ROLES

THREAT = "192.0.2.66"
_STEERING = ("deed", "rate", "roles", "times", "minutes", "days", "people", "place", "away", "left")
_AGENTS = (
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 Chrome/$version.0.0.0 Safari/537.36 Edg/$version.0",
    "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/537.36 Chrome/$version.0.0.0 Safari/537.36",
    "Mozilla/5.0 (X11; Linux x86_64; rv:$version.0) Gecko/20100101 Firefox/$version.0",
)
_PROVIDERS_IN_A_CITY = 3


class Deed(NamedTuple):
    """The `step`th time that a person did what the `plan` says. `place` replaces their own."""

    time: float
    day: int
    person: int
    plan: Table
    step: int = 0
    place: Table | None = None


class AuditedCompany:
    """As `Company`, but `lines` gives JSON in the vendors' formats. In `truth`, a story's `kind` is its signal.

    Nobody has two stories within a week, so a small company may lack some.
    """

    def __init__(
        self, people: int = 200, days: int = 90, seed: int = 0, start: str = "2026-01-05", *, stories: bool = True
    ) -> None:
        self.days, self._rng, self._seed = days, np.random.default_rng([seed, 0]), seed
        self._staff = staff = Staff(people, days, Names(), self._rng)
        self._diary = Diary(staff, date.fromisoformat(start), days, self._rng)
        self.start = datetime.combine(self._diary.dates[0], time(), timezone.utc).timestamp()
        self._later = range(days * 2 // 3 + 1, days - 1)
        self.train_until = self.start + (self._later.start - 1) * DAY
        self._planted: list[Deed] = []
        self._truth: list[dict[str, Any]] = []
        self._stories = np.where((staff.first_day == 0) & (staff.end_day == days), 0, np.inf)  # that each person has
        self._busy = np.zeros((days, people), bool)
        for kind, story in declared("stories").items() if stories else ():
            roles = story.get("roles", [role for role in PEOPLE if role not in story.get("harmless_roles", ())])
            self._plant(kind, story["attack"], roles, attack=True)
            self._plant(kind, story.get("harmless", story["attack"]), story.get("harmless_roles", roles), attack=False)
        self.people, self.threats = staff.table(self._diary.dates), pa.table({"indicator": [THREAT]})
        self.truth = pa.Table.from_pylist(self._truth, TRUTH)
        self.labels = labels_of(self.truth)

    def lines(self, days: Iterable[int] | None = None) -> Iterator[list[str]]:
        """The records of each local day, in order of time."""
        for day in range(self.days) if days is None else days:
            chance = Random(f"{self._seed} {day}")
            deeds = [*self._routine(day), *(deed for deed in self._planted if deed.day == day)]
            yield [self._line(deed, chance) for deed in sorted(deeds, key=lambda deed: deed.time)]

    def batches(self, days: Iterable[int] | None = None) -> Iterator[pa.Table]:
        """The same, read as a file is."""
        for lines in filter(None, self.lines(days)):
            text = Text("The simulation", BufferedReader(BytesIO("\n".join(lines).encode())))
            yield stack(list(read_json(text, Notes())))

    def search(self, start: float, end: float) -> Iterator[pa.Table]:
        """The events of a period, and some around it."""
        first, last = (int((moment - self.start) // DAY) for moment in (start, end))
        return self.batches(range(max(first - 1, 0), min(last + 2, self.days)))

    def site(self, **options: Any) -> Site:
        return Site(people=self.people, threats=self.threats, domains=[DOMAIN], **options)

    def _routine(self, day: int) -> Iterator[Deed]:
        rng, staff = np.random.default_rng([self._seed, 1, day]), self._staff
        for plan in declared("routine")["routine"]:
            present = np.flatnonzero(self._diary.works[day] & self._having(plan.get("roles", PEOPLE)))
            who = present.repeat(rng.poisson(plan["rate"] * self._diary.effort[day, present]))
            times = self._diary.midnight(day, who) + HOUR * (staff.start_hour[who] + rng.random(len(who)) * 8)
            steps = rng.integers(60, size=len(who)).tolist()
            yield from (
                Deed(at, day, person, plan, step) for at, person, step in zip(times.tolist(), who.tolist(), steps)
            )

    def _having(self, roles: Any) -> np.ndarray:
        return np.isin(self._staff.role, [ROLE_INDEX[role] for role in roles])

    def _plant(self, kind: str, plans: list[Table], roles: list[str], *, attack: bool) -> None:
        """On whoever has had fewest stories, and none within a week."""
        rng, diary, away, length = self._rng, self._diary, plans[0].get("away", 0), plans[0].get("days", 1)
        openings = [day for day in self._later if away + 10 <= day < self._later.stop - 2 * length]
        for day in rng.permutation(np.array(openings, int)).tolist():
            span = slice(max(day - away - 8, 0), None if plans[0].get("left") else day + 2 * length + 8)
            free = self._having(roles) & diary.works[day] & (diary.effort[day] > 0.5) & ~self._busy[span].any(axis=0)
            if np.isfinite((load := np.where(free, self._stories, np.inf)).min()):
                person = int(rng.choice(np.flatnonzero(load == load.min())))
                break
        else:
            return
        days = [each for each in range(day, self._later.stop) if diary.works[each, person]][:length]
        diary.works[day - away : day, person] = False
        if plans[0].get("left"):
            diary.works[day:, person], self._staff.end_day[person] = False, day - away
        self._stories[person] += 1
        self._busy[day - away : None if plans[0].get("left") else days[-1] + 1, person] = True
        place = {"ip": f"100.{rng.integers(64, 128)}.{rng.integers(256)}.9", "asn": 4_200_000_000 + len(self._truth)}
        for each in days:
            deeds = list(self._played(plans, each, person, place))
            self._planted += deeds
            self._record(deeds, kind, f"{kind}-{self._staff.accounts[person]}", attack)

    def _record(self, deeds: list[Deed], kind: str, incident: str, attack: bool) -> None:
        """The deeds are of one day."""
        day, times = deeds[0].day, {"first_time": deeds[0].time // 1, "last_time": deeds[-1].time}
        story = {"incident": incident, "kind": kind, "attack": attack, "recurring": False, **times}
        for person in dict.fromkeys(deed.person for deed in deeds):
            dated = {"day": str(self._diary.dates[day]), "_time": self.start + day * DAY}
            self._truth.append({"user": self._staff.accounts[person], **dated, **story})

    def _played(self, plans: list[Table], day: int, person: int, near: Table) -> Iterator[Deed]:
        at = float(self._diary.midnight(day, person) + HOUR * (self._staff.start_hour[person] + 1))
        places = {"near": near, "far": {**near, **_located(int(self._rng.choice(ABROAD)))}}
        for plan in plans:
            colleagues = self._diary.works[day] & self._having(PEOPLE) & (self._staff.city == self._staff.city[person])
            others = self._rng.permutation(np.flatnonzero(colleagues))[: plan.get("people", 0)].tolist()
            who = others or [person] * plan.get("times", 1)
            for step, each in enumerate(who):
                yield Deed(at, day, each, plan, step, places.get(plan.get("place", "")))
                at += 60 * plan.get("minutes", 0.5) / len(who)

    def _line(self, deed: Deed, chance: Random) -> str:
        own = {**defaults_of(deed.plan["deed"]), **deed.plan}
        own = {
            name: value[deed.step % len(value)] if isinstance(value, list) else value
            for name, value in own.items()
            if name not in _STEERING
        }
        facts = {**self._facts(deed, chance), **(deed.place or {})}
        facts["agent"] = facts["agent"].replace("$version", str(own.get("version", facts["version"])))
        return written(deed.plan["deed"], facts, own)

    def _facts(self, deed: Deed, chance: Random) -> Table:
        staff, person, day = self._staff, deed.person, deed.day
        city, role, user = int(staff.city[person]), ROLES[staff.role[person]], staff.accounts[person]
        stamp = datetime.fromtimestamp(deed.time // 1, timezone.utc).isoformat()[:19]
        # At home an address rotates every day, within its network.
        home = f"2001:db8:{person:x}:1::{day + 1:x}"
        is_home = self._diary.remote[day, person] and deed.place is None
        provider = 64_600 + _PROVIDERS_IN_A_CITY * city + person % _PROVIDERS_IN_A_CITY
        return {
            "time": f"{stamp}Z",
            "zoneless": stamp,
            "milliseconds": int(deed.time) * 1000,
            "step": deed.step,
            "id": f"{chance.getrandbits(96):024x}",
            "serial": chance.getrandbits(40),
            "number": chance.randrange(100, 1000),
            "user": user,
            "mail": f"{user}@{DOMAIN}",
            "role": role.name,
            "colleague": chance.choice(staff.accounts),
            "ip": home if is_home else f"198.51.100.{city + 1}",
            "asn": provider if is_home else 64_500 + city,
            "rotated": f"{home}:{chance.getrandbits(16):x}" if is_home else f"198.51.100.{city + 1}",
            "host": f"ws-{person + 1:05}",
            "desk": f"10.1.{person >> 8}.{person & 255}",
            "session": f"{person}-{day}",
            "agent": _AGENTS[person % len(_AGENTS)],
            "version": 140 + (day + person % 7) // 28,
            "server": chance.choice(role.servers.split()),
            **_located(city),
        }


def _located(city: int) -> Table:
    place = CITIES[city]
    return {"city": place.name, "country": place.country, "lat": place.lat, "lon": place.lon}
