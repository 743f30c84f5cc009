"""How analysts' verdicts and declared incidents bear on scoring."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ueba.columns import combined, hashed
from ueba.frames import Frame, find, take
from ueba.options import DAY

if TYPE_CHECKING:
    from ueba.history.batch import Batch
    from ueba.history.observation import Observation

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

    def adjust(self, observation: Observation, batch: Batch) -> np.ndarray:
        """Changes the observation in place. Marks the cells whose past drift no longer counts."""
        scales, muted = observation.scales, np.zeros(observation.observed.shape, bool)
        muted[batch.responding] = [measure.family in _RESPONDING for measure in scales.measures]
        accepted = muted.copy()
        for verdict, rows in self._covered(batch):
            features = {
                scales.column[name]: value for name, value in verdict["features"].items() if name in scales.column
            }
            columns, seen = np.array(list(features), int), np.zeros((1, len(scales.measures)))
            seen[0, columns] = list(features.values())
            cells = np.ix_(rows, columns)
            accepted[cells] = True
            if verdict["verdict"] == "fp_known_exception":
                muted[cells] = True
            else:  # The new level is usual from now on, and far more than it is still not.
                level, centre = scales.scaled(seen)[1][0, columns], observation.centre[cells]
                observation.centre[cells] = np.where(scales.two_sided[columns], level, np.maximum(centre, level))
                observation.spread[cells] = np.maximum(observation.spread[cells], np.abs(level - centre) / 8)
                observation.chance[cells] = np.maximum(observation.chance[cells], 0.5)
        if len(rows := np.flatnonzero(muted.any(axis=1))):
            some = observation.take(rows)
            calm = np.where(scales.two_sided, some.expected, np.minimum(some.observed, some.expected))
            observation.observed[rows] = np.where(muted[rows], calm, some.observed)
        return accepted

    def _covered(self, batch: Batch) -> Iterator[tuple[Record, np.ndarray]]:
        known, members = find(batch.people["user"], self._false_user)
        for place, member in zip(np.flatnonzero(known), members):
            verdict, rows = self._false[place], batch.users.starts[member] + np.arange(batch.users.lengths[member])
            yield verdict, rows[(batch.time[rows] >= verdict["_time"]) & (batch.time[rows] < verdict["expires"])]
