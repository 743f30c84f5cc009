"""Who works for the company, and the diary of where and how hard each works on each day."""

from __future__ import annotations

from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from ueba.options import HOUR
from ueba.simulate.journal import Names
from ueba.simulate.world import CITIES, HABITS, ROLE_INDEX, ROLES


class Staff:
    """Arrays with one place per person. A person's index is also the code of their account's name."""

    def __init__(self, size: int, days: int, names: Names, rng: np.random.Generator) -> None:
        self.size = size
        shares = np.cumsum([role.share for role in ROLES])
        self.role = np.searchsorted(shares, (np.arange(size) + 0.5) / size)
        number = np.arange(size) - np.searchsorted(self.role, self.role) + 1
        self.accounts = [f"{ROLES[role].name}{nth:03}" for role, nth in zip(self.role, number)]
        names(self.accounts)
        self.is_service = self.role == ROLE_INDEX["service"]

        self.city = rng.choice(len(CITIES), size, p=[city.share for city in CITIES])
        shifts = np.array([np.resize(role.starts, 30) for role in ROLES])
        self.start_hour = shifts[self.role, rng.integers(30, size=size)] + rng.normal(0, 0.6, size)
        self.shift_hours = rng.normal(8.3, 0.5, size)
        self.on_rota = self.role == ROLE_INDEX["support"]
        self.remote_share = np.where(self.is_service, 0, rng.beta(0.8, 1.8, size))
        self.irregularity = np.where(self.is_service, 0.05, rng.uniform(0.2, 0.5, size))
        self.appetite = rng.lognormal(-0.1, 0.45, (size, len(HABITS)))
        self.appetite[:, HABITS.index("usb")] *= np.where(rng.random(size) < 0.25, 4, 0)
        self.taste = rng.integers(1 << 20, size=size)

        self.workstation = names(f"ws-{number:05}" for number in rng.permutation(size) + 1)
        self.desk_address = names(f"10.{n >> 16}.{n >> 8 & 255}.{n & 255}" for n in range(256, 256 + size))
        self.public_addresses = names(
            f"198.{18 + (n >> 16)}.{n >> 8 & 255}.{n & 255}" for n in rng.permutation(1 << 17)[: 20 * size + 500]
        )

        def turnover() -> np.ndarray:
            return ~self.is_service & (rng.random(size) < 0.15 * days / 365)

        self.first_day = np.where(turnover(), rng.integers(days, size=size), 0)
        self.end_day = np.where(turnover() & (self.first_day == 0), rng.integers(days, size=size) + 1, days)

    def table(self, dates: list[date]) -> pa.Table:
        days = len(dates)
        return pa.table(
            {
                "user": self.accounts,
                "group": [ROLES[role].name for role in self.role],
                "tz": [CITIES[city].tz for city in self.city],
                "type": np.where(self.is_service, "service", "person"),
                "priority": [ROLES[role].priority for role in self.role],
                "start_date": pa.array([str(dates[day]) if day else None for day in self.first_day], pa.string()),
                "end_date": pa.array(
                    [str(dates[day - 1]) if day < days else None for day in self.end_day], pa.string()
                ),
            }
        )


class Diary:
    """Arrays of (local day, person). Look-alikes edit them before any event is drawn."""

    def __init__(self, staff: Staff, start: date, days: int, rng: np.random.Generator) -> None:
        self.staff = staff
        self.dates = [start + timedelta(day) for day in range(days)]
        # Counted back from noon, so that working hours are right on the day that the clocks change.
        self._midnight = np.array(
            [[datetime.combine(day, time(12), ZoneInfo(city.tz)).timestamp() for city in CITIES] for day in self.dates]
        ) - (12 * HOUR)
        shape = (days, staff.size)
        self.city = np.tile(staff.city.astype(np.int8), (days, 1))
        self.role = np.tile(staff.role.astype(np.int8), (days, 1))
        self.workstation = np.tile(staff.workstation, (days, 1))
        self.remote = rng.random(shape) < staff.remote_share
        self.effort = rng.lognormal(0, staff.irregularity, shape).astype(np.float32)
        self.works = self._attendance(rng)

    def midnight(self, day: int, people: np.ndarray | int) -> np.ndarray:
        """When the day begins where the people are, in epoch seconds."""
        return self._midnight[day, self.city[day, people]]

    def _attendance(self, rng: np.random.Generator) -> np.ndarray:
        staff, shape = self.staff, self.effort.shape
        day = np.arange(shape[0])[:, None]
        weekday = (day + self.dates[0].weekday() + staff.on_rota * staff.taste) % 7
        holiday = np.array([[f"{when:%m-%d}" in city.holidays for city in CITIES] for when in self.dates])
        free = (weekday >= 5) | (holiday[:, staff.city] & ~staff.on_rota)
        weeks_off = rng.random((shape[0] // 7 + 1, staff.size)) < 0.08
        absent = weeks_off[day[:, 0] // 7] | (rng.random(shape) < 0.025)
        catching_up = free & (rng.random(shape) < rng.beta(0.4, 12, staff.size)) & ~staff.is_service
        self.effort[catching_up] *= 0.3
        self.remote |= catching_up
        employed = (day >= staff.first_day) & (day < staff.end_day)
        return employed & (staff.is_service | ((~free | catching_up) & ~absent))
