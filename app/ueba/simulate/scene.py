"""What an attack or a look-alike is written with: one person, a first day, and a record of what was planted."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Callable

import numpy as np

from ueba.options import HOUR
from ueba.simulate.journal import Journal
from ueba.simulate.routine import Catalogue, address
from ueba.simulate.staff import Diary
from ueba.simulate.world import ABROAD, ROLES

PEOPLE = tuple(role.name for role in ROLES if role.name != "service")
OFFICE_WORKERS = ("sales", "finance", "hr", "support", "executive")


@dataclass(frozen=True)
class Story:
    play: Callable[[Scene], None]
    roles: tuple[str, ...] = PEOPLE
    level: str = "window"  # the level of rows at which it shows best
    recurring: bool = False


class Scene:
    def __init__(
        self, diary: Diary, things: Catalogue, journal: Journal, person: int, days: range, rng: np.random.Generator
    ) -> None:
        """`days` runs from the story's first day, on which the person works, to the last that it may use."""
        self.diary, self.things, self.journal, self.rng = diary, things, journal, rng
        self.person, self.day, self.days = person, days[0], days
        self.host = diary.workstation[self.day, person]
        self.marks: list[tuple[np.ndarray, np.ndarray]] = []  # (people, times)

    def workdays(self) -> list[int]:
        return [day for day in self.days if self.diary.works[day, self.person]]

    def times(self, count: int, after: float, hours: float, day: int | None = None) -> np.ndarray:
        """Sorted times within `hours`, beginning `after` hours after the person's usual start."""
        midnight = self.diary.midnight(self.day if day is None else day, self.person)
        start = midnight + (self.diary.staff.start_hour[self.person] + after) * HOUR
        return start + np.sort(self.rng.random(count)) * hours * HOUR

    def some(self, low: int, high: int) -> int:
        return int(self.rng.integers(low, high + 1))

    def sizes(self, times: np.ndarray, median: float) -> np.ndarray:
        return np.ceil(median * self.rng.lognormal(0, 0.8, len(times)))

    def any_of(self, times: np.ndarray, words: str) -> np.ndarray:
        return self.rng.choice(self.journal.names(words), len(times))

    def own_place(self, day: int | None = None) -> dict[str, Any]:
        day = self.day if day is None else day
        return {"src": address(self.diary, day, self.person), "city": self.diary.city[day, self.person]}

    def far_place(self) -> dict[str, Any]:
        return {"src": f"203.0.113.{self.some(1, 254)}", "city": self.rng.choice(ABROAD)}

    def add(self, times: np.ndarray, activity: str, people: np.ndarray | None = None, **fields: Any) -> None:
        who = np.full(len(times), self.person) if people is None else people
        self.journal.add(times, who, activity, **fields)
        self.marks.append((who, np.floor(times)))

    def access(self, times: np.ndarray, servers: str, median_bytes: float, **fields: Any) -> None:
        dest = self.any_of(times, servers)
        size = self.sizes(times, median_bytes)
        self.add(times, "access", dest=dest, sensitivity=self.things.sensitivity[dest], bytes=size, **fields)

    def mark(self, days: list[int]) -> None:
        """Records whole shifts as part of the story, for one that edits the diary in place of adding events."""
        for day in days:
            times = np.floor(np.concatenate([self.times(1, -1, 0, day), self.times(1, 10, 0, day)]))
            self.marks.append((np.full(2, self.person), times))
