"""How analysts' verdicts and declared incidents bear on scoring."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ueba.arrays.frames import Frame, find, take
from ueba.arrays.hashing import combined, hashed
from ueba.options import DAY
from ueba.signals.base import UNFAMILIAR, Measured

if TYPE_CHECKING:
    from ueba.baselines.batch import Batch
    from ueba.baselines.observation import Observation

Record = Mapping[str, Any]

# Responders work late, on hosts and with tools that they seldom use. Moving data out is no part of that.
_RESPONDING = (
    *("hours", "logon", "volume", "dest", "src", "access", "privilege", "sensitivity"),
    *("process", "command", "commands", "powershell"),
)


class Guidance:
    """Takes the records that `Feedback` keeps, less those undone."""

    def __init__(self, records: Sequence[Record] = ()) -> None:
        verdicts = [record for record in records if "verdict" in record]
        attacks = [verdict for verdict in verdicts if verdict["verdict"] == "true_positive"]
        self._attack_user = hashed(verdict["user"] for verdict in attacks)
        self._attack_day = np.array([verdict["_time"] // DAY for verdict in attacks], np.int64)
        self._false = [verdict for verdict in verdicts if verdict["verdict"] != "true_positive"]
        self._false_user = hashed(verdict["user"] for verdict in self._false)
        self._incidents = [record for record in records if "responders" in record]

    def confirmed(self, user: np.ndarray, day: np.ndarray) -> np.ndarray:
        """Which of these days belong to confirmed attacks."""
        if not len(self._attack_day):
            return np.zeros(len(user), bool)
        return np.isin(combined(user, day), combined(self._attack_user, self._attack_day))

    def confirmed_days(self, users: np.ndarray) -> np.ndarray:
        """Each confirmed day of these sorted users, as the user's place + 1j * day."""
        known, place = find(users, self._attack_user)
        return place + 1j * self._attack_day[known]

    def forget(self, things: Frame) -> Frame:
        """What an attacker brought is not familiar."""
        brought = self.confirmed(things["user"], (things["first"] // DAY).astype(np.int64))
        return take(things, ~brought) if brought.any() else things

    def responding(self, batch: Batch) -> np.ndarray:
        chosen = np.zeros(batch.size, bool)
        for incident in self._incidents:
            during = (batch.time + batch.numbers("span", 1) > incident["start"]) & (batch.time < incident["end"])
            chosen |= during & np.isin(batch.user, hashed(incident["responders"]))
        return chosen

    def adjust(self, observation: Observation, batch: Batch, measured: Measured) -> np.ndarray:
        """Raises the observation's baselines in place. Marks the cells whose past drift no longer counts."""
        scales, excused = observation.scales, np.zeros(observation.observed.shape, bool)
        excused[batch.responding] = [each.family in _RESPONDING and each.field != "bytes" for each in scales.measures]
        accepted = excused.copy()
        for verdict, rows in self._covered(batch):
            for name, value in verdict["features"].items():
                if (column := scales.column.get(name)) is None:
                    continue
                covered = rows
                if name == UNFAMILIAR:  # It is shared by every activity that training never met.
                    covered = rows[[set(measured.names[name](row)) <= set(verdict["kinds"]) for row in rows]]
                accepted[covered, column] = True
                if verdict["verdict"] == "fp_known_exception":
                    excused[covered, column] = True
                else:
                    _make_usual(observation, covered, column, value)
        if excused.any():
            observation.excuse(excused)
        return accepted

    def _covered(self, batch: Batch) -> Iterator[tuple[Record, np.ndarray]]:
        known, members = find(batch.people["user"], self._false_user)
        for place, member in zip(np.flatnonzero(known), members):
            verdict, rows = self._false[place], batch.users.starts[member] + np.arange(batch.users.lengths[member])
            if len(rows := rows[(batch.time[rows] >= verdict["_time"]) & (batch.time[rows] < verdict["expires"])]):
                yield verdict, rows


def _make_usual(observation: Observation, rows: np.ndarray, column: int, value: float) -> None:
    """The level is usual from now on, and far more than it is still not."""
    scales, cells = observation.scales, (rows, column)
    level, centre = scales.scaled(np.full((1, len(scales.measures)), value))[1][0, column], observation.centre[cells]
    observation.centre[cells] = level if scales.two_sided[column] else np.maximum(centre, level)
    observation.spread[cells] = np.maximum(observation.spread[cells], np.abs(level - centre) / 8)
    observation.chance[cells] = np.maximum(observation.chance[cells], 0.5)
