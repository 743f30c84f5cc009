"""What in the training period may be an attack, found without labels, so that it does not pass for ordinary."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from ueba.arrays.frames import Frame, concat
from ueba.arrays.hashing import combined
from ueba.arrays.runs import Runs
from ueba.baselines.batch import Batch
from ueba.baselines.observer import Step
from ueba.baselines.scales import PRESENT_FROM, Scales
from ueba.scoring.calibration import WITNESSES

_SURPRISING = 6.0  # nats, or one row in 400
_STRANGEST_SHARE = 0.01
# A campaign surprises this many users, on top of so many times the share that a busy day does.
_CAMPAIGN_USERS, _CAMPAIGN_FACTOR, _BUSY_QUANTILE = 8, 10, 0.8


@dataclass
class Suspects:
    """Keys of user-days, from `user_days`.

    `swept` were part of a campaign: one day on which many users did one rare thing, as when passwords are sprayed.
    That is one event and not many, so it says nothing of how rare the thing is.

    `strange` were surprising in two unrelated ways at once. A rare and harmless thing seldom comes with another, so
    leaving these out costs little of what is ordinary. Some are harmless all the same, so the budget must count them.
    """

    swept: np.ndarray = field(default_factory=lambda: np.zeros(0, np.uint64))
    strange: np.ndarray = field(default_factory=lambda: np.zeros(0, np.uint64))


def user_days(batch: Batch) -> np.ndarray:
    """A key for each row's user and day."""
    return combined(batch.user, batch.day)


def find_suspects(steps: Iterable[tuple[Step, np.ndarray]], scales: Scales) -> Suspects:
    """Takes steps through history, each with the mask of its rows to judge."""
    days = concat(_surprises(step, chosen, scales) for step, chosen in steps)
    swept = _in_campaign(days["day"], days["surprised"][:, ~scales.plain])
    limit = max(np.quantile(days["second"] * ~swept, 1 - _STRANGEST_SHARE), _SURPRISING)
    return Suspects(days["key"][swept], days["key"][days["second"] > limit])


def without_rarest(observed: np.ndarray, scales: Scales) -> np.ndarray:
    """The (rows, measures) values, less the counts that hardly any row has. Those few may well be attacks."""
    rarest = scales.count & (np.count_nonzero(observed >= PRESENT_FROM, axis=0) < WITNESSES)
    return np.where(rarest, 0, observed)


def _surprises(step: Step, chosen: np.ndarray, scales: Scales) -> Frame:
    """For each user-day: the measures that `surprised`, and the most surprise that a row had in its `second` family."""
    batch, spike = step.batch, step.observation.spike[chosen]
    first, second = np.zeros((2, len(spike)))
    for columns in scales.families.values():
        surprise = spike[:, columns].max(axis=1)
        first, second = np.maximum(first, surprise), np.maximum(second, np.minimum(first, surprise))
    key = user_days(batch)[chosen]
    days = Runs.of(key)
    return {
        "key": key[days.starts],
        "day": batch.day[chosen][days.starts],
        "surprised": days.reduce(np.logical_or, spike > _SURPRISING),
        "second": days.reduce(np.maximum, second),
    }


def _in_campaign(day: np.ndarray, surprised: np.ndarray) -> np.ndarray:
    """Which user-days were surprised in a measure in which far more users were that day than on others."""
    _, day, active = np.unique(day, return_inverse=True, return_counts=True)
    swept = np.zeros(len(day), bool)
    for column in surprised.T:
        users = np.bincount(day, column)
        on_a_busy_day = active * np.quantile(users / active, _BUSY_QUANTILE)
        swept |= column & (users >= _CAMPAIGN_USERS + _CAMPAIGN_FACTOR * on_a_busy_day)[day]
    return swept
