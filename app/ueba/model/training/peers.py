"""What each group's members do, for reasons such as "3% of Sales do"."""

from __future__ import annotations

import numpy as np

from ueba.arrays.frames import Frame
from ueba.baselines.observer import Step


class PeerTally:
    """Sums by group and measure. The last of the `groups` holds users with no group, and stands for the company."""

    def __init__(self, groups: int, measures: int) -> None:
        self._sums = np.zeros((4, groups, measures))

    def add(self, step: Step, group: np.ndarray) -> None:
        """Takes all the rows of some users, and each user's group."""
        present, users = step.observation.present_and_scaled[0], step.batch.users
        times = users.reduce(np.add, present.astype(np.int32))
        totals = users.reduce(np.add, np.where(present, step.observation.observed, 0))
        for sums, own in zip(self._sums, (np.ones_like(times), times > 0, times, totals)):
            np.add.at(sums, group, own)

    def result(self) -> Frame:
        """Each group's `members`, the `share` of them who ever had a measure, and its `typical` value when they did."""
        with_company = np.concatenate([self._sums[:, :-1], self._sums.sum(axis=1, keepdims=True)], axis=1)
        members, having, times, totals = with_company
        return {
            "members": members[:, 0],
            "share": having / np.maximum(members, 1),
            "typical": totals / np.maximum(times, 1),
        }
