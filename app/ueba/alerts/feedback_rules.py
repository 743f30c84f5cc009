"""How analysts' verdicts and declared incidents bear on scoring."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ueba.arrays.frames import find
from ueba.arrays.hashing import combined, hashed
from ueba.features.columns import count_column
from ueba.options import DAY

if TYPE_CHECKING:
    from ueba.baselines.batch import Batch
    from ueba.signals.context import Context
    from ueba.signals.observation import Observation

Record = Mapping[str, Any]

CEILING = 3  # times the size that was judged
_EXCUSING = ("fp_behaviour_change", "fp_known_exception")
# Responders work late, on hosts and with tools that they seldom use. Moving data out is no part of that.
_RESPONDING = (
    *("hours", "logon", "volume", "dest", "src", "access", "privilege", "sensitivity"),
    *("process", "command", "powershell"),
)


class FeedbackRules:
    """Takes the records that `Feedback` keeps, less those undone."""

    def __init__(self, records: Sequence[Record] = ()) -> None:
        attacks = [record for record in records if record.get("verdict") == "true_positive"]
        days = np.array([verdict["_time"] // DAY for verdict in attacks], np.int64)
        self._attacks = combined(hashed(verdict["user"] for verdict in attacks), days)
        self._excusing = [record for record in records if record.get("verdict") in _EXCUSING]
        self._excused_user = hashed(verdict["user"] for verdict in self._excusing)
        self._incidents = [record for record in records if "responders" in record]

    def confirmed(self, user: np.ndarray, day: np.ndarray) -> np.ndarray:
        """Which of these UTC days belong to confirmed attacks."""
        return np.isin(combined(user, day), self._attacks) if len(self._attacks) else np.zeros(len(user), bool)

    def responding(self, batch: Batch) -> np.ndarray:
        chosen = np.zeros(batch.size, bool)
        for incident in self._incidents:
            during = (batch.time + batch.numbers("span", 1) > incident["start"]) & (batch.time < incident["end"])
            chosen |= during & np.isin(batch.user, hashed(incident["responders"]))
        return chosen

    def excuse(self, observation: Observation, context: Context) -> Observation:
        """The rows with whatever has been accepted put back to its expected value."""
        signals, excused = observation.signals, np.zeros(observation.observed.shape, bool)
        excused[context.batch.responding] = [each.family in _RESPONDING and each.scale != "amount" for each in signals]
        for verdict, rows in self._covered(context.batch):
            for row, column in _accepted(verdict, rows, observation, context):
                excused[row, column] = True
        if not excused.any():
            return observation
        return observation.altered(np.where(excused, observation.normal, observation.observed))

    def _covered(self, batch: Batch) -> Iterator[tuple[Record, np.ndarray]]:
        known, members = find(batch.users, self._excused_user)
        for place, member in zip(np.flatnonzero(known), members):
            verdict, rows = self._excusing[place], batch.runs.starts[member] + np.arange(batch.runs.lengths[member])
            if len(rows := rows[(batch.time[rows] >= verdict["_time"]) & (batch.time[rows] < verdict["expires"])]):
                yield verdict, rows


def _accepted(
    verdict: Record, rows: np.ndarray, observation: Observation, context: Context
) -> Iterator[tuple[int, int]]:
    """The cells of up to about the size that was judged. An exception covers only the values that were judged."""
    sizes, signals = dict(verdict["features"]), observation.signals
    # Format 1 named the activities that training never met apart.
    sizes.update({count_column(kind): sizes.get("unfamiliar_count", 0) for kind in verdict.get("kinds", ())})
    values = verdict.get("values", {}) if verdict["verdict"] == "fp_known_exception" else {}
    for column, signal in enumerate(signals):
        if signal.name not in sizes and signal.operator != "unfamiliar":
            continue
        origin = observation.typical[rows, column] * signals.scales.plain[column]
        distance = np.abs(observation.observed[rows, column] - origin)
        for row, own_origin, own_distance in zip(rows.tolist(), origin, distance):
            name = context.told(column, row).name
            if name in sizes and 0 < own_distance <= CEILING * abs(sizes[name] - own_origin):
                if name not in values or {value[:200] for value in context.values(signal.name, row)} <= set(
                    values[name]
                ):
                    yield row, column
