"""Values that are taken as they are: a table's fields, and the inputs of the published recipes."""

from __future__ import annotations

import numpy as np

from ueba.arrays.hashing import hashed_cells
from ueba.features.columns import PUBLISHED_NUMERIC, WORKSTATION
from ueba.options import DAY, HOUR
from ueba.signals.context import Context, Reading
from ueba.signals.operators.base import Operator
from ueba.signals.signal import Signal

PUBLISHED = {
    "window": (WORKSTATION, *PUBLISHED_NUMERIC),
    "event": (
        *("hour", "day_of_week", "is_weekend", "deviation_from_mean_hour"),
        *("known_ip", "ip_country_score", "impossible_travel"),
        *("new_target_system", "target_system_sensitivity_score"),
        *("bytes_transferred", "deviation_from_mean_volume"),
        *("active_incident", "recent_password_reset"),
        *("command_novelty", "privilege_escalation_attempt"),
    ),
    "table": (),
}
TOTALS = "totals"
_STEPS = 1 << 20  # running totals are whole numbers


class Column(Operator):
    """The row's column of the signal's name."""

    def read(self, signal: Signal, context: Context) -> None:
        return None


class Published(Operator):
    def read(self, signal: Signal, context: Context) -> Reading | None:
        batch = context.batch
        if signal.name == WORKSTATION:  # As published, the name becomes an arbitrary number.
            return Reading(hashed_cells(batch.texts(WORKSTATION)) % 1024)
        if signal.name == "target_system_sensitivity_score":
            return Reading(batch.numbers("sensitivity", 1))
        values = event_features(context).get(signal.name)
        return None if values is None else Reading(values)


def event_features(context: Context) -> dict[str, np.ndarray]:
    """Those of the published forest's features that need history, from earlier events only and on a circular clock.

    NaN is unknown: an event with no address has no `known_ip`. Call this once the other signals have been read.
    """
    return context.once(("published",), lambda: _event_features(context)) if context.batch.level == "event" else {}


def _event_features(context: Context) -> dict[str, np.ndarray]:
    batch = context.batch
    angle, volume = (batch.time + batch.offset) % DAY / DAY * 2 * np.pi, batch.numbers("bytes_transferred")
    parts = np.column_stack([np.ones(batch.size), np.sin(angle) * _STEPS, np.cos(angle) * _STEPS, volume])
    events, sines, cosines, total_volume = batch.running_total(TOTALS, np.rint(parts).astype(np.int64)).T
    turn = np.abs((angle - np.arctan2(sines, cosines) + np.pi) % (2 * np.pi) - np.pi)
    reset = batch.previous(batch.among("activity", "password_reset"))

    def known(field: str, as_share: bool = False) -> np.ndarray:
        """Whether the row's value was used before, or its share of the user's earlier days."""
        column = np.full(batch.size, np.nan)
        if field in context.signals.fields:
            row, history = context.occurrences(field).row, context.history(field)
            column[row] = (
                history.earlier[0] / np.maximum(history.earlier[1], 1e-9)
                if as_share
                else history.first < batch.time[row]
            )
        return column

    def flag(signal: str) -> np.ndarray:
        return (context.readings[signal].values > 0) * 1.0 if signal in context.readings else np.zeros(batch.size)

    return {
        "deviation_from_mean_hour": np.where(events > 0, turn / (2 * np.pi) * DAY / HOUR, 0).round(4),
        "known_ip": known("src", as_share=True).round(4),
        "ip_country_score": np.where(batch.numbers("threat") > 0, -0.5, known("country")),
        "impossible_travel": flag("travel_speed"),
        "new_target_system": 1 - known("dest"),
        "deviation_from_mean_volume": np.where(events > 0, volume - total_volume / np.maximum(events, 1), 0).round(2),
        "active_incident": batch.responding * 1.0,
        "recent_password_reset": ((reset >= 0) & (batch.time - batch.time[reset] <= DAY)) * 1.0,
        "command_novelty": 1 - known("command"),
        "privilege_escalation_attempt": flag("escalation"),
    }
