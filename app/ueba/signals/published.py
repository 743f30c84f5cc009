"""The 15 features of the published per-event forest, from earlier events only and on a circular clock."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ueba.baselines.batch import Batch
from ueba.baselines.things import Recall

PUBLISHED_EVENT_FEATURES = (
    *("hour", "day_of_week", "is_weekend", "deviation_from_mean_hour"),
    *("known_ip", "ip_country_score", "impossible_travel"),
    *("new_target_system", "target_system_sensitivity_score"),
    *("bytes_transferred", "deviation_from_mean_volume"),
    *("active_incident", "recent_password_reset"),
    *("command_novelty", "privilege_escalation_attempt"),
)
RUNNING_TOTALS = 4
_STEPS = 1 << 20  # running totals are whole numbers


def published_features(
    batch: Batch, recalled: Mapping[str, Recall], values: Mapping[str, np.ndarray], after_reset: np.ndarray
) -> dict[str, np.ndarray]:
    """Those that event rows do not have already. NaN is unknown: an event with no address has no `known_ip`."""
    hour, volume = batch.local_hour, batch.numbers("bytes_transferred")
    angle = hour / 24 * 2 * np.pi
    parts = np.column_stack([np.ones(batch.size), np.sin(angle) * _STEPS, np.cos(angle) * _STEPS, volume])
    events, sines, cosines, total_volume = batch.before("totals", np.rint(parts).astype(np.int64)).T
    turn = np.abs((angle - np.arctan2(sines, cosines) + np.pi) % (2 * np.pi) - np.pi)

    def per_row(field: str, share: bool = False) -> np.ndarray:
        """Whether the row's thing was used before, or its share of the user's earlier things."""
        column = np.full(batch.size, np.nan)
        if recall := recalled.get(field):
            row = recall.sightings.row
            column[row] = recall.weight / np.maximum(recall.total, 1) if share else recall.weight > 0
        return column

    return {
        "deviation_from_mean_hour": np.where(events > 0, turn / (2 * np.pi) * 24, 0).round(4),
        "known_ip": per_row("src", share=True).round(4),
        "ip_country_score": np.where(values["threat_address"] > 0, -0.5, per_row("country")),
        "impossible_travel": (values["travel_speed"] > 0) * 1.0,
        "new_target_system": 1 - per_row("dest"),
        "deviation_from_mean_volume": np.where(events > 0, volume - total_volume / np.maximum(events, 1), 0).round(2),
        "active_incident": batch.responding * 1.0,
        "recent_password_reset": after_reset * 1.0,
        "command_novelty": 1 - per_row("command"),
        "privilege_escalation_attempt": values["escalation"] * 1.0,
    }
